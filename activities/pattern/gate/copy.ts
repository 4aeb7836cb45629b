// The original tests go into a copy of the project, so that a crash can never leave the user's files swapped.

import { constants, lutimesSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { copyFile, lstat, readlink, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { codeOf, isWithin } from "#engine";
import { keyFor, pathFor, type RootedName } from "../../../lib/system/checkpoints/history.js";
import { pathOf } from "../../../lib/system/git.js";
import { namesIfReadable } from "../../../lib/system/home.js";
import { projectEntries } from "../../../lib/system/project-files.js";
import { canMount, scratchFor } from "../../sandbox/confinement.js";
import { type Relocation, shell } from "../../sandbox/execute.js";
import type { Mount } from "../../sandbox/job.js";
import type { ToolContext } from "../../tools/tool.js";
import type { TestChange } from "./changes.js";
import { readTextFile } from "./record.js";

const LONG_AGO = new Date("2000-01-01");

export function copyPathPrefix(context: ToolContext): string {
  return join(scratchFor(context), "original-");
}

/** Copies the roots as they are now, but with `changes` taken back and without `omitted`, for `command` to run in. */
export async function copyWithOriginals(
  context: ToolContext,
  command: string,
  changes: TestChange[],
  omitted: RootedName[],
): Promise<Relocation> {
  const { all, first } = context.roots;
  const roots = all.filter((root) => !all.some((outer) => outer !== root && isWithin(outer, root)));
  // A folder of its own, since another attempt may be making one too. Each file is at its whole path inside it.
  const base = mkdtempSync(copyPathPrefix(context));
  const skipped = new Set([...changes, ...omitted].map(keyFor));
  const shared: Mount[] = [];
  for (const root of roots) shared.push(...(await copyRoot(context, root, base, skipped)));

  for (const root of all) {
    const inRoot = changes.filter((change) => change.root === root);
    const whole = inRoot.flatMap(({ name, original, text }) =>
      original && text === undefined ? { name, ...original } : [],
    );
    await whole[0]?.repo.write(
      whole.map(({ name, version }) => [name, version]),
      base + root,
    );
    // A test program that was compiled before the run holds the old code, so a build tool must find it out of date.
    for (const path of whole.map(({ name }) => pathOf(base + root, name)))
      if (readTextFile(path) === undefined) lutimesSync(path, LONG_AGO, LONG_AGO);
  }
  const merged = new Map(changes.map((change) => [keyFor(change), change]));
  for (const { root, name, text, original } of merged.values())
    if (text !== undefined)
      writeFileSync(pathOf(base + root, name), text, { flag: "wx", mode: original?.version.permissions });

  // Cargo compares modification times, so it would later mistake this build for one of the user's files.
  const argv = ["env", "-u", "CARGO_TARGET_DIR", ...shell(command)];
  if (canMount(context)) {
    const mounts = all.map((root) => ({ path: root, source: base + root, writes: true }));
    return { argv, cwd: first, mounts: [...mounts, ...shared] };
  }
  linkNeighbours(roots, base);
  return { argv, cwd: base + first, mounts: [] };
}

/** Returns mounts for what is not copied. Builds and caches are left out, since they hold the changed tests. */
async function copyRoot(context: ToolContext, root: string, base: string, skipped: Set<string>): Promise<Mount[]> {
  const { roots, signal } = context;
  const isMounted = canMount(context);
  const shared: Mount[] = [];
  mkdirSync(base + root, { recursive: true });
  for (const { name, kind } of (await projectEntries(root, (path) => roots.hides(path))) ?? []) {
    signal.throwIfAborted();
    if (kind === "generated" || skipped.has(keyFor({ root, name }))) continue;
    const [from, to] = [pathOf(root, name), pathOf(base + root, name)];
    const path = pathFor({ root, name });
    if (kind === "source") mkdirSync(to);
    else if (kind === "file") await copyOne(from, to, (target) => (isMounted || !isWithin(root, target) ? "" : base));
    else if (isMounted) shared.push({ path, source: path, writes: true });
    // Through a link, a gate that installs packages would empty the user's folder and fill another.
    else if (kind === "installed") await execa("/bin/cp", ["-a", path, base + path], { cancelSignal: signal });
    else symlinkSync(from, to);
  }
  return shared;
}

/** Keeps the file's times, so that a build tool sees only the restored files as new. `prefix` redirects a link. */
async function copyOne(from: Buffer, to: Buffer, prefix: (target: string) => string): Promise<void> {
  try {
    const found = await lstat(from);
    if (found.isSymbolicLink()) {
      const target = await readlink(from);
      return symlinkSync(prefix(target) + target, to);
    }
    await copyFile(from, to, constants.COPYFILE_FICLONE);
    await utimes(to, found.atimeMs / 1000, found.mtimeMs / 1000);
  } catch (error) {
    // The gate could not have read it either.
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "EACCES") throw error;
  }
}

/** A project may rely on what is above it or beside it, such as a workspace's packages. */
function linkNeighbours(roots: string[], base: string): void {
  const above = new Set<string>();
  for (const root of roots) for (let path = root; path !== "/"; path = dirname(path)) above.add(dirname(path));
  for (const folder of above) {
    for (const name of namesIfReadable(folder)) {
      const path = join(folder, name);
      if (!above.has(path) && !roots.includes(path)) symlinkSync(path, base + path);
    }
  }
}
