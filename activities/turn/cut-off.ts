import { hasRunOutOfInjected, type Run } from "#engine";
import { nextMove } from "../../lib/kinds/turn/next-move.js";
import type { Attempt } from "../runtime/attempt.js";

/**
 * Whether a turn failed for a cause that was neither its model's nor injected, such as a provider's refusal or a harness
 * that did not start. An experiment learns nothing from such a turn.
 */
export async function wasCutOff({ transcripts }: Attempt, turn: Run): Promise<boolean> {
  if (turn.status !== "failed" || turn.blocked || hasRunOutOfInjected(turn)) return false;
  return nextMove(await transcripts.of(turn.id)).do !== "halt";
}
