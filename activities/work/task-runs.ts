import { clip, type Run } from "#engine";
import { unverified } from "../../lib/kinds/pattern/text.js";
import { progressOf } from "../../lib/kinds/task/model.js";
import { type Board, type BoardEntry, titleOf } from "../../lib/kinds/work/board.js";
import type { Child } from "../runtime/children.js";
import { childOf, gateOf } from "../task/children.js";

const MAX_REPORTS_LENGTH = 12_000;
const MAX_REPORT_LENGTH = 1500;
const MAX_OUTPUT_LENGTH = 2000;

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
