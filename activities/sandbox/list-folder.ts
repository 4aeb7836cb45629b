import { type Dirent, readdirSync, statSync } from "node:fs";
import { canAccess } from "../../lib/system/programs.js";

/** Empty for what is closed to this user or is no folder. Any other failure throws, or a secret could go unseen. */
export function listFolder(path: string): Dirent[] {
  return canAccess(path) && statSync(path).isDirectory() ? readdirSync(path, { withFileTypes: true }) : [];
}
