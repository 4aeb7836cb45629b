import { join } from "node:path";
import { z } from "zod";
import { ForbiddenError, limitOptionsSchema, NotFoundError, OutlastError } from "#engine";
import type { FixOptions, ScanOptions } from "../../lib/client/index.js";
import { findDismissed, findFinding, UnknownFinding } from "../../lib/kinds/scan/client/findings.js";
import { type ScanSetup, SEVERITIES } from "../../lib/kinds/scan/model.js";
import { scanChoicesSchema } from "../../lib/kinds/scan/options.js";
import { TEAM_FILE } from "../../lib/kinds/scan/team.js";
import { findCheckoutTop } from "../../lib/system/git.js";
import { defineOperation } from "./operation.js";
import { NEW_ID, OptionArguments, RUN_OPTIONS } from "./options.js";
import { startingIn } from "./own-client.js";
import { nonEmpty, runSchema } from "./schemas.js";
import type { Scope } from "./scope.js";
import { TASK_OPTIONS } from "./work.js";

const { id, model, fallbackModel, effort, temperature, maxOutputTokens, context, notify } = RUN_OPTIONS.shape;
const { preset, prompt, branch, since } = scanChoicesSchema.shape;

const ofScan = new OptionArguments<ScanOptions>("start_scan", {
  root: nonEmpty,
  ...scanChoicesSchema.shape,
  ...limitOptionsSchema.shape,
  ...{ id, model, fallbackModel, effort, temperature, maxOutputTokens, context, notify },
});

export const startScan = defineOperation({
  name: "start_scan",
  description: "Have read-only agents review the commits since the last scan. get_run gives the findings.",
  route: "POST /scans",
  input: z.strictObject(ofScan.fields),
  output: runSchema,
  right: "steer",
  group: "scans",
  async run(args, { scope }) {
    const { root = scope.roots.first, ...chosen } = await ofScan.read(scope, args);
    // A fix writes a branch to the repository, and its worktree holds all of it.
    if (chosen.fix) scope.requireRepository(root, "fix");
    return startingIn(scope, [root], ({ scans }) => scans.start({ ...scope.options, ...chosen, root }));
  },
});

const ofEstimate = new OptionArguments<ScanOptions>("estimate_scan", {
  root: nonEmpty,
  preset,
  prompt,
  branch,
  since,
  model,
});

export const estimateScan = defineOperation({
  name: "estimate_scan",
  description: "What start_scan would read, and about what that would cost. A first scan reads the whole repository.",
  route: "GET /scans/estimate",
  input: z.strictObject(ofEstimate.fields),
  output: z.looseObject({
    files: z.number(),
    shares: z.number(),
    input_tokens: z.number(),
    cost_usd: z.looseObject({ low: z.number(), high: z.number() }).nullable(),
  }),
  right: "read",
  group: "scans",
  async run(args, { scope }) {
    const { root = scope.roots.first, ...chosen } = await ofEstimate.read(scope, args);
    return scope.outlast.scans.estimate({ ...scope.options, ...chosen, root });
  },
});

const fingerprint = nonEmpty.describe("Its fingerprint");
const root = nonEmpty.optional().describe("Its repository");

const findingSchema = z.looseObject({
  fingerprint: z.string().describe("Its id"),
  path: z.string(),
  line: z.number(),
  severity: z.enum(SEVERITIES),
  message: z.string(),
  state: z.string(),
  verdict: z.string(),
});

/** The repository of one of an assistant's folders. */
function ownRepository(scope: Scope, typed: string | undefined): string {
  const folder = typed === undefined ? scope.roots.first : scope.inside("root", typed);
  const top = findCheckoutTop(folder);
  if (!top) throw new OutlastError(`${folder} is not in a git repository. Name one with root.`);
  return top;
}

/** The scan that has the finding. The user's may be of any repository. */
async function scanWith(scope: Scope, id: string, typed: string | undefined, find = findFinding): Promise<ScanSetup> {
  const where = scope.inPerson ? { root: typed, all: typed === undefined } : { root: ownRepository(scope, typed) };
  try {
    return (await find(scope.session, id, where)).setup;
  } catch (error) {
    throw error instanceof UnknownFinding ? new NotFoundError(error.message) : error;
  }
}

export const listFindings = defineOperation({
  name: "list_findings",
  description: "What scans have found, the most severe first.",
  route: "GET /findings",
  input: z.strictObject({ root }),
  output: z.array(findingSchema),
  right: "read",
  group: "findings",
  async run({ root: typed }, { scope }) {
    const { scans } = scope.outlast;
    if (scope.inPerson) return scans.findings({ root: typed, all: typed === undefined });
    const root = ownRepository(scope, typed);
    const isVisible = ({ path }: { path: string }): boolean => scope.holds(join(root, path));
    const findings = (await scans.findings({ root })).filter(isVisible);
    return findings.map((each) => ({ ...each, duplicates: each.duplicates?.filter(isVisible) }));
  },
});

export const dismissFinding = defineOperation({
  name: "dismiss_finding",
  description: `Have later scans pass over a finding. A reason goes to ${TEAM_FILE}.`,
  route: "POST /findings/{id}/dismiss",
  input: z.strictObject({
    id: fingerprint,
    reason: nonEmpty.optional().describe("For the team. Without one, the dismissal is this user's alone"),
    root,
  }),
  output: findingSchema,
  right: "command",
  group: "findings",
  effect: "edit",
  async run({ id, reason, root: typed }, { scope }) {
    if (!scope.inPerson) {
      const root = ownRepository(scope, typed);
      scope.requireRepository(root, "dismiss_finding");
      if (!scope.holds(scope.roots.readable(join(root, TEAM_FILE))))
        throw new ForbiddenError(`${TEAM_FILE} leads out of this server's folders.`);
    }
    return scope.outlast.scans.dismiss(id, { root: (await scanWith(scope, id, typed)).repository, reason });
  },
});

export const restoreFinding = defineOperation({
  name: "restore_finding",
  description: "Take a dismissal back.",
  route: "POST /findings/{id}/restore",
  input: z.strictObject({ id: fingerprint, root }),
  output: findingSchema,
  right: "person",
  run: async ({ id, root }, { scope }) =>
    scope.outlast.scans.restore(id, { root: (await scanWith(scope, id, root, findDismissed)).repository }),
});

const { faults: _faults, seed: _seed, ...FIX_OPTIONS } = TASK_OPTIONS;
const ofFix = new OptionArguments<FixOptions>("fix_finding", FIX_OPTIONS, { names: NEW_ID, personal: ["branch"] });

export const fixFinding = defineOperation({
  name: "fix_finding",
  description: "Have an agent fix a finding on a new branch, with a test that the gate proves.",
  route: "POST /findings/{id}/fix",
  input: z.strictObject({ id: fingerprint, ...ofFix.fields }),
  output: runSchema,
  right: "command",
  group: "scans",
  common: ["id", "gate", "root", "model", "idempotency_key", "max_cost_usd"],
  async run(args, { scope }) {
    const chosen = await ofFix.read(scope, args);
    const { repository, folder } = await scanWith(scope, args.id, chosen.roots?.[0]);
    scope.requireRepository(repository, "fix_finding");
    const roots = chosen.roots ?? [scope.inside("The scanned folder", join(repository, folder))];
    const options = { ...scope.options, ...chosen, roots, kernel: undefined } as FixOptions;
    return startingIn(scope, roots, ({ scans }) => scans.fix(args.id, options));
  },
});
