import type { Cause, Halt, NextStep, ProviderError, ProviderName, Run, RunEvent, Variables } from "#engine";
import { afterFailure, fallbackFor, isActive, PROVIDERS, providerKey, refusalNote, rootOf } from "#engine";
import { type Attempt, halt, isUninterrupted, workerOf } from "../runtime/attempt.js";

/** Falls back to another model, halts the run or its tree, or has the workflow wait and try again. */
export async function afterModelFailure(attempt: Attempt, error: ProviderError): Promise<NextStep> {
  const { store, run, redact } = attempt;
  const cause = redact(error.message);
  const model = fallbackFor(run, error);
  if (model) {
    await store.journal.append(run.id, { type: "configured", changes: { model }, cause });
    return { next: "continue" };
  }

  const root = await store.runs.get(rootOf(run.id));
  const next = afterFailure(run, error, await isKnownAddress(attempt, root));
  const { injected, brokeOff: broke_off } = error.hints;
  if (next.do === "retry") {
    const { delay_ms } = next;
    const event: RunEvent = { type: "retrying", step: run.steps + 1, cause, delay_ms, injected, broke_off };
    // The failure of a model that has been replaced, or of a step that another attempt has answered, delays nothing.
    const { added } = await store.journal.decide(run.id, (now) =>
      now.spec.model === run.spec.model && now.steps === run.steps ? [event] : [],
    );
    return added.length > 0 && delay_ms > 0 ? { next: "wait", for_ms: delay_ms } : { next: "continue" };
  }

  const why: Cause = { code: "provider", message: cause };
  const resumable = { ...why, resume: root.id };
  if (next.do === "pause") {
    const kinds = Object.values(attempt.kinds);
    const top = attempt.lineage.find((each) => kinds.some((kind) => kind.pausesAlone?.(each))) ?? root;
    return haltTree(attempt, top.id, { status: "paused", why: resumable });
  }
  const isOutage =
    !injected && !error.hints.malformed && (error.fault === "unreachable" || error.fault === "transient");
  if ((isOutage || error.hints.noAccess) && workerOf(attempt, root).failsAsWhole)
    return haltTree(attempt, root.id, { status: "failed", why: resumable });
  return halt(store, run, { status: "failed", why });
}

/** The switch to the user's fallback, unless that is the model which declined, or the run has another by now. */
export function fallbackFromRefusal(
  { spec }: Run,
  declined: string,
  refusal: string | undefined,
): RunEvent | undefined {
  const model = spec.fallback_model;
  if (!model || model === declined || spec.model !== declined) return undefined;
  return { type: "configured", changes: { model }, cause: `${declined} declined to answer${refusalNote(refusal)}.` };
}

/** Whether Outlast's own loop would try again after this. */
export async function isWorthRetrying(attempt: Attempt, error: ProviderError): Promise<boolean> {
  const root = await attempt.store.runs.get(rootOf(attempt.run.id));
  return afterFailure(attempt.run, error, await isKnownAddress(attempt, root)).do === "retry";
}

/** Whether the address is known to be right, so that a failure to reach it is an outage. */
async function isKnownAddress(attempt: Attempt, root: Run): Promise<boolean> {
  const { store, run } = attempt;
  const { settings } = attempt.environment;
  const earlier =
    (await workerOf(attempt, root).answeredBefore?.(store, root)) ??
    (await store.runs.turns(root.conversation)).flatMap((turn) => turn.answered ?? []);
  const answered = [...(root.answered ?? []), ...earlier];
  const provider = providerKey(run.spec.model);
  // A run that has had replies stays on its fallback, which the same lost network may have taken away.
  if (run.steps > 0 && (!root.answered || run.spec.model === run.spec.fallback_model)) return true;
  if (answered.includes(provider)) return true;
  const origin = originOf(provider, settings);
  const origins = answered.flatMap((other) => originOf(other, settings) ?? []);
  const isHosted = origin?.startsWith("https:") && origin === originOf(provider, {});
  return origins.some((other) => isHosted || other === origin);
}

function originOf(provider: string, variables: Variables): string | undefined {
  const { urlVariable = "", url = "" } = PROVIDERS[provider as ProviderName] ?? {};
  return URL.parse(variables[urlVariable]?.trim() || url)?.origin;
}

/** Halts the run `top` and pauses all under it, so that one `resume` carries on with them all. */
async function haltTree({ store, run: seen }: Attempt, top: string, outcome: Halt): Promise<NextStep> {
  const halting = (run: Run, how: Halt): RunEvent[] =>
    isActive(run) && !run.stopping ? [{ type: "halted", ...how }] : [];
  await store.journal.inTree({ run: seen.id }, async (writer) => {
    if (!isUninterrupted(await writer.runs.get(seen.id), seen)) return;
    const root = await writer.runs.get(top);
    const { added } = await writer.append(root, ...halting(root, outcome));
    await writer.appendBelow(root.id, (run) => halting(run, { ...outcome, status: "paused" }));
    // Its workflow may be asleep, and has the user to notify.
    if (added.length > 0 && root.id !== seen.id) await writer.wake({ run: root.id });
  });
  return { next: "halted" };
}
