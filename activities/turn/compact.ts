import type { Message, RunEvent, Transcript } from "#engine";
import {
  CLEAR_AT_TOKENS,
  charactersIn,
  clip,
  cutOf,
  digest,
  fallbackFor,
  HaltError,
  modelFor,
  ProviderError,
  parseHarnessModel,
  plainCause,
  plural,
  resultsToClear,
  summaryMessage,
  summaryPrompt,
  summaryTokens,
  textOf,
  threshold,
  tokensIn,
} from "#engine";
import type { Attempt } from "../runtime/attempt.js";
import { closeCall, countReply, type Sent, spentOn } from "../runtime/model-calls.js";
import { hookContextOf, runHooks } from "../tools/extensions/hooks.js";
import { type Briefed, windowOf } from "./briefing.js";
import { queryModel } from "./query-model.js";

/** Shortens the transcript if that was asked for, or if the next request would crowd the window. Says whether it did. */
export async function compactIfDue(attempt: Attempt, transcript: Transcript, briefed: Briefed): Promise<boolean> {
  const { store, run } = attempt;
  const { window, characters } = briefed;
  const { compactRequest: request, messages, inbox, plan, compactions } = transcript;
  const tokens = transcript.tokens(characters);
  const isCrowded = request !== undefined || tokens >= threshold(window);
  // An overlapping attempt may have got there first, and the counts would then mean other messages.
  const record = (event: RunEvent<"compacted">, ...spent: Array<RunEvent<"spent">>): Promise<unknown> =>
    store.journal.decide(run.id, (now) =>
      now.compactions === compactions && now.steps === run.steps
        ? [...spent, event]
        : spent.map((one) => ({ ...one, lost: true })),
    );

  const mayClear = request?.by !== "user" && (run.spec.tools?.includes("view_file") ?? true);
  const isCostly = !run.spec.context && tokens >= CLEAR_AT_TOKENS;
  const cleared = mayClear && (isCrowded || isCostly) ? resultsToClear(messages, tokens) : 0;
  if (cleared > 0) await record({ type: "compacted", dropped: 0, text: "", cleared });
  if (cleared > 0 || !isCrowded) return cleared > 0;

  const room = threshold(window) - tokensIn(characters);
  // A summary and the task would fill what little room there is, so compacting would only go round in circles.
  const cut = room > 2 * summaryTokens(window) ? cutOf(messages, room - summaryTokens(window)) : 0;
  const dropped = request?.whole ? messages.length : cut;
  if (dropped === 0 && request?.by !== "user") {
    if (!request && tokens < window) return false;
    const message = `The prompt does not fit the model's window of ${plural(window, "token")}, and compacting it frees nothing.`;
    throw new HaltError({ status: "failed", why: plainCause(message, run.id, "window") });
  }

  const old = messages.slice(0, dropped);
  const userWords = transcript.userWords.repeated([...messages.slice(dropped), ...inbox], charactersIn(room / 4));
  const summary = dropped > 0 ? await summarise(attempt, old, summaryTokens(window), transcript) : undefined;
  const edits = summary ? await runHooks(hookContextOf(attempt), "compact", (latest = summary.text) => [latest]) : [];
  const text = summary ? summaryMessage(attempt.redact(edits.at(-1) ?? summary.text), userWords, plan) : "";
  await record({ type: "compacted", dropped, text }, ...(summary?.spent ? [summary.spent] : []));
  if (summary) closeCall(store.home, summary);
  return true;
}

interface Summary extends Sent {
  text: string;
  /** Journaled along with the summary, so that a crash cannot record the cost and lose the summary. */
  spent?: RunEvent<"spent">;
}

async function summarise(attempt: Attempt, old: Message[], tokens: number, transcript: Transcript): Promise<Summary> {
  const { run } = attempt;
  const model = modelFor(run.spec, "summary");
  // A turn's script or recording holds the turn's replies, and no summaries.
  const isScripted = model === run.spec.model && /^(script|replay)\//.test(model);
  if (run.spec.compaction === "surgical" || isScripted || parseHarnessModel(model))
    return { text: digest(old, tokens, { surgical: true }) };

  const window = await windowOf(attempt, model);
  const reply = await queryModel(attempt, model, {
    briefing: { system: summaryPrompt(tokens, transcript.compactRequest?.note), tools: [] },
    messages: [{ role: "user", text: digest(old, threshold(window) * 0.7) }],
    window,
    position: transcript.summaries,
    onText: () => {},
  }).catch((error: unknown) => {
    if (!(error instanceof ProviderError) || attempt.signal.aborted) throw error;
    // The fallback replaces only the turn's model, so it does not help when another writes the summary.
    const isRetried = fallbackFor(run, error) ? model === run.spec.model : error.fault !== "fatal";
    throw isRetried && error.fault !== "overflow" ? error : summaryFailed(attempt, error.message);
  });
  const spent = spentOn(model, reply);
  const summary = textOf(reply.parts).trim();
  if (summary && reply.stop !== "refusal")
    return { text: clip(summary, charactersIn(tokens)), spent, model_call: reply.model_call };
  await countReply(attempt, model, reply);
  throw summaryFailed(attempt, `${model} wrote nothing.`);
}

function summaryFailed({ run, redact }: Attempt, why: string): HaltError {
  const message = `The summary failed, and the history is untouched. ${redact(why)}`;
  return new HaltError({ status: "paused", why: plainCause(message, run.id, "surgical") });
}
