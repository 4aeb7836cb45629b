// What a run and its tasks need from a person, with the commands that give it.
import { ACCEPT_TASKS, ACCEPT_TEST_CHANGES, isActive, isWithin, type RunView } from "#engine";
import type { TaskView } from "../../lib/kinds/work/model.js";
import {
  approvalHeading,
  colouredDiff,
  type Pending,
  pendingHint,
  pendingOf,
  questionText,
} from "../render/approval.js";
import { indent } from "../render/text.js";
import { type Layout, paragraphs } from "./layout.js";
import { nameOf, STATES } from "./wording.js";

export function pendingOfTask(run: RunView, task: TaskView): Pending[] {
  const { run: id } = task;
  return id ? pendingOf(run).filter((pending) => isWithin(id, pending.run)) : [];
}

export function needsPerson(run: RunView, task: TaskView): boolean {
  return pendingOfTask(run, task).length > 0 || hasOwnCause(run, task);
}

/** A task that halted only because the whole run did is carried on with the run. */
function hasOwnCause(run: RunView, { state, cause, cause_code }: TaskView): boolean {
  if (state === "failed") return !(run.status === "stopped" && cause_code === run.cause_code);
  return state === "waiting" && cause !== null && (isActive(run) || run.cause_code === "child_paused");
}

/** What is asked, in a few words. */
export function requestOf(pending: { question: string } | { tool: string }): string {
  if (!("tool" in pending)) return `asks: ${pending.question}`;
  return pending.tool === ACCEPT_TEST_CHANGES ? "changed the tests" : `wants to call ${pending.tool}`;
}

function hintFor(run: string, pending: Pending): string {
  const revise = `\nAsk for another list with \`outlast deny ${run} ${pending.call} --reason TEXT\`.`;
  return pendingHint(run, pending) + ("tool" in pending && pending.tool === ACCEPT_TASKS ? revise : "");
}

/** What is asked, and how to answer. Not yet made printable. */
export function pendingText(run: string, pending: Pending): string {
  const hint = hintFor(run, pending);
  if (!("tool" in pending)) return `${questionText(pending)}\n${hint}`;
  if (pending.tool !== ACCEPT_TEST_CHANGES)
    return `${approvalHeading(pending)}:\n${pending.preview.trimEnd()}\n${hint}`;
  const [finding] = pending.preview.split("\n\n", 1);
  return `${finding}\nSee its change with \`outlast diff ${pending.run}\`.\n${hint}`;
}

/** Some causes, such as a stop, come with no advice. */
export function withResume(cause: string, run: string): string {
  return cause.includes("`outlast resume ") ? cause : `${cause}\nContinue with \`outlast resume ${run}\`.`;
}

function wantOf(pending: Pending): string {
  return "tool" in pending ? "needs approval" : "needs an answer";
}

/** All that is asked, without the commands that answer it. */
export function requestLines(pending: Pending, layout: Layout): string[] {
  const { paint } = layout;
  const [name = ""] = pending.call.split("/");
  const isPlan = "tool" in pending && pending.tool === ACCEPT_TASKS;
  const heading = paint("yellow", `? ${isPlan ? approvalHeading(pending) : `${nameOf(name)} ${wantOf(pending)}`}`);
  if (!("tool" in pending)) return [heading, ...paragraphs(questionText(pending), layout, "  ")];
  if (isPlan) {
    // Only a task's id begins a line.
    const lines = paragraphs(pending.preview, layout, "  ");
    return [heading, ...lines.map((line) => (/^ {2}\S/.test(line) ? paint("bold", line) : line))];
  }
  const isHeld = pending.tool === ACCEPT_TEST_CHANGES;
  const [finding = "", ...rest] = isHeld ? pending.preview.split("\n\n") : [`${requestOf(pending)}:`, pending.preview];
  // A diff or a command is left as it is, since its line breaks matter.
  const exact = indent(colouredDiff(rest.join("\n\n").trimEnd(), paint), "    ");
  return [heading, ...paragraphs(finding, layout, "  "), ...(exact ? [exact] : [])];
}

/** With `whole`, a held task's changes to the tests are printed, and not only named. */
export function taskNeeds(run: RunView, task: TaskView, layout: Layout, whole = false): string[] {
  const { mark, tone } = STATES[task.state];
  const asked = pendingOfTask(run, task).flatMap((pending) =>
    whole || !("tool" in pending) || pending.tool !== ACCEPT_TEST_CHANGES
      ? [...requestLines(pending, layout), ...paragraphs(hintFor(run.id, pending), layout, "  ")]
      : [
          layout.paint(tone, `${mark} ${task.id} ${wantOf(pending)}`),
          ...paragraphs(pendingText(run.id, pending), layout, "  "),
        ],
  );
  if (!task.cause || !hasOwnCause(run, task)) return asked;
  const heldUp = (run.tasks ?? []).filter(({ held_up_by }) => held_up_by === task.id).length;
  const state = task.state === "failed" ? `failed${heldUp > 0 ? `, and holds up ${heldUp} more` : ""}` : "is paused";
  return [
    ...asked,
    ...paragraphs(`${mark} ${task.id} ${state}`, layout).map((line) => layout.paint(tone, line)),
    ...paragraphs(withResume(task.cause, `${run.id}/${task.id}`), layout, "  "),
  ];
}

/** What no task asks: the planner's questions, and the approval of its list. */
export function ownNeeds(run: RunView, layout: Layout): string[][] {
  const asked = run.tasks?.length ? [] : pendingOf(run);
  return asked.map((pending) => [
    ...requestLines(pending, layout),
    "",
    ...paragraphs(hintFor(run.id, pending), layout),
  ]);
}
