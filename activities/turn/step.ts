import type { NextStep, Nudge, Run, RunEvent, Transcript } from "#engine";
import {
  callsLeft,
  EFFECTS,
  harnessOf,
  isActive,
  isRoot,
  limitReached,
  normalizeCalls,
  nudge,
  nudgeEvent,
  ProviderError,
  providerOf,
  recordingOf,
} from "#engine";
import { withRefusals } from "../../lib/kinds/turn/blocked.js";
import { nextMove } from "../../lib/kinds/turn/next-move.js";
import { type Attempt, halt, refresh } from "../runtime/attempt.js";
import { isQueued } from "../runtime/children.js";
import { closeCall, spentOn } from "../runtime/model-calls.js";
import { needsSetup } from "../runtime/setup.js";
import { stagger } from "../runtime/stagger.js";
import { checkpointStep, checkpointStepSoon } from "../runtime/step-checkpoint.js";
import { beforeTurn } from "../tools/extensions/hooks.js";
import { toolsFor } from "../tools/index.js";
import { unwrapCalls } from "../tools/on-demand.js";
import { type Briefed, briefingOf, checkLocal, shrinkBriefing } from "./briefing.js";
import { compactIfDue } from "./compact.js";
import { DraftWriter } from "./draft-writer.js";
import { hooksOf, type ModelReply } from "./hooks.js";
import { giveNestedInstructions } from "./instructions.js";
import { afterModelFailure, fallbackFromRefusal } from "./model-failure.js";
import { type ModelQuery, queryModel } from "./query-model.js";
import { checkStep } from "./replay/departures.js";
import { recordedReply } from "./replay/reply.js";

/** Makes at most one model call, and none if the journal already holds a reply that has not been acted on. */
export async function takeStep(attempt: Attempt): Promise<NextStep> {
  const { store, transcripts, run } = attempt;
  if (run.launch) return { next: "harness" };
  if (run.steps === 0 && (await needsSetup(store, run))) return { next: "setup" };
  const hooks = hooksOf(attempt);
  const opening = await transcripts.of(run.id);
  const move = nextMove(opening, hooks.finishingTool);
  if (move.do !== "call") await checkStep(attempt, opening.last);
  if (move.do === "call" || move.do === "halt") return act(attempt, opening);
  if (await isQueued(store, run)) return { next: "wait" };
  const limit = limitReached(attempt.lineage, "step", Date.now());
  const checkpointed = checkpointStepSoon(attempt, opening.last);
  if (limit) return checkpointed().then(() => halt(store, run, limit));
  if (await hooks.beforeStep?.(attempt)) return { next: "continue" };

  await beforeTurn(attempt);
  const nudged = move.do === "ask" && (move.nudge ?? (isLastStep(run) && (hooks.lastStep ?? nudge("last_step"))));
  if (nudged) await store.journal.append(run.id, nudgeEvent(nudged));
  if (move.do === "ask" && harnessOf(run.spec)) return { next: "harness" };

  try {
    await checkLocal(attempt);
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    return afterModelFailure(attempt, error);
  }
  const briefed = await briefingOf(attempt);
  const transcript = await transcripts.of(run.id);
  const asked = performance.now();
  try {
    if (!hooks.keepsOwnHistory && (await compactIfDue(attempt, transcript, briefed))) return { next: "continue" };
    const isInstructed = await giveNestedInstructions(attempt, transcript, briefed.briefing, briefed.window);
    await ask(attempt, isInstructed ? await transcripts.of(run.id) : transcript, briefed);
  } catch (error) {
    if (!(error instanceof ProviderError) || attempt.signal.aborted) throw error;
    if (error.fault !== "overflow") return afterModelFailure(attempt, error);
    return onOverflow(
      attempt,
      briefed,
      Math.min(error.hints.window ?? Infinity, transcript.tokens(briefed.characters)),
    );
  }
  // After the reply is journaled, so that no crash in the wait has it paid for again.
  await stagger(performance.now() - asked);
  await checkpointed();
  return act(attempt, await transcripts.of(run.id));
}

/** A sub-agent that ran into its cap would leave its parent nothing, so it is told when to sum up. */
export function isLastStep({ id, steps, unread, spec }: Run): boolean {
  return !isRoot(id) && steps > 0 && steps + 1 === spec.limits.max_steps && unread === 0;
}

async function act(attempt: Attempt, transcript: Transcript): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const move = nextMove(transcript, hooksOf(attempt).finishingTool);
  if (move.do === "ask" || move.do === "compact") return { next: "continue" };
  if (move.do === "halt") {
    const { halt: outcome } = move;
    if (outcome.status === "completed" && (await remindIfNeeded(attempt))) return { next: "continue" };
    await checkpointStep(attempt, transcript.last);
    // A message that got in first keeps the run open; one that comes later is refused. Neither is lost.
    const { run: after } = await store.journal.decide(run.id, (now) =>
      isActive(now) && !now.stopping && now.unread === 0 ? [{ type: "halted", ...withRefusals(now, outcome) }] : [],
    );
    return { next: isActive(after) ? "continue" : "halted" };
  }
  const tools = await toolsFor(attempt);
  const calls = [...transcript.openCalls].map(([call, { name }]) => ({
    call,
    lane: EFFECTS[tools.find((tool) => tool.name === name)?.effect ?? "read"].lane,
  }));
  const left = Math.min(callsLeft(lineage), hooksOf(attempt).callLimit?.(run)?.left ?? Infinity);
  // Parallel reads would all pass the same check of the limit. With none left, the first call reports it.
  return { next: "call", calls: calls.slice(0, Math.max(1, left)) };
}

async function ask(attempt: Attempt, transcript: Transcript, { briefing, characters, window }: Briefed): Promise<void> {
  const { store, run } = attempt;
  const { model } = run.spec;
  const step = run.steps + 1;
  const read = transcript.inbox.length;
  // An overlapping attempt has moved the run on since this one began.
  if ((transcript.last?.step ?? 0) !== run.steps) return;

  const tools = await toolsFor(attempt);
  const hooks = hooksOf(attempt);
  const { reply = recordingOf(model) ? recordedReply : undefined } = hooks;
  await hooks.beforeModel?.(attempt);
  const draft = new DraftWriter(store.drafts, { run: run.id, step });
  const question: ModelQuery = {
    briefing,
    window,
    tokens: transcript.tokens(characters),
    settings: run.spec,
    messages: [...transcript.messages, ...transcript.inbox],
    position: transcript.repliesBy(model),
    onText: (text) => (hooks.withholdsDraft ? undefined : draft.write(text)),
  };
  const replying = reply?.(attempt, question) ?? queryModel(attempt, model, question);
  const given: ModelReply = await replying.finally(() => draft.close());
  const { parts, stop, refusal, unsigned, usage, events = [] } = (await hooks.afterReply?.(attempt, given)) ?? given;

  const event: RunEvent = {
    type: "reply",
    step,
    model,
    parts: normalizeCalls(run.spec.tools ? parts : unwrapCalls(parts), tools),
    stop,
    refusal,
    unsigned,
    usage,
    model_call: given.model_call,
    read,
  };
  const spent = spentOn(model, given);
  const choose = (now: Run): RunEvent[] => {
    // An overlapping attempt may have answered this step first. Its reply is kept, and ours was still paid for.
    if (now.steps >= step || now.compactions !== run.compactions) return [{ ...spent, lost: true }];
    const fallback = stop === "refusal" && fallbackFromRefusal(now, model, refusal);
    return fallback ? [spent, fallback] : [event, ...events];
  };
  await store.journal.decide(run.id, choose, [event, ...events]);
  closeCall(store.home, given);
}

/** The provider counts more tokens than we did, or has a smaller window. Each refusal lowers ours, so this ends. */
async function onOverflow(attempt: Attempt, briefed: Briefed, limit: number): Promise<NextStep> {
  const window = Math.min(limit, briefed.window - 1);
  if (!(await shrinkBriefing(attempt, briefed, window)))
    await attempt.store.journal.append(attempt.run.id, { type: "compact_requested", by: "provider", window });
  return { next: "continue" };
}

// Small models often put into their text what only a call can do, and then take their work for done.
const CALL = /"name"\s*:\s*"([\w-]+)"\s*,\s*"(?:arguments|parameters)"\s*:/g;

/** Says whether it sent the model back to work. That is done once in a turn, since the answer may be as it was meant. */
async function remindIfNeeded(attempt: Attempt): Promise<boolean> {
  const { store, transcripts, run } = attempt;
  if (providerOf(run.spec.model).kind !== "self-hosted" && !hooksOf(attempt).reminder) return false;
  const reminder = await reminderFor(attempt, await transcripts.of(run.id));
  if (!reminder) return false;
  // With no step left, the answer would be lost.
  if (limitReached((await refresh(attempt)).lineage, "step", Date.now())) return false;
  await store.journal.decide(run.id, (now) => (isActive(now) && now.unread === 0 ? [nudgeEvent(reminder)] : []));
  return true;
}

async function reminderFor(attempt: Attempt, transcript: Transcript): Promise<Nudge | undefined> {
  const { answer, submitted, mayRemind } = transcript;
  if (submitted || !mayRemind) return undefined;
  const names = [...answer.matchAll(CALL)].map(([, name]) => name);
  if (names.length > 0 && (await toolsFor(attempt)).some(({ name }) => names.includes(name))) return nudge("text_call");
  return hooksOf(attempt).reminder;
}
