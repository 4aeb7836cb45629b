// The search for secret files and sockets. A folder is listed again only if its stamp says that its entries changed.

import { lstatSync, readdirSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { codeOf } from "#engine";
import { SECRET_NAME } from "../../lib/system/secret-paths.js";
import { isSettled, stampOf } from "../../lib/system/stat-key.js";

/** Installed packages hold certificates and test keys that programs need. */
const NOT_SEARCHED = new Set([".git", "node_modules", "site-packages"]);
/** Beside one of these, `target` is a build's output. Anywhere else it is a folder like any other. */
const BUILDS_INTO_TARGET = new Set(["Cargo.toml", "pom.xml", "build.sbt"]);
const SYSTEM = new Set(["/proc", "/sys", "/dev"]);

/** How long the search may keep the worker from its other work. */
const SLICE_MS = 20;
const LIST_AND_ENTER = 0o500;
const UNREADABLE = ["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ENAMETOOLONG", "ENOTCONN", "ESTALE", "EIO", "ELOOP"];

export interface Found {
  /** The files that are named like secrets. */
  named: string[];
  sockets: string[];
  /** This user's folders whose mode keeps the search out. A command could change that, and read what they hold. */
  locked: string[];
}

interface Listing extends Found {
  /** Undefined if the folder changed too lately for its stamp to be trusted. */
  stamp?: string;
  folders: string[];
}

const searches = new LRUCache<string, Map<string, Listing>>({ max: 128 });

/** Follows no link. With a `depth` of 1, only the folder's own entries are looked at. */
export async function searchFolder(top: string, signal: AbortSignal, depth = Infinity): Promise<Found> {
  const key = `${depth} ${top}`;
  const [before, now] = [searches.get(key), new Map<string, Listing>()];
  let pauseAt = performance.now() + SLICE_MS;
  for (let level = [top], down = 0; level.length > 0 && down < depth; down++) {
    const next: string[][] = [];
    for (const folder of level) {
      const listing = listingOf(folder, before?.get(folder));
      if (!listing) continue;
      now.set(folder, listing);
      next.push(listing.folders);
      if (performance.now() < pauseAt) continue;
      await setImmediate(undefined, { signal });
      pauseAt = performance.now() + SLICE_MS;
    }
    level = next.flat();
  }
  searches.set(key, now);
  const all = (kind: keyof Found): string[] => [...now.values()].flatMap((listing) => listing[kind]);
  return { named: all("named"), sockets: all("sockets"), locked: all("locked") };
}

function listingOf(folder: string, kept: Listing | undefined): Listing | undefined {
  try {
    const began = Date.now();
    const found = lstatSync(folder);
    if (!found.isDirectory()) return undefined;
    const stamp = stampOf(found);
    if (stamp === kept?.stamp) return kept;

    const listing: Listing = {
      stamp: isSettled(found, began) ? stamp : undefined,
      folders: [],
      named: [],
      sockets: [],
      locked: [],
    };
    if (found.uid === process.getuid?.() && (found.mode & LIST_AND_ENTER) !== LIST_AND_ENTER)
      return { ...listing, locked: [folder] };
    const entries = readdirSync(folder, { withFileTypes: true });
    const isSearched = (name: string): boolean =>
      !NOT_SEARCHED.has(name) && !(name === "target" && entries.some((entry) => BUILDS_INTO_TARGET.has(entry.name)));
    for (const entry of entries) {
      const path = `${folder === "/" ? "" : folder}/${entry.name}`;
      if (entry.isDirectory() && isSearched(entry.name) && !SYSTEM.has(path)) listing.folders.push(path);
      else if (entry.isFile() && SECRET_NAME.test(entry.name)) listing.named.push(path);
      else if (entry.isSocket()) listing.sockets.push(path);
    }
    return listing;
  } catch (error) {
    if (UNREADABLE.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}
