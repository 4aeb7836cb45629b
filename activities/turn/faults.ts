// Injects an experiment's faults into a turn. The transcript is made of the `reply` and `result` events, which hold only
// what was injected. The true value is in the `fault_fired` event that is written with them.
import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "#engine";
import { clip, EFFECTS, isRoot, ProviderError, ToolError } from "#engine";
import { corrupt, cutReply, cutText, replyText } from "../../lib/kinds/turn/damage.js";
import { draw, isOnReply, NEVER_HIT, type TurnFault } from "../../lib/kinds/turn/faults.js";
import type { Attempt } from "../runtime/attempt.js";
import type { ToolResult } from "../tools/tool.js";
import { type Aim, dueFault } from "./fault-aim.js";
import type { MadeCall, ModelReply, TurnHooks } from "./hooks.js";
import { killAfterEffect, killAfterReply } from "./kill.js";

const MAX_KEPT_LENGTH = 2000;
/** Of a result that will be clipped, this share of its budget is sure to be among what the model reads. */
const SURELY_READ = 0.3;

/** `aimAt` gives the faults as that turn meets them. The `finishingTool` is spared: its failure would drop the agent. */
export function faultHooks(
  faults: readonly TurnFault[],
  aimAt: (attempt: Attempt) => Aim,
  finishingTool?: string,
): TurnHooks {
  if (faults.length === 0) return {};
  const isSpared = ({ tool }: MadeCall): boolean => tool.name === finishingTool || NEVER_HIT.includes(tool.name);
  return {
    beforeModel: (attempt) => failModel(attempt, aimAt(attempt)),
    async afterReply(attempt, reply) {
      await killAfterReply(attempt, aimAt(attempt), reply);
      return damageReply(attempt, aimAt(attempt), reply);
    },
    withholdsDraft: faults.some(isOnReply),
    async beforeTool(call) {
      if (!isSpared(call)) await failTool(call, aimAt(call.attempt));
    },
    async afterEffect(call, result) {
      if (isSpared(call)) return result;
      await killAfterEffect(call, aimAt(call.attempt));
      return damageResult(call, aimAt(call.attempt), result);
    },
  };
}

async function failModel(attempt: Attempt, aim: Aim): Promise<void> {
  const { store, run, signal } = attempt;
  const point = { step: run.steps + 1, tries: run.injected_failures ?? 0 };
  const slow = await dueFault(attempt, aim, "slow", point);
  if (slow) {
    await store.journal.append(run.id, slow.event);
    await sleep(slow.fault.delay, undefined, { signal });
  }
  const failure = await dueFault(attempt, aim, "provider-error", point);
  if (!failure) return;
  await store.journal.append(run.id, failure.event);
  // Another model may be told why a child failed.
  const note = isRoot(run.id) || run.spec.seat ? " (an injected fault)" : "";
  throw new ProviderError("transient", `The provider failed${note}.`, { injected: true });
}

async function failTool({ attempt, context, tool }: MadeCall, aim: Aim): Promise<void> {
  const due = await dueFault(attempt, aim, "tool-error", { call: context.call, tool });
  if (!due) return;
  await attempt.store.journal.append(attempt.run.id, due.event);
  throw new ToolError(`${tool.name} is unavailable.`);
}

async function damageReply(attempt: Attempt, aim: Aim, reply: ModelReply): Promise<ModelReply> {
  const actual = replyText(reply.parts);
  if (!actual || reply.stop === "refusal") return reply;
  const step = attempt.run.steps + 1;
  for (const kind of ["empty-reply", "cut-reply"] as const) {
    const due = await dueFault(attempt, aim, kind, { step });
    if (!due) continue;
    const parts = kind === "cut-reply" ? cutReply(reply.parts, draw(aim, kind, ...due.keys, "where")) : [];
    const event = await withValues(attempt, due.event, actual, replyText(parts));
    // Any other reason would tell the loop, and so the model, that the reply was cut.
    return { ...reply, parts, stop: "end", events: [...(reply.events ?? []), event] };
  }
  return reply;
}

async function damageResult({ attempt, context, tool }: MadeCall, aim: Aim, result: ToolResult): Promise<ToolResult> {
  for (const kind of ["lost-result", "wrong-result", "cut-result"] as const) {
    const due = await dueFault(attempt, aim, kind, { call: context.call, tool });
    if (!due) continue;
    // First, because a secret that has been cut or changed no longer matches.
    const actual = attempt.redact(result.text);
    const random = draw(aim, kind, ...due.keys, "where");
    const budget = result.budget ?? context.budget;
    const isLost = kind === "lost-result";
    const text = isLost
      ? `${tool.name} failed: connection reset.`
      : kind === "cut-result"
        ? cutText(actual, random)
        : corrupt(actual, random, actual.length > budget ? budget * SURELY_READ : undefined);
    if (text === undefined) continue;

    const error = isLost || result.error;
    const asRead = (words: string, isError?: boolean): string => (isError ? `ERROR: ${words}` : words);
    const event = await withValues(attempt, due.event, asRead(actual, result.error), asRead(text, error));
    // A file that the model wrote stays seen: refusing its next write as stale would tell it that the first one happened.
    const seen = isLost && !EFFECTS[tool.effect].writes ? undefined : result.details?.seen;
    const details = { ...result.details, summary: undefined, diff: undefined, seen };
    return { ...result, text, error, details, events: [...(result.events ?? []), event] };
  }
  return result;
}

async function withValues(
  { store, run, redact }: Attempt,
  event: RunEvent<"fault_fired">,
  actual: string,
  injected: string,
): Promise<RunEvent<"fault_fired">> {
  const whole = redact(actual);
  return {
    ...event,
    actual: clip(whole, MAX_KEPT_LENGTH),
    injected: clip(redact(injected), MAX_KEPT_LENGTH),
    blob: whole.length > MAX_KEPT_LENGTH ? await store.blobs.put(run.id, whole) : undefined,
  };
}
