import { ACCEPT_TASKS, ACCEPT_TEST_CHANGES, plural, printable } from "#engine";
import type { PendingApproval, PendingQuestion, RunView } from "../../lib/client/index.js";
import { callLabel, indent, type Paint } from "./text.js";

/** A call that waits for a person. */
export type Pending = PendingApproval | PendingQuestion;

export function pendingOf(run: RunView): Pending[] {
  return [...run.pending_questions, ...run.pending_approvals];
}

/** A call whose preview has changed is a new question. */
export function approvalKey(pending: Pending): string {
  return "preview" in pending ? `${pending.call}\n${pending.digest}` : pending.call;
}

/** The heading and the body of an approval or a question, for the scrollback. */
export function pendingBlock(pending: Pending, paint: Paint): string {
  const [heading, body] =
    "tool" in pending
      ? [approvalHeading(pending), colouredDiff(pending.preview, paint).trimEnd()]
      : ["The agent asks", printable(questionText(pending))];
  return `${paint("yellow", `? ${heading}`)} ${paint("dim", `(call ${pending.call})`)}\n${indent(body, "    ")}`;
}

export function approvalHeading({ tool, args: { tasks, patched } }: Pick<PendingApproval, "tool" | "args">): string {
  if (tool === ACCEPT_TEST_CHANGES) return patched ? "It patched installed packages" : "It changed the tests";
  return tool === ACCEPT_TASKS && Array.isArray(tasks)
    ? `The planner proposes ${plural(tasks.length, "task")}`
    : `${printable(tool)} needs approval`;
}

/** What is asked, in one line. */
export function approvalLabel(approval: PendingApproval): string {
  const { tool, args } = approval;
  if (tool === ACCEPT_TASKS) return approvalHeading(approval);
  if (tool === ACCEPT_TEST_CHANGES) return `${approvalHeading(approval)}: ${printable([args.files].flat().join(", "))}`;
  return callLabel({ name: tool, args });
}

export function pendingHint(run: string, pending: Pending): string {
  const command = (verb: string): string => `outlast ${verb} ${run} ${pending.call}`;
  if (!("tool" in pending)) return `Answer with \`${command("answer")} TEXT\`.`;
  const [note, digest] = pending.changed
    ? ["This preview replaces an earlier one. ", ` --digest ${pending.digest}`]
    : ["", ""];
  return `${note}Answer with \`${command("approve")}${digest}\` or \`${command("deny")}\`.`;
}

/** Text that is not a unified diff is only made printable. */
export function colouredDiff(text: string, paint: Paint): string {
  const safe = printable(text);
  if (!/^@@ /m.test(safe)) return safe;
  return safe.replace(/^[-+@].*/gm, (line) => paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", line));
}

/** The question and its numbered options, not yet made printable. */
export function questionText({ question, options }: Pick<PendingQuestion, "question" | "options">): string {
  return [question, ...options.map((option, index) => `${index + 1}. ${option}`)].join("\n");
}
