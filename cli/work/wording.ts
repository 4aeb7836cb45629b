// The words for a task's state. Every command loads this, so it measures no text.
import { plural, type RunView } from "#engine";
import type { Diffstat, Phase, ProblemCode, TaskProgress } from "../../lib/kinds/task/model.js";
import { BASE_CHECK } from "../../lib/kinds/task/model.js";
import { nextSubject, SUBJECT_NAMES } from "../../lib/kinds/task/trials.js";
import { PLANNER, type TaskState, type TaskView } from "../../lib/kinds/work/model.js";
import type { Tone } from "../render/text.js";

export const STATES: Record<TaskState, { mark: string; tone: Tone }> = {
  landed: { mark: "✓", tone: "green" },
  working: { mark: "●", tone: "cyan" },
  waiting: { mark: "?", tone: "yellow" },
  held: { mark: "?", tone: "yellow" },
  failed: { mark: "✗", tone: "red" },
  skipped: { mark: "-", tone: "dim" },
  pending: { mark: "·", tone: "dim" },
};

const PHASES: Record<Phase, string> = {
  checkout: "making its worktree",
  setup: "running the set-up",
  brief: "the agent is at work",
  agent: "the agent is at work",
  save: "committing",
  clean: "committing",
  queue: "in the merge queue",
  rebase: "rebasing",
  gate: "running the gate",
  split: "taking out its tests",
  stage: "preparing the proof",
  trial: "running the gate again",
  land: "moving the branch",
  close: "removing its worktree",
};

const REMEDIES: Record<ProblemCode, string> = {
  unchanged: "trying again",
  markers: "resolving a conflict",
  unresolved: "resolving a conflict",
  conflict: "resolving a conflict",
  setup: "fixing the set-up",
  red: "fixing a red gate",
  weakened: "restoring the tests",
  unproved: "improving its test",
  message: "reading your message",
};

/** Of a run directly under the work run, from the last part of its id. */
export function nameOf(child: string): string {
  return child === BASE_CHECK ? "base" : child.startsWith(PLANNER) ? "planner" : child;
}

export function activityOf({ phase, problem }: Pick<TaskView, "phase" | "problem">): string {
  if (problem && (phase === "agent" || phase === "brief")) return REMEDIES[problem.code];
  return phase ? PHASES[phase] : "";
}

/** What is worth a line when a task moves on. */
export function moveText({ phase, problem, landed, trials }: Partial<TaskProgress>): string | undefined {
  if (landed) return "landed";
  if (problem) return problem.summary;
  const subject = trials && nextSubject(trials);
  if (subject) return `running the gate ${SUBJECT_NAMES[subject]}`;
  return phase === "queue" || phase === "gate" ? PHASES[phase] : undefined;
}

export function linesChanged({ insertions, deletions }: Diffstat): string {
  return `+${insertions} -${deletions}`;
}

export function changeText(diffstat: Diffstat): string {
  return `${plural(diffstat.files, "file")}, ${linesChanged(diffstat)}`;
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7);
}

export function countIn({ tasks = [] }: RunView, state: TaskState): number {
  return tasks.filter((task) => task.state === state).length;
}

export function landedText(run: RunView): string | undefined {
  return run.tasks?.length ? `${countIn(run, "landed")} of ${plural(run.tasks.length, "task")} landed` : undefined;
}

/** Such as "2 landed, 1 working". */
export function tally(run: RunView): string {
  const counts = (Object.keys(STATES) as TaskState[]).map((state) => [countIn(run, state), state] as const);
  return counts.flatMap(([count, state]) => (count > 0 ? `${count} ${state}` : [])).join(", ");
}
