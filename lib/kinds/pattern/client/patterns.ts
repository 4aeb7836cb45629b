import { copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join, relative } from "node:path";
import type { Run, RunOptions, RunView, TurnSpec } from "#engine";
import { given, isWithin, messageOf, oneLine, parseOptions, UsageError } from "#engine";
import { begin, type NewRun, newRunId, userMessage } from "../../../client/begin.js";
import { view } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { checkModel, checkSandbox, turnSpec } from "../../../client/spec.js";
import { beginInWorkspace } from "../../../client/worktree.js";
import { decodeName, gitWith, line, namesIn } from "../../../system/git.js";
import { isSecret } from "../../../system/secret-paths.js";
import { MainCheckout } from "../../../system/worktree-variables.js";
import type { PatternSetup } from "../model.js";
import { PATTERN_DEFAULTS, type PatternRequest, type Terms, termsSchema } from "./terms.js";

const ONLY_READ: ReadonlyArray<PatternSetup["pattern"]> = ["review", "debate", "challenge", "second_opinion"];

/** Starts patterns without waiting for them, as the commands do. The agent's own methods also wait. */
export class Patterns {
  constructor(
    private readonly session: Session,
    private readonly defaults: RunOptions,
  ) {}

  /** Returns once the run is stored and a worker is up. With the `id` of an existing run, it starts nothing. */
  async start(request: PatternRequest, options: Omit<RunOptions, "resume" | "attach"> = {}): Promise<RunView> {
    const { session } = this;
    const store = await session.store();
    const { id = newRunId(), ...chosen }: RunOptions = { ...given(this.defaults), ...given(options) };
    const existing = await store.runs.find(id);
    if (existing) return view(store, existing);
    if (chosen.resume || chosen.attach) throw new UsageError("A pattern takes neither resume nor attach.");

    const asked = await turnSpec(
      session,
      { ...chosen, id },
      undefined,
      request.pattern === "until" ? "until" : undefined,
    );
    const setup = await setupOf(session, request, asked);
    if (request.pattern === "debate") {
      const speaker = async (model = asked.model): Promise<TurnSpec> => {
        const spec = await turnSpec(session, { ...chosen, model });
        return { ...spec, limits: {}, context: spec.model === asked.model ? spec.context : undefined };
      };
      setup.cast = { other: await speaker(request.against), judge: await speaker(request.judge) };
    }
    const turn = { id, spec: asked, options: chosen };
    const run = await beginInWorkspace(session, turn, (spec) => {
      // The scripts that a gate names are protected, so it must name the worktree's.
      setup.given.gate &&=
        MainCheckout.of(spec, session.environment().shell)?.moveIn(setup.given.gate) ?? setup.given.gate;
      return beginPattern(session, { id, spec, setup });
    });
    return view(store, run);
  }
}

/** Checks the terms, and gives a setup with no cast. */
export async function setupOf(session: Session, terms: Terms, spec: TurnSpec): Promise<PatternSetup> {
  const { pattern, base, gate, condition, account } = terms;
  const { maxIter, rounds, gateTimeout, protect } = parseOptions(termsSchema, terms);
  if (spec.faults && pattern !== "until")
    throw new UsageError(`Of the patterns, only until takes faults, and not ${pattern}.`);
  if (protect?.length && gate === undefined)
    throw new UsageError("--protect is for the files of a gate. Give --gate too.");
  if (base !== undefined && terms.subject !== undefined)
    throw new UsageError("--base is for a review of the local diff. Give it or a subject, and not both.");
  const isDiff = pattern === "review" && terms.subject === undefined;
  const subject = isDiff ? await localDiff(session, String(spec.roots[0]), base) : terms.subject;

  const usual = PATTERN_DEFAULTS[pattern];
  const checked = (what: string, text: string | undefined): string => userMessage(session, what, text ?? "").text;
  const setup: PatternSetup = {
    pattern,
    count: maxIter ?? rounds ?? usual.count ?? 1,
    given: given({
      subject: usual.subject && checked(isDiff ? "diff" : usual.subject, subject),
      gate: gate === undefined && pattern !== "gate" ? undefined : checked("gate", gate),
      condition: condition === undefined ? undefined : checked("condition", condition),
      account,
    }),
    gate_timeout_ms: gateTimeout,
    protect: protect?.map((glob) => withinRoots(glob, spec)),
    cast: {},
    contexts: {},
  };
  if (!ONLY_READ.includes(pattern)) await checkSandbox(session, spec, { hasGate: setup.given.gate !== undefined });
  return setup;
}

/** A glob is matched against paths inside each root. */
export function withinRoots(glob: string, { roots }: Pick<TurnSpec, "roots">): string {
  const root = isAbsolute(glob) ? roots.find((folder) => isWithin(folder, glob)) : undefined;
  if (root) return `./${relative(root, glob) || "**"}`;
  if (isAbsolute(glob) || glob.split("/").includes(".."))
    throw new UsageError(`--protect: ${glob} is outside the run's folders. Give it as a path inside one of them.`);
  return glob;
}

interface NewPattern extends Pick<NewRun, "id" | "events"> {
  spec: TurnSpec;
  setup: PatternSetup;
  title?: string;
}

export async function beginPattern(session: Session, { id, spec, setup, title, events }: NewPattern): Promise<Run> {
  const { settings } = session.environment();
  // The pattern's cap on cost needs a price for every model in it.
  for (const other of Object.values(setup.cast)) await checkModel(session, settings, { ...other, limits: spec.limits });
  const { subject = setup.given.gate } = setup.given;
  const shown = oneLine(title ?? `${setup.pattern}: ${subject}`, 120);
  const started = { title: shown, kind: "pattern", spec, setup } as const;
  return begin(session, { id, started, events });
}

const DIFF = ["-c", "core.quotePath=false", "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative"];

/** All in `folder` that is not committed, new files too, and with `base` the commits since that branch was left. */
async function localDiff(session: Session, folder: string, base?: string): Promise<string> {
  const { shell } = session.environment();
  const git = gitWith(shell);
  const index = await git(folder, ["rev-parse", "--path-format=absolute", "--git-path", "index"]).then(
    line,
    (error) => {
      throw new UsageError(`There is no local diff to review. Name a subject. ${messageOf(error)}`);
    },
  );
  const from = await (base === undefined
    ? git(folder, ["rev-parse", "--verify", "HEAD"]).catch(() => git(folder, ["hash-object", "-t", "tree", "--stdin"]))
    : git(folder, ["merge-base", "--end-of-options", base, "HEAD"]).catch(() => {
        throw new UsageError(`--base: "${base}" is not a commit that shares history with HEAD.`);
      }));

  // New files are announced to a copy of the index, so that the user's own stays as it is.
  const scratch = mkdtempSync(join(tmpdir(), "outlast-diff-"));
  try {
    const options = { variables: { GIT_INDEX_FILE: join(scratch, "index") } };
    if (existsSync(index)) copyFileSync(index, options.variables.GIT_INDEX_FILE);
    await git(folder, ["add", "--intent-to-add", "--ignore-removal", "."], options);
    const names = namesIn(await git(folder, [...DIFF, "--name-only", "--no-renames", "-z", line(from)], options));
    const secrets = names.map(decodeName).filter((name) => isSecret(join(folder, name), shell.HOME));
    if (secrets.length > 0) session.notice(`Left out of the review, as they may hold secrets: ${secrets.join(", ")}`);
    const without = secrets.map((name) => `:(exclude,literal)${name}`);
    const patch = (await git(folder, [...DIFF, line(from), "--", ".", ...without], options)).toString();
    if (patch) return patch;
    throw new UsageError(`There are no changes to review in ${folder}. Name a subject, or a branch with --base.`);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
