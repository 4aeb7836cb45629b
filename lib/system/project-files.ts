import { createHash } from "node:crypto";
import { type Dirent, existsSync, lstatSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { childrenOf } from "./checkpoints/names.js";
import { decodeName, pathOf } from "./git.js";

const MAX_ENTRIES = 300_000;
const CACHE = /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.gradle|\.turbo|\.nx)$/;
const INSTALLED = /^(node_modules|site-packages|\.tox|\.nox)$/;
/** A folder of this name is a build's output if one of these files is beside it. */
const BUILT_BY = new Map([
  ["target", ["Cargo.toml", "pom.xml"]],
  ["build", ["build.gradle", "build.gradle.kts"]],
]);

/** A `source` folder is entered, and no other is. */
type EntryKind = "file" | "source" | "git" | "installed" | "generated" | "hidden";

/** `name` is relative to the root, in Latin-1 as a checkpoint's are. */
interface ProjectEntry {
  name: string;
  kind: EntryKind;
}

/** A project's own files, whatever git ignores, each after its folder. Undefined if there are too many. */
export async function projectEntries(
  root: string,
  hides: (path: string) => boolean,
): Promise<ProjectEntry[] | undefined> {
  const kindOf = (folder: string, child: Dirent): EntryKind | undefined => {
    const name = folder + child.name;
    if (hides(`${root}/${decodeName(name)}`)) return "hidden";
    if (!child.isDirectory()) return child.isFile() || child.isSymbolicLink() ? "file" : undefined;
    if (child.name === ".git") return "git";
    return kindOfFolder(root, name);
  };
  const entries: ProjectEntry[] = [];
  const folders = [""];
  for (const [index, folder] of folders.entries()) {
    // The worker's heartbeats share this thread.
    if (index % 100 === 99) await setImmediate();
    for (const child of childrenOf(root, folder)) {
      const kind = kindOf(folder, child);
      if (kind) entries.push({ name: folder + child.name, kind });
      if (kind === "source") folders.push(`${folder}${child.name}/`);
    }
    if (entries.length > MAX_ENTRIES) return undefined;
  }
  return entries;
}

function kindOfFolder(root: string, name: string): "installed" | "generated" | "source" {
  const has = (path: string): boolean => existsSync(pathOf(root, path));
  const own = name.slice(name.lastIndexOf("/") + 1);
  if (INSTALLED.test(own) || has(`${name}/pyvenv.cfg`) || has(`${name}/conda-meta`)) return "installed";
  const isBuilt = BUILT_BY.get(own)?.some((manifest) => has(name.slice(0, -own.length) + manifest));
  return isBuilt || CACHE.test(own) ? "generated" : "source";
}

/** Whether the folder holds installed packages, a build or a cache. */
export function isByproductFolder(root: string, name: string): boolean {
  return kindOfFolder(root, name) !== "source";
}

/** Whether the folder holds installed packages or a tool's cache, and so nothing that is built from the project's code. */
export function isPackageFolder(root: string, name: string): boolean {
  return kindOfFolder(root, name) === "installed" || CACHE.test(name.slice(name.lastIndexOf("/") + 1));
}

/** Changes whenever the file is written. No program can set ctime back, unlike mtime. */
export function stampOf(root: string, name: string): string {
  try {
    const { size, ctimeMs } = lstatSync(pathOf(root, name));
    return `${size} ${ctimeMs}`;
  } catch {
    return "absent";
  }
}

/** Changes whenever one of the projects' files does. Undefined if there are too many to tell. */
export async function projectFingerprint(
  roots: string[],
  hides: (path: string) => boolean,
): Promise<string | undefined> {
  const hash = createHash("sha256");
  for (const root of roots) {
    const entries = await projectEntries(root, hides);
    if (!entries) return undefined;
    const files = entries.flatMap(({ name, kind }) => (kind === "file" ? name : []));
    for (const name of files.sort()) hash.update(`${root}/${name}\0${stampOf(root, name)}\0`);
  }
  return hash.digest("hex");
}
