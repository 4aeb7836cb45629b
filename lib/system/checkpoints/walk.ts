import { readdirSync, type Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { codeOf, OutlastError } from "#engine";
import { decodeName, isCheckoutTop, pathOf } from "../git.js";
import { statKey } from "../stat-key.js";
import { IgnoredNames } from "./ignored.js";
import { isFolderStat, look } from "./names.js";
import type { GitDirectory } from "./objects.js";

const MAX_FILES = 100_000;

export const TOO_LARGE = "it holds over 100,000 files or 2 GB that git does not ignore";

/** A file, or a folder with a final slash, and what the scans so far have learnt of it. */
export interface Item {
  name: string;
  hidden: boolean | undefined;
  /** Its `statKey` when it was last read. */
  key: string | undefined;
  size: number;
  unusualBits: number | undefined;
  /** The number of the last scan that held the file, or -1. */
  scan: number;
  /** Whether the stored index has the file as it was last read. */
  indexed: boolean;
  /** Whether git, which compares whole seconds, is sure to notice the file's next change. */
  settled: boolean;
  folder: Folder | undefined;
}

/** With every field, so that each is one small object: a scan's time is mostly that of reading them all. */
export function newItem(name: string): Item {
  return {
    name,
    hidden: undefined,
    key: undefined,
    size: 0,
    unusualBits: undefined,
    scan: -1,
    indexed: false,
    settled: false,
    folder: undefined,
  };
}

interface Folder {
  path: Buffer;
  children: Item[];
  git?: "file" | "folder";
  hasRules?: boolean;
  /** The `statKey` of its `.gitignore`. */
  rulesKey?: string;
  ignored?: IgnoredNames;
  /** Its children, as those listings of ignored names divide them. */
  sorted?: Sorted & { listings: string };
}

interface Sorted {
  files: Item[];
  folders: Item[];
  ignored: string[];
}

export interface Walked {
  /** Those that git does not ignore. */
  files: Item[];
  folders: Array<[item: Item, found: Stats]>;
  ignored: string[];
  /** Folders that cannot be read. */
  closed: string[];
  gits: string[];
}

interface WalkOptions {
  /** Reads every folder, and not only those whose times have changed. */
  thorough: boolean;
  /** Asks git what is ignored, even if nothing is seen to have changed. */
  freshRules: boolean;
}

/** Finds a root's files and folders. `top` remembers them for the next walk. */
export async function walk(directory: GitDirectory, root: string, top: Item, options: WalkOptions): Promise<Walked> {
  const walked: Walked = { files: [], folders: [], ignored: [], closed: [], gits: [] };
  const pending: Array<[Item, IgnoredNames[]]> = [[top, []]];
  for (const [index, [item, outer]] of pending.entries()) {
    // The worker's heartbeats share this thread.
    if (index % 200 === 199) await setImmediate();
    const { name } = item;
    item.folder ??= { path: pathOf(root, name.slice(0, -1)), children: [] };
    const { folder } = item;
    const now = Date.now();
    const found = look(folder.path);
    if (!isFolderStat(found)) {
      if (item === top) throw new OutlastError(`${root} is not a folder that can be read.`);
      if (found === "closed") walked.closed.push(name);
      continue;
    }
    if (item !== top) walked.folders.push([item, found]);

    const key = statKey(found, now);
    const state = options.thorough || !key || key !== item.key ? readChildren(name, folder) : "same";
    item.key = state === "closed" ? undefined : key;
    if (state === "closed") {
      walked.closed.push(name);
      continue;
    }
    if (folder.git === "folder") walked.gits.push(`${name}.git/`);

    let rules = outer;
    const wasRepository = folder.ignored !== undefined;
    if (item === top || (folder.git && isCheckoutTop(`${root}/${decodeName(name)}`))) {
      folder.ignored ??= new IgnoredNames(root, name);
      await folder.ignored.refresh(directory, options.freshRules);
      rules = [...outer, folder.ignored];
    } else folder.ignored = undefined;
    const rulesChangedAt = rulesChange(root, name, folder);
    if (state === "grown" || rulesChangedAt !== undefined || wasRepository !== (folder.ignored !== undefined))
      for (const ignored of rules) await ignored.cover(directory, Math.max(found.ctimeMs, rulesChangedAt ?? 0));

    const listings = String(rules.map(({ listing }) => listing));
    if (folder.sorted?.listings !== listings) folder.sorted = { listings, ...sortChildren(folder, rules) };
    for (const child of folder.sorted.ignored) walked.ignored.push(child);
    for (const child of folder.sorted.folders) pending.push([child, rules]);
    for (const child of folder.sorted.files) walked.files.push(child);
    if (walked.files.length > MAX_FILES) throw new OutlastError(TOO_LARGE);
  }
  return walked;
}

function sortChildren({ children }: Folder, rules: IgnoredNames[]): Sorted {
  const sorted: Sorted = { files: [], folders: [], ignored: [] };
  for (const child of children) {
    if (rules.some((ignored) => ignored.has(child.name))) {
      sorted.ignored.push(child.name);
      child.folder = child.key = undefined;
    } else (child.name.endsWith("/") ? sorted.folders : sorted.files).push(child);
  }
  return sorted;
}

/** Sockets, pipes and devices are passed over, as git does. */
function readChildren(name: string, folder: Folder): "same" | "grown" | "closed" {
  const known = new Map(folder.children.map((child) => [child.name, child]));
  folder.children = [];
  folder.git = folder.sorted = undefined;
  folder.hasRules = false;
  try {
    for (const child of readdirSync(folder.path, { encoding: "latin1", withFileTypes: true })) {
      const isFolder = child.isDirectory();
      if (child.name === ".git") folder.git = isFolder ? "folder" : "file";
      if (child.name === ".gitignore") folder.hasRules = true;
      if (child.name.toLowerCase() === ".git" || !(isFolder || child.isFile() || child.isSymbolicLink())) continue;
      const full = name + child.name + (isFolder ? "/" : "");
      folder.children.push(known.get(full) ?? newItem(full));
    }
  } catch (error) {
    if (codeOf(error) !== "ENOENT") return "closed";
  }
  return folder.children.some((child) => !known.has(child.name)) ? "grown" : "same";
}

/** When the folder's `.gitignore` changed, if it has since the last walk. Its removal changes the folder's own time. */
function rulesChange(root: string, name: string, folder: Folder): number | undefined {
  const now = Date.now();
  const found = folder.hasRules ? look(pathOf(root, `${name}.gitignore`)) : "absent";
  const key = typeof found === "string" ? found : statKey(found, now);
  const isSame = key !== undefined && key === folder.rulesKey;
  folder.rulesKey = key;
  if (isSame) return undefined;
  return typeof found === "string" ? 0 : found.ctimeMs;
}
