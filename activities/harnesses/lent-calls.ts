// The calls that a harness makes to Outlast's tools.
import type { Fields, Launch, NextStep, Run } from "#engine";
import { isActive, limitReached, withTimeout } from "#engine";
import { nextMove } from "../../lib/kinds/turn/next-move.js";
import { type Attempt, refresh } from "../runtime/attempt.js";
import { notify } from "../runtime/notify.js";
import { briefingOf } from "../turn/briefing.js";
import { callLimitReached, callTool } from "../turn/call-tool.js";
import { hooksOf } from "../turn/hooks.js";
import { giveNestedInstructions } from "../turn/instructions.js";
import { isLastStep } from "../turn/step.js";
import type { HarnessRecorder } from "./recorder.js";

/** A provider's cache lasts about this long, so after it a new launch costs no more, and the wait needs no process. */
const MAX_HOLD_MS = 5 * 60_000;

/**
 * Makes a harness's call as the turn's own loop would, but within the harness's activity, so that it never waits for a
 * slot. Where that loop would not call the model again, this gives the next step in place of a result.
 */
export async function callLentTool(
  attempt: Attempt,
  launch: Launch,
  recorder: HarnessRecorder,
  { name, args, signal }: { name: string; args: Fields; signal: AbortSignal },
): Promise<{ text: string; error: boolean } | NextStep> {
  const { store, transcripts } = attempt;
  const { beforeModel, finishingTool } = hooksOf(attempt);
  const canContinue = ({ run }: Attempt): boolean => isActive(run) && !run.stopping && run.launch?.key === launch.key;
  const { call, tool } = await recorder.openCall(name, args);
  let now = await refresh(attempt);
  let nextStep: NextStep;
  do {
    // A halt wakes the fleet, so it is left to the turn's loop, which comes to it once the harness has reported its usage.
    if (!canContinue(now) || callLimitReached(now, tool)) return { next: "continue" };
    nextStep = await callTool(now, { run: now.run.id, call });
    const isAnswered = nextStep.next === "wait" && !nextStep.start && (await personAnswers(now, signal));
    now = await refresh(attempt);
    if (!isAnswered) break;
  } while (!signal.aborted);

  const result = await store.journal.find(now.run.id, "result", call);
  const move = nextMove(await transcripts.of(now.run.id), finishingTool);
  // Only the workflow starts children.
  if (!result || nextStep.start || !canContinue(now) || move.do !== "ask") return nextStep;
  if (limitReached(now.lineage, "step", Date.now())) return nextStep;
  if (!now.run.spec.tools && (move.nudge || needsNewPrompt(now.run, launch))) return nextStep;
  await beforeModel?.(now);
  return { text: [result.text, ...(await nestedInstructions(now))].join("\n\n"), error: result.error };
}

/** A running harness can be told nothing but its calls' results. */
function needsNewPrompt(run: Run, launch: Launch): boolean {
  return run.unread > 0 || run.spec.model !== launch.model || isLastStep(run);
}

/** Keeps the harness, and all that it has read, while a person decides. Says whether they did so in time. */
async function personAnswers({ store, run: before }: Attempt, signal: AbortSignal): Promise<boolean> {
  const asking = await store.runs.get(before.id);
  if (asking.status !== "waiting") return asking.status_changes !== before.status_changes;
  await notify(store, asking);
  const changed = async (): Promise<true | undefined> =>
    (await store.runs.get(before.id)).status_changes !== asking.status_changes || undefined;
  const held = withTimeout(signal, MAX_HOLD_MS);
  return store.changes.waitFor(changed, { signal: held }).catch((error: unknown) => {
    if (held.aborted) return false;
    throw error;
  });
}

/** Those of a folder that the call was the first to touch. */
async function nestedInstructions(attempt: Attempt): Promise<string[]> {
  const { transcripts, run } = attempt;
  const { briefing, window } = await briefingOf(attempt);
  if (!(await giveNestedInstructions(attempt, await transcripts.of(run.id), briefing, window))) return [];
  const last = (await transcripts.of(run.id)).messages.at(-1);
  return last?.role === "user" ? [last.text] : [];
}
