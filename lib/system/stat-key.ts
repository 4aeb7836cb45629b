import type { Stats } from "node:fs";

/** Files are stamped by a clock that ticks every few milliseconds, and on some disks every two seconds. */
const FINE_TICK_MS = 25;
export const COARSE_TICK_MS = 2000;

/**
 * Equal for as long as a file is unchanged, so that it need not be read again. `since` is a time before the `stat`.
 * Undefined for a file that changed so lately that another change could leave the same times.
 */
export function statKey({ ino, mode, size, mtimeMs, ctimeMs }: Stats, since: number): string | undefined {
  const tick = tickOf(ctimeMs);
  // No program can set ctime back, unlike mtime. One that is far ahead is from before the clock was set back.
  const isRecent = ctimeMs > since - tick && ctimeMs < Date.now() + tick;
  return isRecent ? undefined : `${ino} ${mode} ${size} ${mtimeMs} ${ctimeMs}`;
}

/** Differs after any write, rename or change of mode, since no program can set a change time. */
export function stampOf({ dev, ino, ctimeMs }: Stats): string {
  return `${dev} ${ino} ${ctimeMs}`;
}

/** Whether a change after `began` is sure to give another stamp. */
export function isSettled({ ctimeMs }: Stats, began: number): boolean {
  return ctimeMs < began - tickOf(ctimeMs);
}

/** The tick of the clock that gave a file this time. */
export function tickOf(timeMs: number): number {
  return timeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS;
}
