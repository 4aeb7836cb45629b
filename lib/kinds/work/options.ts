import { z } from "zod";
import type { RunOptions } from "#engine";
import type { TaskInput } from "./tasks.js";

export const DEFAULT_PARALLEL = 3;
const MAX_PARALLEL = 64;

/** Give one of `tasks`, `file`, `text` and `goal`. */
export interface WorkRequest {
  tasks?: readonly TaskInput[];
  /** The path of a list of tasks, in YAML or Markdown. */
  file?: string;
  /** What such a file would hold. */
  text?: string;
  /** What a planner splits into tasks, for a person to approve. */
  goal?: string;
}

export interface WorkOptions
  extends WorkRequest,
    Omit<RunOptions, "resume" | "attach" | "worktree" | "readOnly" | "kernel" | "host"> {
  /** The command that every commit must pass. */
  gate?: string;
  /** Seconds, or a duration such as `30m`. A gate that takes longer is red. By default, 10 minutes. */
  gateTimeout?: number | string;
  /** Globs for more files that the gate must also pass with as they were. */
  protect?: readonly string[];
  /** The most attempts at each task. By default, 5. */
  maxIter?: number;
  /** The most tasks at work at once. By default, 3. */
  parallel?: number;
  /** The commit to start from. By default, HEAD. */
  base?: string;
  /** By default, `outlast/RUN`. If it exists, the tasks land on top of it. */
  branch?: string;
  /** Pushes the branch at the end, and opens a pull request through `gh`. */
  pr?: boolean;
}

const PARALLEL = `must be a whole number from 1 to ${MAX_PARALLEL}`;

export const workFields = z.object({
  parallel: z.int(PARALLEL).min(1, PARALLEL).max(MAX_PARALLEL, PARALLEL).default(DEFAULT_PARALLEL),
  base: z.string().min(1, "must name a commit").optional(),
  branch: z.string().min(1, "must be a name").optional(),
  pr: z.boolean().optional(),
});
