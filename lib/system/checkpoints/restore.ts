import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Variables } from "#engine";
import { blobId, pathOf } from "../git.js";
import { type Home, privateFolder, unstoredId } from "../home.js";
import { stagingFolder } from "../leftovers.js";
import { type FileChange, type FolderChange, keyFor, type RootedName } from "./history.js";
import { canCopy } from "./listing.js";
import { childrenOf, foldersOf, isFolderStat, statIn } from "./names.js";
import { LINK, type StateChange, type Version } from "./notes.js";
import { CheckpointRepo } from "./repo.js";

/** A file is written beside its place under this name, and then renamed, so that it is never half written. */
const STAGED = ".outlast-restoring";

/** Changes to make, each from its `before` to its `after`. */
export interface RestoreSteps {
  files: FileChange[];
  folders: FolderChange[];
}

export function reversed<T extends StateChange<unknown>>(change: T): T {
  return { ...change, before: change.after, after: change.before };
}

/** Sorts changes into those that can be made and the files that someone else has changed. Those already made are in neither. */
export function planRestore(wanted: RestoreSteps): RestoreSteps & { conflicts: FileChange[] } {
  const intact: FileChange[] = [];
  const conflicts: FileChange[] = [];
  for (const change of wanted.files) {
    const now = versionNow(change);
    if (!isDeepStrictEqual(now, change.after))
      (isDeepStrictEqual(now, change.before) ? intact : conflicts).push(change);
  }
  const leaving = new Set(intact.filter(({ after }) => !after).map(keyFor));
  const blocked = new Set(
    intact.filter((change) => change.after && (isBlockedByFile(change, leaving) || hasRemainingFile(change, leaving))),
  );
  const folders = wanted.folders.filter(({ root, name, before, after }) => {
    const found = statIn(root)(name);
    if (!isFolderStat(found)) return before === null && !isBlockedByFile({ root, name: `${name}.` }, leaving);
    return after === null ? !hasRemainingFile({ root, name }, leaving) : (found.mode & 0o7777) === before;
  });
  return { files: intact.filter((change) => !blocked.has(change)), folders, conflicts: [...conflicts, ...blocked] };
}

/**
 * Makes planned changes in one root. Each file is always in one of its two states, so after a kill a new plan finishes
 * the job or takes it back. Gives the files that it left, because someone changed them at the last moment.
 */
export async function restore(home: Home, env: Variables, root: string, steps: RestoreSteps): Promise<FileChange[]> {
  const repo = new CheckpointRepo(home, root, env);
  const copies = privateFolder(join(stagingFolder(home), unstoredId()));
  try {
    await repo.verify(steps.files.map(({ name, before }) => [name, before]));
    await repo.write(
      steps.files.map(({ name, after }) => [name, after]),
      copies,
    );
    const isIntact = (change: FileChange): boolean => isDeepStrictEqual(versionNow(change), change.before);
    const left: FileChange[] = [];
    for (const change of steps.files.filter(({ after }) => !after)) {
      if (isIntact(change)) unlinkSync(pathOf(root, change.name));
      else left.push(change);
    }
    const outermostFirst = steps.folders.toSorted((a, b) => a.name.length - b.name.length);
    // Created with their final permissions, plus the owner's access until their files are written.
    for (const { name, after } of outermostFirst) if (after !== null) makeFolder(root, name, after | 0o700);
    for (const change of steps.files)
      if (change.after && !replace(change, change.after, copies, () => isIntact(change))) left.push(change);
    for (const { name, after } of outermostFirst.reverse()) {
      if (!isFolderStat(statIn(root)(name))) continue;
      if (after !== null) chmodSync(pathOf(root, name), after);
      else if (readdirSync(pathOf(root, name)).length === 0) rmdirSync(pathOf(root, name));
    }
    return left;
  } finally {
    rmSync(copies, { recursive: true, force: true });
    repo.forgetLatest();
  }
}

/** Removes what a `restore` of these files left when it was killed. */
export function clearStaged(files: RootedName[]): void {
  for (const { root, name } of files)
    if (typeof statIn(root)(stagedFor(name)) !== "string") unlinkSync(pathOf(root, stagedFor(name)));
}

function stagedFor(name: string): string {
  return (foldersOf(name).at(-1) ?? "") + STAGED;
}

function makeFolder(root: string, name: string, mode: number): void {
  mkdirSync(pathOf(root, name), { recursive: true, mode });
  chmodSync(pathOf(root, name), mode);
}

function replace({ root, name }: RootedName, version: Version, copies: string, isDue: () => boolean): boolean {
  const [source, staged] = [pathOf(copies, name), pathOf(root, stagedFor(name))];
  mkdirSync(pathOf(root, foldersOf(name).at(-1) ?? ""), { recursive: true });
  try {
    if (version.mode === LINK) symlinkSync(readlinkSync(source, "buffer"), staged);
    else {
      writeFileSync(staged, readFileSync(source), { flag: "wx", flush: true, mode: 0o600 });
      chmodSync(staged, version.permissions);
    }
    if (!isDue()) return false;
    if (isFolderStat(statIn(root)(name))) removeEmpty(root, name);
    renameSync(staged, pathOf(root, name));
    return true;
  } finally {
    clearStaged([{ root, name }]);
  }
}

/** Fails on any file, so it destroys nothing. */
function removeEmpty(root: string, folder: string): void {
  for (const child of childrenOf(root, folder)) if (child.isDirectory()) removeEmpty(root, `${folder}/${child.name}`);
  rmdirSync(pathOf(root, folder));
}

/** Undefined for what no snapshot could hold, which therefore equals no version. */
export function versionNow({ root, name }: RootedName): Version | null | undefined {
  const found = statIn(root)(name);
  if (found === "closed") return undefined;
  if (found === "absent" || found.isDirectory()) return null;
  const path = pathOf(root, name);
  if (found.isSymbolicLink()) return { mode: LINK, id: blobId(readlinkSync(path, "buffer")), permissions: 0 };
  if (!canCopy(root, name, found)) return undefined;
  return {
    mode: found.mode & 0o100 ? "100755" : "100644",
    id: blobId(readFileSync(path)),
    permissions: found.mode & 0o777,
  };
}

/** Whether a remaining file has the path of one of the folders above this name. */
function isBlockedByFile({ root, name }: RootedName, leaving: Set<string>): boolean {
  const stat = statIn(root);
  return foldersOf(name).some((folder) => {
    const found = stat(folder);
    return found !== "absent" && !isFolderStat(found) && !leaving.has(keyFor({ root, name: folder.slice(0, -1) }));
  });
}

/** Whether this is a folder with a file in it that stays. */
function hasRemainingFile({ root, name }: RootedName, leaving: Set<string>): boolean {
  if (!isFolderStat(statIn(root)(name))) return false;
  return childrenOf(root, name).some((child) => {
    const inner = { root, name: `${name.replace(/\/$/, "")}/${child.name}` };
    return child.isDirectory()
      ? hasRemainingFile(inner, leaving)
      : child.name !== STAGED && !leaving.has(keyFor(inner));
  });
}
