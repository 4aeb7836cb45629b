import { awakeMs, TICK_MS } from "./clock.js";

/** A timer that counts only the time that this process saw pass, so that a sleep or a freeze times nothing out. */
export class AwakeTimer {
  private timer: NodeJS.Timeout | undefined;
  private countedTo = 0;
  private leftMs = 0;
  private keepsAlive = true;

  constructor(
    private readonly ms: number,
    private readonly onTimeout: () => void,
  ) {
    this.restart();
    this.schedule();
  }

  restart(): void {
    this.countedTo = performance.now();
    this.leftMs = this.ms;
  }

  clear(): void {
    clearTimeout(this.timer);
  }

  unref(): void {
    this.keepsAlive = false;
    this.timer?.unref();
  }

  private schedule(): void {
    this.timer = setTimeout(() => this.count(), Math.min(this.leftMs, TICK_MS));
    if (!this.keepsAlive) this.timer.unref();
  }

  private count(): void {
    const now = performance.now();
    this.leftMs -= awakeMs(now - this.countedTo);
    this.countedTo = now;
    if (this.leftMs > 0) this.schedule();
    else this.onTimeout();
  }
}

/** As `AbortSignal.timeout`, on an `AwakeTimer`. */
export function awakeTimeout(ms: number): AbortSignal {
  const timeout = new AbortController();
  new AwakeTimer(ms, () => timeout.abort(new DOMException("The operation timed out.", "TimeoutError"))).unref();
  return timeout.signal;
}

/** Fires when `signal` does, or after `ms`. */
export function withTimeout(signal: AbortSignal, ms: number): AbortSignal {
  return AbortSignal.any([signal, awakeTimeout(ms)]);
}
