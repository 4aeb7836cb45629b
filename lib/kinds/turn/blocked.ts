// How a turn ends when its agent has finished and the task is not done.
import { type Halt, isRoot, plural, type RefusedCall, type Run } from "#engine";

const MAX_NAMED = 5;

export function gaveUp(reason: string): Halt {
  return { status: "failed", why: { code: "gave_up", message: `The agent gave up: ${reason}` }, blocked: true };
}

/**
 * An answer is no evidence of success if the work needed calls that nobody was there to approve. A child's outcome
 * stands, since its refusals are counted in the run at the top.
 */
export function withRefusals({ id, refused = [] }: Run, outcome: Halt): Halt {
  if (refused.length === 0 || !isRoot(id) || !(outcome.status === "completed" || outcome.blocked)) return outcome;
  const advice = refused.every(({ needs_person }) => needs_person) ? "approve" : "auto";
  return {
    ...outcome,
    status: outcome.blocked ? outcome.status : "stopped",
    why: { code: "refused", message: refusalsLine(refused), inner: outcome.why, advice, resume: id },
    blocked: true,
  };
}

export function refusalsLine(refused: readonly RefusedCall[]): string {
  const named = refused.slice(0, MAX_NAMED).map(({ tool, subject }) => (subject ? `${tool} (${subject})` : tool));
  const rest = refused.length > MAX_NAMED ? ", and more" : "";
  return `Nobody was there to approve ${plural(refused.length, "call")}: ${named.join(", ")}${rest}.`;
}
