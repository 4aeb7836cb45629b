import type { Run } from "#engine";
import {
  harnessWithOwnTools,
  isActive,
  isRoot,
  OutlastError,
  oneLine,
  parseOptions,
  recordingOf,
  rootOf,
  runOptionsSchema,
  UsageError,
} from "#engine";
import { MAX_CHILDREN, subagentSpec } from "../kinds/turn/delegation.js";
import { TURN } from "../kinds/turn/kind.js";
import { FIRST_SETUP, isSetUp } from "../store/setups.js";
import { messageEvent, userMessage } from "./begin.js";
import { resolveRun } from "./resolve.js";
import type { Session } from "./session.js";

export interface DelegateOptions {
  /** The sub-agent is then `RUN/ID`, and the same id again starts nothing. By default, the next number. */
  id?: string;
}

/** Stores a sub-agent under a turn that is at work. Its tree's environment, budget and stops are its own too. */
export async function delegate(session: Session, name: string, task: string, options: DelegateOptions): Promise<Run> {
  const { id: named } = parseOptions(runOptionsSchema, { id: options.id });
  if (named && /^\d{1,3}$/.test(named))
    throw new UsageError("--id: must not be a small number, which the agent's own sub-agents are named by.");
  const message = userMessage(session, "task", task);
  const seen = await resolveRun(session, name);
  requireAgent(seen);
  const store = await session.store();
  if (isActive(seen) && seen.spec.workspace?.setup?.run === seen.id && !(await isSetUp(store, seen.id, FIRST_SETUP)))
    throw new OutlastError(`The worktree of run ${seen.id} is still being set up. Try again once its agent has begun.`);

  return store.journal.inTree({ run: seen.id }, async (writer) => {
    const parent = await writer.runs.get(seen.id);
    const id = `${parent.id}/${named ?? parent.children + 1}`;
    const existing = await writer.runs.find(id);
    if (existing) return existing;
    requireAtWork(parent);

    const spec = { ...subagentSpec(parent.spec, { writes: true, queue: "background" }), tells_parent: true } as const;
    await writer.append(parent, { type: "spawned", key: id, children: [id] });
    const started = { type: "started", ...TURN, title: oneLine(message.text, 120), spec } as const;
    const { run } = await writer.create(id, started, await messageEvent(writer, id, message));
    // No workflow of its parent's is there to start it.
    await writer.wake({ run: id });
    return run;
  });
}

function requireAgent({ id, kind, spec }: Run): void {
  if (!isRoot(id))
    throw new UsageError(`Run ${id} is a part of ${rootOf(id)}, and only a top-level turn has sub-agents.`);
  if (kind !== "turn") throw new UsageError(`Run ${id} is a ${kind} run, and only an agent's turn has sub-agents.`);
  const harness = harnessWithOwnTools(spec);
  if (harness) throw new UsageError(`Run ${id} is on ${harness}, which starts its own sub-agents.`);
  if (recordingOf(spec.model)) throw new UsageError(`Run ${id} is a replay, which has no model for a sub-agent.`);
}

function requireAtWork(run: Run): void {
  const { id, status, stopping, children } = run;
  if (status === "paused") throw new OutlastError(`Run ${id} is paused. Continue with \`outlast resume ${id}\` first.`);
  if (!isActive(run) || stopping)
    throw new OutlastError(
      `Run ${id} has ended, so it takes no sub-agent. Begin another turn with \`outlast run --resume ${id} TEXT\`.`,
    );
  if (children >= MAX_CHILDREN) throw new OutlastError(`Run ${id} has ${children} sub-agents, which is the most.`);
}
