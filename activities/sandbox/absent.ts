import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, lstatSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "#engine";

/** This runs unconfined, so it must not follow a link that the command left on the way to `path`. */
export function removeMade(path: string): void {
  const folder = dirname(path);
  if (!existsSync(folder) || realpathSync(folder) !== folder) return;
  // Node 24's `rmSync` gives most errors no code, so one in the path itself is met here.
  if (!lstatSync(path, { throwIfNoEntry: false })) return;
  const remove = (): void => rmSync(path, { recursive: true, force: true });
  try {
    remove();
  } catch (error) {
    if (codeOf(error) !== "EACCES") throw error;
    // The command left a folder read-only. `chmod -R` follows no link below its argument.
    chmodSync(folder, statSync(folder).mode | 0o700);
    if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) spawnSync("chmod", ["-R", "u+rwX", path]);
    remove();
  }
}
