import type { RunOptions } from "#engine";

/** Of a run that has tasks under it. */
export interface TaskOptions
  extends Omit<RunOptions, "resume" | "attach" | "worktree" | "readOnly" | "kernel" | "host"> {
  /** The command that every commit must pass. */
  gate?: string;
  /** Seconds, or a duration such as `30m`. A gate that takes longer is red. By default, 10 minutes. */
  gateTimeout?: number | string;
  /** Globs for more files that the gate must also pass with as they were. */
  protect?: readonly string[];
  /** The most attempts at each task. By default, 5. */
  maxIter?: number;
  /** The commit to start from. By default HEAD, or for a fix, the tip of the finding's branch. */
  base?: string;
  /** By default, `outlast/RUN`. If it exists, a work run's tasks land on top of it. */
  branch?: string;
}
