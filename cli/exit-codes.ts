import type { RunStatus } from "../lib/client/index.js";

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
