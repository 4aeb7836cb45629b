import type { Context } from "@temporalio/activity";

const HEARTBEAT_MS = 1000;

/** Kept for the activity and not the attempt, or a series of short attempts would never send one. */
const lastSent = new WeakMap<Context, number>();

/** Sends heartbeats until the timer is cleared. */
export function startHeartbeats(context: Context): NodeJS.Timeout {
  const sendIfDue = (): void => {
    const now = performance.now();
    const last = lastSent.get(context) ?? now;
    const isDue = now - last >= HEARTBEAT_MS;
    lastSent.set(context, isDue ? now : last);
    if (isDue) context.heartbeat();
  };
  sendIfDue();
  return setInterval(sendIfDue, HEARTBEAT_MS / 10);
}
