import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Journaled, Plan, Position, Run, RunChanges, RunEvent, RunOptions } from "#engine";
import {
  callsOf,
  escapeRegExp,
  isRoot,
  isWithin,
  OutlastError,
  oneLine,
  parseOptions,
  recordingOf,
  runOptionsSchema,
  UsageError,
} from "#engine";
import { beginPattern } from "../kinds/pattern/client/patterns.js";
import { inheritedRecord, untilSetup } from "../kinds/pattern/client/until.js";
import type { PatternSetup } from "../kinds/pattern/model.js";
import { DEFAULT_ATTEMPTS } from "../kinds/pattern/model.js";
import { TURN } from "../kinds/turn/kind.js";
import { requireHere } from "../store/cluster.js";
import type { Store } from "../store/store.js";
import { type Checkpoint, checkpointsOf, STEP } from "../system/checkpoints/history.js";
import { CheckpointRepo } from "../system/checkpoints/repo.js";
import { isSecret, privatePaths } from "../system/secret-paths.js";
import { begin, newRunId, userMessage } from "./begin.js";
import { checkFaults, faultsFrom } from "./faults.js";
import { makeForkFolder, type RootState } from "./fork-files.js";
import { planForkSetup } from "./fork-setup.js";
import { prepareWorktree } from "./prepare-worktree.js";
import { notReplayable } from "./replay.js";
import { resolveWork } from "./resolve.js";
import type { Session } from "./session.js";
import { changesTo, checkSandbox } from "./spec.js";
import { requireCheckpointed } from "./undo.js";

export interface ForkOptions extends RunChanges, Pick<RunOptions, "faults" | "seed"> {
  /** The last step to keep, with its calls' results, or an `until`'s last attempt. 0 keeps only the task. By default, all. */
  at?: number;
  /** A new or empty folder for the files. By default, one in Outlast's data folder. */
  to?: string;
  /** Sent to the model after that step. */
  prompt?: string;
  id?: string;
  /** The command that prepares its worktree. By default, the run's own, or the lock files decide. An empty one means none. */
  setup?: string;
}

export async function fork(session: Session, name: string, options: ForkOptions): Promise<Run> {
  const { at: asked, to, prompt, id: named, setup: command, faults, seed, ...changes } = options;
  const store = await session.store();
  const { id = newRunId() } = parseOptions(runOptionsSchema, { id: named, setup: command, faults, seed });
  const existing = await store.runs.find(id);
  if (existing) return existing;

  const source = await resolveWork(session, name);
  await requireCheckpointed(session, source, "fork");
  requireHere(store, source, "fork it");
  const setup = await untilSetup(store, source);
  if (!setup && (source.kind !== "turn" || !isRoot(source.id)))
    throw new UsageError(`Run ${source.id} is neither a turn of a conversation nor an until.`);
  const attempts = (await store.journal.all(source.id, "stepped")).filter(({ label }) => label.startsWith("attempt"));
  const [unit, last] = setup ? ["attempt", attempts.length] : ["step", source.steps];
  const at = asked ?? last;
  if (!Number.isInteger(at) || at < 0 || at > last)
    throw new UsageError(`--at must be ${setup ? "an" : "a"} ${unit} of run ${source.id}, from 0 to ${last}.`);
  const message = prompt === undefined ? undefined : userMessage(session, "prompt", prompt);
  const spec = {
    ...source.spec,
    host: undefined,
    faults: faultsFrom({ faults, seed }, setup ? undefined : at),
    ...(changes.model && { context: undefined }),
    ...(await changesTo(session, source.spec, changes)),
  };
  if (recordingOf(spec.model)) throw notReplayable(spec.model);
  await checkFaults(session, spec);
  await checkSandbox(session, spec, { hasGate: setup?.given.gate !== undefined });
  const kept = attempts[at - 1];
  const { follows, plan, granted } = setup
    ? { follows: { run: source.id, seq: kept?.seq ?? 0 }, plan: undefined, granted: [] as string[] }
    : await stateAt(store, source, at);
  const wanted = to === undefined ? undefined : resolve(session.cwd, to);
  if (wanted && existsSync(wanted) && (!statSync(wanted).isDirectory() || readdirSync(wanted).length > 0))
    throw new UsageError(`${wanted} is not an empty folder. Give --to a new one.`);
  // First, so that a service that cannot start leaves no copy behind.
  await session.service.start();

  const before = source.spec.roots.filter((root) => !granted.includes(root));
  const states = await rootsAt(session, { id, source, follows, roots: before });
  const { workspace, roots, discard } = await makeForkFolder(session, { id, source, states, to: wanted });
  const { path, branch } = workspace;
  session.notice(`The files of the fork at ${unit} ${at} are in ${path}${branch ? `, on the branch ${branch}` : ""}.`);
  const moves = before.map((root, index) => `${root} is now ${roots[index]}`).join("; ");
  try {
    const { repository } = workspace;
    if (repository) {
      const originals = async (): Promise<RootState[]> => {
        const [first = source] = await store.runs.turns(source.conversation);
        return rootsAt(session, {
          id,
          source: first,
          follows: { run: first.id, seq: 0 },
          roots: before,
          isQuiet: true,
        });
      };
      const planned = await planForkSetup(session, {
        source,
        workspace: { path, repository },
        root: String(roots[0]),
        command,
        originals,
      });
      workspace.setup = await prepareWorktree(session, {
        run: id,
        spec,
        path,
        repository,
        setup: planned,
        isTyped: Boolean(command),
      });
    } else if (command)
      throw new UsageError("--setup needs a fork that is one worktree, and these files are not in one git repository.");
    const ignored = workspace.setup
      ? `Its dependencies were installed with: ${workspace.setup.command}`
      : "Ignored files were not copied, except node_modules.";
    const missing = branch
      ? `It is a git worktree on the branch ${branch}, with nothing staged. ${ignored}`
      : "Ignored files, such as installed dependencies, were not copied.";
    const text = `This conversation was forked, and you now work on a copy of the files as they stood at this point: ${moves}. Use only the new paths. ${missing}`;
    const events: RunEvent[] = [
      ...(plan ? [{ type: "planned", plan } as const] : []),
      { type: "message", from: "outlast", text },
    ];
    const copied = { ...spec, cwd: session.cwd, roots, workspace };
    if (setup) {
      if (message) events.push({ type: "message", from: "user", text: message.text });
      events.push(...(await inheritedRecord(store, source, roots)));
      const forked = forkedSetup(setup, kept?.turn, before, roots);
      return await beginPattern(session, { id, spec: copied, setup: forked, title: source.title, events });
    }
    const title = message ? oneLine(message.text, 120) : source.title;
    return await begin(session, { id, started: { ...TURN, title, follows, spec: copied }, message, events });
  } catch (error) {
    if (!(await store.runs.find(id))) await discard();
    throw error;
  }
}

/** A gate that named the old folders would go on testing them. */
function forkedSetup(
  setup: PatternSetup,
  attempt: string | undefined,
  before: string[],
  roots: string[],
): PatternSetup {
  const longestFirst = before.toSorted((a, b) => b.length - a.length).map(escapeRegExp);
  const oldRoot = new RegExp(`(?:${longestFirst.join("|")})(?![\\w.-])`, "g");
  const gate = setup.given.gate?.replace(oldRoot, (root) => roots[before.indexOf(root)] ?? root);
  return {
    ...setup,
    count: setup.count || DEFAULT_ATTEMPTS,
    given: { ...setup.given, ...(gate && { gate }) },
    contexts: { self: attempt ?? setup.contexts.self },
  };
}

/** Where a step ends, the plan there, and the roots that were only opened later. */
async function stateAt(
  { journal }: Store,
  run: Run,
  step: number,
): Promise<{ follows: Position; plan?: Plan; granted: string[] }> {
  const events: Journaled[] = [];
  for await (const event of journal.read(run.id)) events.push(event);
  const next = events.findIndex((event) => event.type === "reply" && event.step > step);
  const upTo = next < 0 ? events : events.slice(0, next);
  const reply = upTo.findLast((event) => event.type === "reply");
  const results = upTo.filter(({ type, seq }) => type === "result" && seq > (reply?.seq ?? 0));
  if (
    reply &&
    results.length < callsOf(reply.parts).length &&
    !upTo.some(({ type, seq }) => type === "halted" && seq > reply.seq)
  )
    throw new OutlastError(`Step ${step} of run ${run.id} has not finished. Fork at ${step - 1}, or wait for it.`);

  // Messages after the step, such as the notice of an undo, are not part of it.
  const task = upTo.find((event) => event.type === "message" && event.from === "user");
  const end = (results.at(-1) ?? reply ?? task)?.seq ?? 0;
  const belongsToStep = ({ type, seq }: Journaled): boolean =>
    seq <= end || type === "planned" || type === "granted" || type === "started";
  const cut = upTo.findIndex((event) => !belongsToStep(event));
  const kept = cut < 0 ? upTo : upTo.slice(0, cut);
  return {
    follows: { run: run.id, seq: kept.at(-1)?.seq ?? end },
    plan: kept.findLast((event) => event.type === "planned")?.plan,
    granted: events.slice(kept.length).flatMap((event) => (event.type === "granted" ? (event.root ?? []) : [])),
  };
}

interface Copy {
  id: string;
  source: Run;
  follows: Position;
  roots: string[];
  isQuiet?: boolean;
}

async function rootsAt(session: Session, { id, source, follows, roots, isQuiet }: Copy): Promise<RootState[]> {
  const env = session.environment().shell;
  const store = await session.store();
  // A turn that only read left the files as the next one to write found them.
  const turns = await store.runs.turns(source.conversation);
  const onward = turns.slice(turns.findIndex((turn) => turn.id === source.id));
  const checkpoints = (await Promise.all(onward.map((turn) => checkpointsOf(store, turn.id)))).flat();
  const isPast = ({ seq }: Checkpoint): boolean => seq <= follows.seq;
  const nearestFirst = [...checkpoints.filter(isPast).reverse(), ...checkpoints.filter((taken) => !isPast(taken))];
  const writes = checkpoints.filter(({ type, call }) => type === "baseline" && !call.startsWith(STEP));
  const states: RootState[] = [];
  for (const root of roots) {
    const repo = new CheckpointRepo(session.home, root, env);
    const checkpoint = nearestFirst.find(({ snapshots }) => snapshots.some((taken) => taken.root === root));
    let snapshot = checkpoint?.snapshots.find((taken) => taken.root === root);
    if (!snapshot) {
      if (!isQuiet) session.notice(`Run ${source.id} has no checkpoint of ${root}, so it is copied as it is now.`);
      const closed = privatePaths(session.home)
        .filter((path) => existsSync(path))
        .map((path) => `${realpathSync.native(path)}/`)
        .filter((path) => !root.startsWith(path));
      const hides = (path: string): boolean =>
        isSecret(path, env.HOME) || closed.some((folder) => isWithin(folder, path));
      snapshot = await repo.snapshot(source.id, hides).catch((error: Error) => {
        throw new OutlastError(`${root} cannot be copied for run ${id}: ${error.message}`);
      });
    }
    const at = checkpoint?.at ?? Date.now();
    const next = checkpoint && writes.find(({ seq }) => seq >= checkpoint.seq);
    states.push({ repo, entries: await repo.entries(snapshot), at, nextAt: next?.at });
  }
  return states;
}
