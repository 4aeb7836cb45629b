// What the readers of task files share.
import { oneLine } from "#engine";
import type { TaskInput } from "../tasks.js";

export interface TaskFile {
  /** As they were written. `checkTasks` validates them. */
  tasks: TaskInput[];
  gate?: string;
  setup?: string;
  protect?: string[];
  /** What the user should be told about how the file was read. */
  notes: string[];
}

export class TaskFileError extends Error {
  constructor(
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

export function quoted(text: string): string {
  return `"${oneLine(text, 60)}"`;
}
