// Finds, among the calls that wait for a person, the one that an answer is meant for.
import { OutlastError, oneLine, type PendingApproval, type PendingQuestion, type RunView, UsageError } from "#engine";

type Pending = PendingApproval | PendingQuestion;

export function choosePending<P extends Pending>(
  run: RunView,
  pending: readonly P[],
  call: string | undefined,
  wanted: "an approval" | "an answer",
): P {
  const matches = pending.filter((each) => call === undefined || each.call === call);
  if (matches[0] && matches.length === 1) return matches[0];
  if (pending.length === 0) throw new OutlastError(`Run ${run.id} is not waiting for ${wanted}: ${adviceFor(run)}.`);
  const calls = pending.map((each) => `${each.call} (${labelOf(each)})`).join(", ");
  throw new UsageError(`${call ? `Call ${call} is not waiting` : "Several calls are waiting"}. Name one of: ${calls}.`);
}

export function answeredElsewhere({ call }: Pending): OutlastError {
  return new OutlastError(`Call ${call} has just been answered elsewhere.`);
}

function adviceFor({ id, status, pending_approvals, pending_questions }: RunView): string {
  if (pending_questions.length > 0) return `it has asked a question. Use \`outlast answer ${id} TEXT\``;
  if (pending_approvals.length > 0) return `a call needs \`outlast approve ${id}\` or \`outlast deny ${id}\``;
  return `its status is ${status}${status === "paused" ? `. Continue with \`outlast resume ${id}\`` : ""}`;
}

function labelOf(pending: Pending): string {
  return "tool" in pending ? pending.tool : oneLine(pending.question, 60);
}
