// The runs under a work run: one for each task, and one that checks the base.
import { join, relative } from "node:path";
import { clip, isWithin, type Run, type TurnSpec } from "#engine";
import type { Gate } from "../../lib/kinds/pattern/model.js";
import { unverified } from "../../lib/kinds/pattern/text.js";
import { progressOf, type TaskSetup } from "../../lib/kinds/task/model.js";
import { type Board, type BoardEntry, titleOf } from "../../lib/kinds/work/board.js";
import { BASE_CHECK, type WorkSetup } from "../../lib/kinds/work/model.js";
import type { Child } from "../runtime/children.js";

const MAX_REPORTS_LENGTH = 12_000;
const MAX_REPORT_LENGTH = 1500;
const MAX_OUTPUT_LENGTH = 2000;

export function baseCheck(parent: Run, setup: WorkSetup): Child {
  const child = childOf(parent, setup, BASE_CHECK, { gate: gateOf(setup) });
  return {
    ...child,
    title: "Check the base",
    events: [{ type: "task_moved", key: "0", changes: { after_setup: "gate" } }],
  };
}

export function taskRun(parent: Run, board: Board, { definition }: BoardEntry): Child {
  const { id, task: text, after, gate } = definition;
  const { setup, entries, opened } = board;
  const before = entries.filter((entry) => after.includes(entry.definition.id));
  const room = Math.min(MAX_REPORT_LENGTH, MAX_REPORTS_LENGTH / before.length);
  const reports = before.map(({ definition: earlier, run }) => {
    const { report = "", commit = "" } = progressOf(run ?? {});
    const account = report && `\n${unverified(`the agent of ${earlier.id}`, clip(report, room))}`;
    return `The task ${earlier.id} has landed before this one, as ${commit.slice(0, 10)}: ${titleOf(earlier.task)}${account}`;
  });
  const red =
    opened?.red !== undefined &&
    !entries.some(({ state }) => state === "landed") &&
    `The gate is red already, before any task's change:\n${unverified("the gate", clip(opened.red, MAX_OUTPUT_LENGTH))}`;
  const goal = setup.goal && `This task is one step towards a goal: ${setup.goal}`;
  const background = [goal, ...reports, red].filter(Boolean).join("\n\n");
  const child = childOf(parent, setup, id, { text, background, gate: gateOf(setup, gate) });
  const events = board.steered.flatMap(({ task, text }) =>
    task === id && text ? ({ type: "message", from: "user", text } as const) : [],
  );
  return { ...child, title: titleOf(text), spec: { ...child.spec, task: id }, events };
}

/** A task's own gate runs after the common one. Each has a line to itself, since it may end in a comment. */
function gateOf({ gate: common, gate_timeout_ms, protect }: WorkSetup, own?: string): Gate | undefined {
  const command = common && own ? `(\n${common}\n) && (\n${own}\n)` : (common ?? own);
  return command === undefined ? undefined : { command, timeout_ms: gate_timeout_ms, protect, repeatable: true };
}

function childOf(
  parent: Run,
  work: WorkSetup,
  name: string,
  own: Pick<TaskSetup, "text" | "background" | "gate">,
): Child {
  const { base, branch, max_attempts, lacks_lfs } = work;
  const spec = specIn(parent, work, name);
  const setup: TaskSetup = { ...own, base, branch, max_attempts, lacks_lfs };
  return { name, task: name, spec, assignment: { kind: "task", setup } };
}

/** The parent's spec, moved into the worktree of that name. */
export function specIn({ spec }: Run, { repository, worktrees, setup }: WorkSetup, name: string): TurnSpec {
  const path = join(worktrees, name);
  const roots = spec.roots.map((root) => (isWithin(repository, root) ? join(path, relative(repository, root)) : root));
  // The parent's limits cover all its tasks together.
  return { ...spec, limits: {}, roots, workspace: { path, repository, setup } };
}
