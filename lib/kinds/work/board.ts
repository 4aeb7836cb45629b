// Where each task of a run stands. The scheduler and every screen go by this one reading.
import { type Cause, causeText, hasEnded, isActive, type Journaled, oneLine, type Run } from "#engine";
import { progressOf } from "../task/model.js";
import type { TaskState, TaskView, WorkSetup, WorkView } from "./model.js";
import type { TaskDefinition } from "./tasks.js";

/** Each keeps a worktree, and so many are most likely blocked by one cause, such as `--approve ask`. */
const MAX_BLOCKED = 10;

export interface BoardEntry {
  definition: TaskDefinition;
  state: TaskState;
  run?: Run;
  /** It is pending, and all that it comes after have landed. */
  isReady: boolean;
  /** For a skipped task, the one whose failure holds it up. */
  heldUpBy?: string;
}

export interface Board {
  setup: WorkSetup;
  entries: BoardEntry[];
  /** Set once the base has been checked. */
  opened?: { red?: string };
  /** The latest request to try the failed tasks again. */
  retry?: { at: number; attempts: number };
  steered: Array<Journaled<"task_steered">>;
}

/** `runs` holds the runs of the tasks that have begun, by the task's id. */
export function entriesOf(
  definitions: readonly TaskDefinition[],
  runs: ReadonlyMap<string, Run>,
  { setup, opened, retry, steered }: Omit<Board, "entries">,
): BoardEntry[] {
  const hasAnyLanded = [...runs.values()].some((run) => progressOf(run).landed);
  const isRetried = (run: Run): boolean => {
    const { onto, problem, halted_at = Infinity } = progressOf(run);
    // The gate may have been red only for a fault at the base, which the task that has landed since has fixed.
    const hadNoChance = opened?.red !== undefined && onto === setup.base && problem?.code === "red";
    return (
      (retry !== undefined && halted_at <= retry.at) || (hadNoChance && hasAnyLanded && run.why?.code === "goal_missed")
    );
  };
  const byId = new Map(definitions.map((definition) => [definition.id, definition]));
  const entries = new Map<string, BoardEntry>();
  const entryOf = (definition: TaskDefinition): BoardEntry => {
    const entry = entries.get(definition.id) ?? read(definition, runs.get(definition.id));
    entries.set(definition.id, entry);
    return entry;
  };
  const read = (definition: TaskDefinition, run: Run | undefined): BoardEntry => {
    const state = run && stateOf(run);
    if (run && state && !(state === "failed" && isRetried(run))) return { definition, run, state, isReady: false };
    const last = steered.findLast(({ task, verb }) => task === definition.id && verb !== "send");
    if (!run && last?.verb === "stop" && last.at > (retry?.at ?? 0))
      return { definition, state: "failed", isReady: false };
    const before = definition.after.flatMap((id) => byId.get(id) ?? []).map(entryOf);
    const blocker = before.find((entry) => entry.state === "failed" || entry.state === "skipped");
    if (blocker)
      return { definition, state: "skipped", isReady: false, heldUpBy: blocker.heldUpBy ?? blocker.definition.id };
    return { definition, run, state: "pending", isReady: before.every((entry) => entry.state === "landed") };
  };
  return definitions.map(entryOf);
}

function stateOf(run: Run): TaskState {
  if (progressOf(run).landed) return "landed";
  if (hasEnded(run)) return "failed";
  if (run.approval) return "held";
  return run.status === "paused" || run.waiting_below > 0 ? "waiting" : "working";
}

/** A task that has landed may still be removing its worktree. */
export function isBusy({ state, run }: BoardEntry): boolean {
  return state === "working" || (state === "landed" && run !== undefined && isActive(run));
}

/** The tasks to start now. One that waits for a person holds no slot. */
export function startable({ setup, entries }: Board): BoardEntry[] {
  const count = (...states: TaskState[]): number => entries.filter(({ state }) => states.includes(state)).length;
  if (count("waiting", "held") >= MAX_BLOCKED) return [];
  return entries.filter(({ isReady }) => isReady).slice(0, Math.max(0, setup.parallel - count("working")));
}

/** Whether anything can happen without a person. */
export function canGoOn(board: Board): boolean {
  return board.entries.some(isBusy) || startable(board).length > 0;
}

export function workView({ setup: { branch, base, gate }, entries, opened }: Board): Omit<WorkView, "pull_request"> {
  const base_passed = opened && gate !== undefined ? opened.red === undefined : null;
  return { branch, base, base_passed, tasks: entries.map(taskView) };
}

export function titleOf(text: string): string {
  return oneLine(text.trim().split("\n", 1)[0] ?? "", 120);
}

export function taskView({ definition: { id, task, after }, state, run, heldUpBy }: BoardEntry): TaskView {
  const progress = run && progressOf(run);
  const isOpen = state === "working" || state === "waiting" || state === "held";
  const cause: Cause | null = run ? run.why : { code: "user", message: "Stopped by the user before it began." };
  const why = state === "failed" || (isOpen && run?.status === "paused") ? causeText(cause) : "";
  return {
    id,
    state,
    run: run?.id ?? null,
    commit: (progress?.landed && progress.commit) || null,
    cause: heldUpBy ? `It comes after ${heldUpBy}, which did not land.` : why || null,
    cause_code: (why && cause?.code) || null,
    held_up_by: heldUpBy ?? null,
    problem: progress?.problem ?? null,
    left_out: progress?.left_out ?? null,
    title: titleOf(task),
    after,
    phase: (isOpen && (run?.stopping ? "close" : progress?.phase)) || null,
    attempts: run?.children ?? 0,
    cost_usd: run ? run.total.cost_usd : 0,
    diffstat: progress?.diffstat ?? null,
  };
}
