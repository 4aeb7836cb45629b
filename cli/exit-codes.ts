import type { RunStatus, RunView } from "../lib/client/index.js";

export const FAILED = 1;
export const WRONG_USAGE = 2;
export const INTERRUPTED = 130;

export const EXIT_CODES: Record<RunStatus, number> = {
  running: 0,
  completed: 0,
  failed: FAILED,
  waiting: 3,
  paused: 3,
  stopped: 3,
  limit: 3,
};

/** A run that completed with a negative verdict has failed, as far as a shell is concerned. */
export function exitCodeOf({ kind, status, passed, blocked, refused_calls }: RunView): number {
  // Even if its agent then gave up, the turn was not let finish.
  if (kind === "turn" && blocked && refused_calls.length > 0) return EXIT_CODES.stopped;
  // For a scan, 1 means findings.
  if (kind === "scan" && status === "failed") return EXIT_CODES.stopped;
  return passed === false ? FAILED : EXIT_CODES[status];
}
