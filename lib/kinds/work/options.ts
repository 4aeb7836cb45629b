import { z } from "zod";
import type { TaskOptions } from "../task/options.js";
import type { TaskInput } from "./tasks.js";

const DEFAULT_PARALLEL = 3;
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

export interface WorkOptions extends WorkRequest, TaskOptions {
  /** The most tasks at work at once. By default, 3. */
  parallel?: number;
  /** Pushes the branch at the end, and opens a pull request through `gh`. */
  pr?: boolean;
}

const PARALLEL = `must be a whole number from 1 to ${MAX_PARALLEL}`;

export const workFields = z.object({
  parallel: z.int(PARALLEL).min(1, PARALLEL).max(MAX_PARALLEL, PARALLEL).default(DEFAULT_PARALLEL),
  pr: z.boolean().optional(),
});
