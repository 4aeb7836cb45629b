import type { NextStep } from "../../lib/engine/contract.js";
import type { Launch } from "../../lib/engine/harness.js";
import { limitReached } from "../../lib/engine/limits.js";
import type { Fields } from "../../lib/engine/messages.js";
import { isActive } from "../../lib/engine/run.js";
import { nextMove } from "../../lib/kinds/turn/next-move.js";
import { type Attempt, refresh } from "../runtime/attempt.js";
import { callLimitReached, callTool } from "../turn/call-tool.js";
import { hooksOf } from "../turn/hooks.js";
import type { HarnessRecorder } from "./recorder.js";

/**
 * Makes a harness's call as the turn's own loop would, but within the harness's activity, so that it never waits for a
 * slot. Where that loop would not call the model again, this gives the next step in place of a result.
 */
export async function callLentTool(
  attempt: Attempt,
  launch: Launch,
  recorder: HarnessRecorder,
  { name, args }: { name: string; args: Fields },
): Promise<{ text: string; error: boolean } | NextStep> {
  const { store, transcripts } = attempt;
  const { beforeModel, finishingTool } = hooksOf(attempt);
  const canContinue = ({ run }: Attempt): boolean => isActive(run) && !run.stopping && run.launch?.key === launch.key;
  const call = await recorder.openCall(name, args);
  const before = await refresh(attempt);
  // A halt wakes the fleet, so it is left to the turn's loop, which comes to it once the harness has reported its usage.
  if (!canContinue(before) || callLimitReached(before, name)) return { next: "continue" };
  const nextStep = await callTool(before, { run: before.run.id, call });

  const after = await refresh(attempt);
  const result = await store.journal.find(after.run.id, "result", call);
  const isOver =
    !canContinue(after) ||
    nextMove(await transcripts.of(after.run.id), finishingTool).do !== "ask" ||
    limitReached(after.lineage, "step", Date.now());
  if (!result || isOver) return nextStep;
  await beforeModel?.(after);
  return { text: result.text, error: result.error };
}
