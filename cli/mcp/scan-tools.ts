import { join } from "node:path";
import { z } from "zod";
import { limitOptionsSchema, runOptionsSchema, ToolError } from "#engine";
import type { ServedTool } from "../../activities/tools/mcp/server/index.js";
import type { ScanOptions } from "../../lib/client/index.js";
import { SEVERITIES } from "../../lib/kinds/scan/model.js";
import { type ScanChoices, scanChoicesSchema } from "../../lib/kinds/scan/options.js";
import { TEAM_FILE } from "../../lib/kinds/scan/team.js";
import { findCheckoutTop } from "../../lib/system/git.js";
import { argumentsOf, optionsOf } from "../operations/options.js";
import type { Scope } from "../operations/scope.js";
import { nonEmpty, runTool, startFields, startOptions, toolWithTimeout } from "./orchestration.js";

const { model, fallbackModel, effort, temperature, maxOutputTokens, context, notify } = runOptionsSchema.shape;
const { preset, prompt, branch, since } = scanChoicesSchema.shape;

const WHERE = { root: nonEmpty };
const OF_AN_ESTIMATE = { ...WHERE, preset, prompt, branch, since, model };
const OF_A_SCAN = {
  ...WHERE,
  ...scanChoicesSchema.shape,
  ...limitOptionsSchema.shape,
  ...{ model, fallbackModel, effort, temperature, maxOutputTokens, context, notify },
};

const findingSchema = z.object({
  fingerprint: z.string().describe("Its id"),
  path: z.string(),
  line: z.number(),
  severity: z.enum(SEVERITIES),
  message: z.string(),
  state: z.string(),
  verdict: z.string(),
});

export function scanTools(scope: Scope): ServedTool[] {
  const { scans } = scope.outlast;

  const startScan = runTool({
    name: "start_scan",
    description: "Have read-only agents review the commits since the last scan. get_run gives the findings.",
    effect: scope.runsCommands ? "command" : "note",
    input: z.strictObject({ ...argumentsOf(OF_A_SCAN), idempotency_key: startFields.idempotency_key }),
    run(args) {
      const { root = scope.roots.first, ...chosen } = optionsOf<ScanOptions>(scope, OF_A_SCAN, args);
      const { id } = startOptions(scope, "start_scan", { idempotency_key: args.idempotency_key });
      checkFix(scope, root, chosen);
      return scans.start({ ...scope.options, ...chosen, id, root });
    },
  });

  const estimateScan = toolWithTimeout({
    name: "estimate_scan",
    description: "What start_scan would read, and about what that would cost. A first scan reads the whole repository.",
    effect: "read",
    input: z.strictObject(argumentsOf(OF_AN_ESTIMATE)),
    output: z.object({
      files: z.number(),
      shares: z.number(),
      input_tokens: z.number(),
      cost_usd: z.object({ low: z.number(), high: z.number() }).nullable(),
    }),
    async run(args) {
      const { root = scope.roots.first, ...chosen } = optionsOf<ScanOptions>(scope, OF_AN_ESTIMATE, args);
      return { data: await scans.estimate({ ...scope.options, ...chosen, root }) };
    },
  });

  const listFindings = toolWithTimeout({
    name: "list_findings",
    description: "What scans have found in a repository and is not yet fixed, the most severe first.",
    effect: "read",
    input: z.strictObject(argumentsOf(WHERE)),
    output: z.object({ findings: z.array(findingSchema) }),
    async run(args) {
      const root = repositoryOf(scope, optionsOf<ScanOptions>(scope, WHERE, args).root);
      const isVisible = ({ path }: { path: string }): boolean => scope.holds(join(root, path));
      const findings = (await scans.findings({ root })).filter(isVisible);
      return {
        data: { findings: findings.map((each) => ({ ...each, duplicates: each.duplicates?.filter(isVisible) })) },
      };
    },
  });

  const dismissFinding = toolWithTimeout({
    name: "dismiss_finding",
    description: "Have later scans neither announce a finding nor fail on it.",
    effect: "edit",
    input: z.strictObject({
      id: nonEmpty.describe("Its fingerprint"),
      reason: nonEmpty
        .optional()
        .describe(`Writes it to ${TEAM_FILE}, for the team. Otherwise it is this user's alone`),
      ...argumentsOf(WHERE),
    }),
    output: findingSchema,
    async run({ id, reason, ...args }) {
      const root = repositoryOf(scope, optionsOf<ScanOptions>(scope, WHERE, args).root);
      scope.requireWhole(root, "dismiss_finding");
      if (!scope.holds(scope.roots.readable(join(root, TEAM_FILE))))
        throw new ToolError(`${TEAM_FILE} leads out of this server's folders.`);
      return { data: await scans.dismiss(id, { root, reason }) };
    },
  });

  return [startScan, estimateScan, listFindings, ...(scope.runsCommands ? [dismissFinding] : [])];
}

/** A fix writes a branch to the repository, and its worktree holds all of it. */
export function checkFix(scope: Scope, folder: string, { fix }: ScanChoices): void {
  if (fix) scope.requireWhole(repositoryOf(scope, folder), "fix");
}

function repositoryOf(scope: Scope, folder = scope.roots.first): string {
  const top = findCheckoutTop(folder);
  if (!top) throw new ToolError(`${folder} is not in a git repository. Name one with root.`);
  return top;
}
