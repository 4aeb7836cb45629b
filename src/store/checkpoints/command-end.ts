import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { FILES, readOutcome } from "../command-files.js";
import type { Home } from "../home.js";
import { commandsOf } from "../leftovers.js";

/** In a command's folder, from when it is left in the background until a checkpoint holds all that it wrote. */
export const BACKGROUND = "background";

/** When the command in this folder ended, by the clock that stamps files. Undefined if it has not, or nobody knows. */
export function endOf(folder: string): number | undefined {
  return statSync(join(folder, FILES.outcome), { throwIfNoEntry: false })?.mtimeMs;
}

/** The run's background commands that may have written since its last checkpoint. */
export function backgroundOf(home: Home, run: string): Array<{ marker: string; ended?: number }> {
  const all = commandsOf(home, run);
  return (existsSync(all) ? readdirSync(all) : []).flatMap((key) => {
    const [folder, marker] = [join(all, key), join(all, key, BACKGROUND)];
    return existsSync(marker) ? { marker, ended: readOutcome(folder) && (endOf(folder) ?? Date.now()) } : [];
  });
}
