// Finds, among the calls that wait for a person, the one that an answer is meant for.
import { OutlastError, oneLine, type PendingApproval, type PendingQuestion, type RunView, UsageError } from "#engine";
import type { Store } from "../store/store.js";

type Pending = PendingApproval | PendingQuestion;
type Wanted = "an approval" | "an answer";

/** How many of the runs under one are searched for an earlier answer, when no call says which. */
const MAX_SEARCHED = 100;

export interface Meant {
  call?: string;
  digest?: string;
}

export async function choosePending<P extends Pending>(
  store: Store,
  run: RunView,
  pending: readonly P[],
  meant: Meant,
  wanted: Wanted,
): Promise<P> {
  const { call, digest } = meant;
  const named = pending.filter((each) => call === undefined || each.call === call);
  const matches = named.filter((each) => digest === undefined || ("digest" in each && each.digest === digest));
  if (matches[0] && matches.length === 1) return matches[0];

  const earlier = matches.length === 0 && (await earlierAnswer(store, run.id, meant, wanted));
  const calls = pending.map((each) => `${each.call} (${labelOf(each)})`).join(", ");
  if (earlier && (call || digest)) throw new OutlastError(calls ? `${earlier} Still waiting: ${calls}.` : earlier);
  if (pending.length === 0)
    throw new OutlastError(`Run ${run.id} is not waiting for ${wanted}: ${adviceFor(run)}. ${earlier || ""}`.trimEnd());
  if (matches.length === 0 && named.length > 0) throw previewChanged();
  const problem = call ? `Call ${oneLine(call, 100)} is not waiting` : "Several calls are waiting";
  throw new UsageError(`${problem}. Name one of: ${calls}.`);
}

export function answeredAlready({ call }: Pending): OutlastError {
  return new OutlastError(`Call ${call} was answered already.`);
}

export function previewChanged(): OutlastError {
  return new OutlastError("The call has changed since that preview, so nothing was answered. Read the new one.");
}

/** Nothing says which of the call's previews the person saw. */
export function digestNeeded(run: string, { call }: PendingApproval): OutlastError {
  return new OutlastError(
    `The preview of call ${call} has changed, so nothing was approved. Read it with \`outlast show ${run}\`, and give its digest.`,
  );
}

/** Says how the call that was meant was answered, if it was. */
async function earlierAnswer(
  store: Store,
  top: string,
  { call, digest }: Meant,
  wanted: Wanted,
): Promise<string | false> {
  const below = (await store.runs.below(top)).map(({ id }) => id);
  const askers =
    call === undefined ? below.slice(-MAX_SEARCHED) : below.filter((id) => `${top}/${call}`.startsWith(`${id}/`));
  const type = wanted === "an approval" ? "approval_decided" : "question_answered";
  const answers = (await Promise.all([top, ...askers].map((id) => store.journal.all(id, type)))).flat();
  const nameOf = (answer: { run: string; call: string }): string =>
    `${answer.run}/${answer.call}`.slice(top.length + 1);
  const last = answers
    .filter((answer) => call === undefined || nameOf(answer) === call)
    .filter((answer) => digest === undefined || ("digest" in answer && answer.digest === digest))
    .sort((a, b) => a.seq - b.seq)
    .at(-1);
  if (!last) return false;
  const how = "approved" in last ? `it was ${last.approved ? "approved" : "denied"}` : `"${oneLine(last.answer, 100)}"`;
  return `Call ${nameOf(last)} was answered already: ${how}.`;
}

function adviceFor({ id, status, pending_approvals: [approval], pending_questions: [question] }: RunView): string {
  if (question) return `it has asked a question. Use \`outlast answer ${id} ${question.call} TEXT\``;
  if (approval)
    return `${approval.tool} needs \`outlast approve ${id} ${approval.call}\` or \`outlast deny ${id} ${approval.call}\``;
  return `its status is ${status}${status === "paused" ? `. Continue with \`outlast resume ${id}\`` : ""}`;
}

function labelOf(pending: Pending): string {
  return "tool" in pending ? pending.tool : oneLine(pending.question, 60);
}
