import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import {
  endpointOf,
  given,
  type Journaled,
  NO_MODEL,
  type Run,
  type RunView,
  type TurnSpec,
  UsageError,
  type Workspace,
} from "#engine";
import { beginPattern, setupOf } from "../../kinds/pattern/client/patterns.js";
import { type Terms, termsSchema, type UntilTerms } from "../../kinds/pattern/client/terms.js";
import { hasMissed, inheritedRecord } from "../../kinds/pattern/client/until.js";
import type { PatternName, PatternResults, Role, UntilResult } from "../../kinds/pattern/model.js";
import type { Store } from "../../store/store.js";
import { MainCheckout } from "../../system/worktree-variables.js";
import type { Call, LibraryAgent } from "./agent.js";
import { type Head, turnAt } from "./memory.js";
import { requireEditing } from "./named-agent.js";
import { type CallOptions, checkOption, checkOptions } from "./options.js";
import { pathIn } from "./worktree.js";

/** The method, the options that are the pattern's own terms, and what it does with the context. */
const METHODS: Record<PatternName, { method: string; terms?: Array<keyof Terms>; context?: Call<unknown>["context"] }> =
  {
    gate: { method: "gate" },
    check: { method: "check" },
    until: { method: "until", terms: ["gate", "gateTimeout", "condition", "maxIter", "protect"], context: "extends" },
    second_opinion: { method: "secondOpinion", context: "reads" },
    review: { method: "review", terms: ["base"] },
    refine: { method: "refineWith", terms: ["maxIter"], context: "extends" },
    challenge: { method: "challenge", terms: ["rounds"] },
    debate: { method: "debate", terms: ["rounds"], context: "reads" },
  };

/** Those whose verdict is about the files. */
const JUDGES_FILES: readonly PatternName[] = ["gate", "check", "until", "review", "refine"];

/** The agents besides the caller. An `author` takes no turn: only its last answer is used. */
type Others = Partial<Record<Exclude<Role, "self"> | "author", LibraryAgent>>;

/** Every participant runs under the limits and the environment of `agent`. */
export async function callPattern<Name extends PatternName>(
  agent: LibraryAgent,
  name: Name,
  subject: string | undefined,
  asked: CallOptions,
  others: Others = {},
): Promise<PatternResults[Name]> {
  const { session } = agent;
  const { method, terms: own = [], context } = METHODS[name];
  if (subject !== undefined && typeof subject !== "string") throw new UsageError(`${method} takes a string.`);
  const overrides = name === "gate" ? forGate(agent, checkOptions(asked)) : checkOptions(asked, own);
  const { author, ...cast } = given(others);
  if (context === "extends") requireEditing(method, { ...agent.defaults, ...overrides });
  // A verdict on another agent's work is made where that work is.
  const worktree = (name === "challenge" ? others.other : author)?.worktree ?? agent.worktree;
  // Captured now, because those agents may get other calls while this one is queued.
  const heads = { other: headOf(others.other), author: headOf(author) };

  const begin: Call<unknown>["begin"] = async ({ id, options, after, earlier }) => {
    const wanted = await agent.specOf(options);
    // A critic is a judge, and remembers nothing.
    const theirs = name === "refine" ? undefined : await turnAt(session, await heads.other);
    const terms: Terms = {
      ...overrides,
      ...(name === "gate" ? { gate: subject } : { subject }),
      pattern: name,
      account: (await turnAt(session, await heads.author))?.answer ?? undefined,
    };
    if (name === "challenge") terms.subject ??= theirs?.answer ?? throwNoClaim();

    const store = async (spec: TurnSpec): Promise<Run> => {
      const { workspace } = spec;
      const main = MainCheckout.of(spec, session.environment().shell);
      // The scripts that a gate names are protected, so it must name the worktree's.
      const gate = terms.gate && (main?.moveIn(terms.gate) ?? terms.gate);
      const protect = terms.protect?.map((glob) => (isAbsolute(glob) ? pathIn(workspace, glob) : glob));
      const setup = await setupOf(session, { ...terms, gate, protect }, spec);
      for (const [role, other] of Object.entries(cast)) {
        // A critic must see the work that it judges.
        const own = name === "refine" || name === "challenge" ? undefined : await other.worktree?.workspace();
        setup.cast[role as Role] = movedTo(own ?? workspace, await participantSpec(agent, other));
      }
      setup.contexts = { self: after?.id, other: theirs?.id };
      // Repeats only the check, and none of the work.
      if (earlier) Object.assign(setup, { count: 0, rechecks: earlier.id });
      const events =
        name === "until" && earlier && hasMissed(earlier) ? await inheritedRecord(await session.store(), earlier) : [];
      return beginPattern(session, { id, spec, setup, title: options.title, events });
    };
    await (worktree?.begin(session, { id, spec: wanted, signal: options.signal }, store) ?? store(wanted));
  };
  const lastTurn = async ({ id }: RunView): Promise<string | undefined> =>
    (await lastAttempt(await session.store(), id))?.turn;

  const identity = Object.entries(given(others)).map(([role, other]) => [role, other.identity()]);
  const read = async ({ id, result }: RunView): Promise<PatternResults[Name]> => {
    const store = await session.store();
    const worked = (await lastAttempt(store, id))?.run ?? id;
    if (worked === id) return result as PatternResults[Name];
    const { iterations, report } = ((await store.runs.get(worked, "pattern")).result?.result ?? result) as UntilResult;
    return { ...(result as PatternResults[Name]), iterations, report };
  };
  const shown = subject ?? (name === "review" ? "the local diff" : "the last answer");
  const judgesFiles = JUDGES_FILES.includes(name);
  return agent.perform(
    { method, subject: shown, identity, context, judgesFiles, worktree, begin, read, lastTurn },
    overrides,
  );
}

/** The run's last attempt, or that of the earlier run if this one only rechecked a verdict. */
async function lastAttempt(store: Store, run: string): Promise<Journaled<"stepped"> | undefined> {
  const own = (await store.journal.all(run, "stepped")).findLast(({ label }) => label.startsWith("attempt"));
  const earlier = own ? undefined : (await store.journal.setupOf({ id: run, kind: "pattern" }))?.rechecks;
  return earlier ? lastAttempt(store, earlier) : own;
}

/** A gate calls no model, so it needs no key. On a timeout it returns false, where other calls throw. */
function forGate({ defaults }: LibraryAgent, options: CallOptions): CallOptions & UntilTerms {
  const timeout = options.maxWall ?? defaults.maxWall;
  const modelless = { model: NO_MODEL, fallbackModel: undefined, maxCost: "auto", maxWall: "auto", skills: [] };
  const plain = { harness: undefined, agent: undefined, thinking: undefined };
  const gateTimeout = timeout === "auto" ? "24h" : timeout;
  checkOption("timeout", gateTimeout, termsSchema.shape.gateTimeout);
  return { ...options, ...modelless, ...plain, gateTimeout };
}

function movedTo(workspace: Workspace | undefined, spec: TurnSpec): TurnSpec {
  const roots = spec.roots.map((root) => pathIn(workspace, root));
  return isDeepStrictEqual(roots, spec.roots) ? spec : { ...spec, workspace, roots };
}

function headOf(agent: LibraryAgent | undefined): Promise<Head> | undefined {
  return agent?.defaults.memory === false ? undefined : agent?.memory.head;
}

function throwNoClaim(): never {
  throw new UsageError("There is no claim to challenge: the other agent has not answered yet. Pass one as claim.");
}

/** A run's tree has one environment, so the other agent's model must have the same endpoint in the caller's. */
async function participantSpec(caller: LibraryAgent, other: LibraryAgent): Promise<TurnSpec> {
  const spec = await other.specOf(other.defaults);
  const [ours, theirs] = [caller, other].map(({ session }) => [
    session.home,
    endpointOf(spec.model, session.environment().settings),
  ]);
  if (isDeepStrictEqual(ours, theirs)) return spec;
  throw new UsageError(
    `The two agents differ in OUTLAST_HOME, or in the key or address of ${spec.model}. Give both the same env.`,
  );
}
