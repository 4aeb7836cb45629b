import { setTimeout as sleep } from "node:timers/promises";
import { rootOf } from "../../lib/engine/ids.js";
import { parseModel } from "../../lib/engine/models.js";
import type { Attempt } from "../runtime/attempt.js";

/** A slot that is not used soon, as after a pause, expires. Otherwise a resume would send them all at once. */
const HELD_MS = 5000;

/** When the next request may go, for each sweep and provider. */
const freeAt = new Map<string, number>();
const admitted = new Set<string>();

/**
 * Spaces a sweep's requests to a provider evenly. True if the run had to wait, in which case it may have been paused
 * or run out of money meanwhile: it must look again, and is then let through.
 */
export async function waitedForRate({ run, signal }: Attempt): Promise<boolean> {
  const { rates, model } = run.spec;
  const { provider } = parseModel(model);
  const perMinute = rates?.[provider];
  if (!perMinute || admitted.delete(run.id)) return false;

  const queue = `${rootOf(run.id)} ${provider}`;
  const now = Date.now();
  const at = Math.max(now, freeAt.get(queue) ?? 0);
  freeAt.set(queue, at + 60_000 / perMinute);
  if (at === now) return false;
  await sleep(at - now, undefined, { signal });
  admitted.add(run.id);
  setTimeout(() => admitted.delete(run.id), HELD_MS).unref();
  return true;
}
