/** Fires when `signal` does, or after `ms`. */
export function withTimeout(signal: AbortSignal, ms: number): AbortSignal {
  const timeout = AbortSignal.timeout(ms);
  // Node 20 collects a timeout that only `AbortSignal.any` refers to, and it then never fires. A listener keeps it.
  timeout.addEventListener("abort", () => {});
  return AbortSignal.any([signal, timeout]);
}
