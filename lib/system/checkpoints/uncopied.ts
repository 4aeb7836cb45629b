import { basename } from "node:path/posix";
import { childrenOf, foldersOf, isFolderStat, type Stat } from "./names.js";
import type { FileStamp } from "./notes.js";

/** Divided among a root's ignored folders, so that a huge one does not slow every call. */
const MAX_STAMPS = 2000;
const MIN_STAMPS_PER_FOLDER = 50;
/** Programs fill these again by themselves, as they do any folder that holds a CACHEDIR.TAG. */
const CACHES = new Set(["node_modules", ".venv", ".gradle", ".next", ".tox"]);
/** What tests and linters leave behind. Unlike installed packages, its loss is not worth reporting. */
const BYPRODUCT =
  /(^|\/)((__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.nyc_output)\/|(\.coverage|\.eslintcache)$)|\.(py[co]|tsbuildinfo)$/;
const BUILD_FOLDER = /(^|\/)(dist|build|target|coverage|htmlcov|[^/]+\.egg-info)\//;

export function isCache(name: string): boolean {
  return CACHES.has(basename(name)) || isByproduct(name);
}

export function isByproduct(name: string): boolean {
  return BYPRODUCT.test(name) || foldersOf(name).some((folder) => folder !== name && CACHES.has(basename(folder)));
}

/** Of the names that a snapshot leaves out: the usual folders for a build's output, and what is in them. */
export function isBuildOutput(name: string): boolean {
  return BUILD_FOLDER.test(name);
}

interface StampContext {
  root: string;
  stat: Stat;
  hides(name: string): boolean;
  /** Whether the snapshot holds it after all. */
  isCopied(name: string): boolean;
}

/** Stamps these files and folders, and the files in the folders, nearest first. Empty ones cannot be lost, so are skipped. */
export function stampUncopied(names: string[], context: StampContext): FileStamp[] {
  const share = Math.max(MIN_STAMPS_PER_FOLDER, MAX_STAMPS / names.filter((name) => name.endsWith("/")).length);
  return names.flatMap((name) => (name.endsWith("/") ? folderStamps(name, share, context) : fileStamp(name, context)));
}

function fileStamp(name: string, { stat, isCopied }: StampContext): FileStamp[] {
  const found = isCopied(name) ? "absent" : stat(name);
  return typeof found === "string" || found.isDirectory() || found.size === 0
    ? []
    : [[name, found.size, found.mtimeMs]];
}

function folderStamps(top: string, share: number, context: StampContext): FileStamp[] {
  const marks: FileStamp[] = [];
  const folders = [top];
  let holdsMore = false;
  let seen = 0;
  for (const folder of folders) {
    if (seen >= share || isCache(folder) || context.hides(folder)) {
      holdsMore = true;
      continue;
    }
    const children = childrenOf(context.root, folder);
    // Git's files change with every commit, but `description` changes only if the repository is replaced.
    const isRepository = basename(folder) === ".git";
    if (isRepository) marks.push(...fileStamp(`${folder}description`, context));
    const isOpaque = isRepository || children.some(({ name }) => name === "CACHEDIR.TAG");
    const looked = isOpaque ? [] : children.slice(0, Math.ceil(share - seen));
    holdsMore ||= looked.length < children.length;
    seen += looked.length;
    for (const child of looked) {
      if (child.isDirectory()) folders.push(`${folder}${child.name}/`);
      else marks.push(...fileStamp(folder + child.name, context));
    }
  }
  return holdsMore || marks.length > 0 ? [[top, 0, 0], ...marks] : [];
}

/** Whether the stamped file or folder is still there, unchanged. */
export function matchesStamp([name, size, modified]: FileStamp, stat: Stat): boolean {
  const found = stat(name);
  if (typeof found === "string") return found === "closed";
  if (name.endsWith("/")) return isFolderStat(found);
  return size === 0 || (found.size === size && found.mtimeMs === modified);
}
