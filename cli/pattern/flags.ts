import { Flags, type Interfaces } from "@oclif/core";
import { runFlags, without } from "../flags/run.js";

export const workingFlags = without(runFlags, "resume", "attach", "subagent-writes");

/** For the patterns that edit nothing. */
export const judgingFlags = without(workingFlags, "worktree", "setup", "questions");

export function modelFlag(description: string): Interfaces.OptionFlag<string | undefined> {
  return Flags.string({ description: `${description} By default, --model.`, helpValue: "MODEL" });
}
