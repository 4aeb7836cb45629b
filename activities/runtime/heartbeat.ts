import type { Context } from "@temporalio/activity";

const HEARTBEAT_MS = 1000;

/** Kept for the activity and not the attempt, or a row of short attempts would never send one. */
const lastBeats = new WeakMap<Context, number>();

/** Tells Temporal that the activity lives, until the timer is cleared. */
export function keepBeating(context: Context): NodeJS.Timeout {
  const beatIfDue = (): void => {
    const now = performance.now();
    const last = lastBeats.get(context) ?? now;
    const isDue = now - last >= HEARTBEAT_MS;
    lastBeats.set(context, isDue ? now : last);
    if (isDue) context.heartbeat();
  };
  beatIfDue();
  return setInterval(beatIfDue, HEARTBEAT_MS / 10);
}
