import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { COMMAND_FILES, readOutcome } from "../command-files.js";
import { type Home, namesInFolder } from "../home.js";
import { commandsFolder } from "../leftovers.js";

/** In a command's folder, from when it is left in the background until a checkpoint holds all that it wrote. */
export const BACKGROUND = "background";

/** In a command's folder: the snapshots that its runner took as it ended, because the worker had died. */
export const LAST_SNAPSHOTS = "snapshots.json";

/** How long a command may outlive the last time that its runner touched the claim. */
const LOST_MS = 250;

/** When the command in this folder ended, by the clock that stamps files. Undefined if it has not, or never began. */
export function commandEndTime(folder: string): number | undefined {
  if (!readOutcome(folder)) return undefined;
  const timeOf = (name: string): number | undefined => statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs;
  const lastAlive = timeOf(COMMAND_FILES.claim);
  return timeOf(COMMAND_FILES.outcome) ?? (lastAlive && lastAlive + LOST_MS);
}

/** The run's background commands that may have written since its last checkpoint. */
export function backgroundCommands(home: Home, run: string): Array<{ marker: string; ended?: number }> {
  const all = commandsFolder(home, run);
  return namesInFolder(all).flatMap((key) => {
    const [folder, marker] = [join(all, key), join(all, key, BACKGROUND)];
    return existsSync(marker) ? { marker, ended: commandEndTime(folder) } : [];
  });
}
