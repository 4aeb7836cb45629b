import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import { dirname } from "node:path/posix";
import { pathOf } from "../git.js";
import { statKey } from "../stat-key.js";

export type Stat = (name: string) => Stats | "absent" | "closed";

/** The folders above a name, outermost first, each with a final slash. */
export function foldersOf(name: string): string[] {
  return [...name.matchAll(/\/(?!$)/g)].map(({ index }) => name.slice(0, index + 1));
}

/** As `lstat`, but it does not throw. */
export function look(path: string | Buffer): ReturnType<Stat> {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) ?? "absent";
  } catch {
    return "closed";
  }
}

/** As `statKey`, for a file that need not exist. */
export function keyOfFile(path: string): string | undefined {
  const now = Date.now();
  const found = look(path);
  return typeof found === "string" ? found : statKey(found, now);
}

/** As `lstat`, but as in git, nothing exists beyond a link. It caches folders, so use it for one pass only. */
export function statIn(root: string): Stat {
  const folders = new Map<string, ReturnType<Stat>>();
  function stat(name: string): ReturnType<Stat> {
    const parent = dirname(name);
    if (parent !== ".") {
      const above = folders.get(parent) ?? stat(parent);
      folders.set(parent, above);
      if (typeof above === "string") return above;
      if (!above.isDirectory()) return "absent";
    }
    // A final slash would follow a link.
    return look(pathOf(root, name.replace(/\/$/, "")));
  }
  return stat;
}

export function isFolderStat(found: ReturnType<Stat>): found is Stats {
  return typeof found !== "string" && found.isDirectory();
}

/** Empty for a folder that is gone or cannot be read. */
export function childrenOf(root: string, folder: string): Dirent[] {
  try {
    return readdirSync(pathOf(root, folder), { encoding: "latin1", withFileTypes: true });
  } catch {
    return [];
  }
}
