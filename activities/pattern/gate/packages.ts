// Checkpoints leave out installed packages, so a patch to one is found by its time and the package manager's own record.

import { createHash } from "node:crypto";
import { existsSync, type Stats } from "node:fs";
import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import { setImmediate } from "node:timers/promises";
import { childrenOf, foldersOf, look } from "../../../lib/system/checkpoints/names.js";
import { pathOf } from "../../../lib/system/git.js";
import { projectEntries } from "../../../lib/system/project-files.js";
import { readSmallFile } from "../../../lib/system/user-file.js";

/** Tools keep their caches in `node_modules` under names with a dot. The exceptions hold programs and packages. */
const CACHE = /(^|\/)(__pycache__|node_modules\/\.(?!(bin|pnpm|bun|store)$)[^/]*|\.cache|\.pnpm\/[^/]*\.yaml)$|\.pyc$/;
const PYTHON_PACKAGES = /^(?!(.*\/)?node_modules\/.*site-packages\/)(.*?\/)?site-packages\//;
/** What virtualenv and setuptools write with no record. */
const UNRECORDED = /\/(_virtualenv\.(py|pth)|easy-install\.pth|[^/]+\.(virtualenv|egg-link|egg-info(\/.*)?))$/;
const NODE_PACKAGE = /^(.*\/)?node_modules\/(@[^/]+\/)?[^./@][^/]*\//;
/** What npm and pnpm write as an install ends, and what Yarn does. */
const NODE_RECORDS = [".package-lock.json", ".modules.yaml"];
const YARN_RECORDS = [".yarn-integrity", ".yarn-state.yml"];
/** Even an install that has nothing to do makes pnpm write these again, with no new record. */
const PNPM_SHIM = /^#!\/bin\/sh\nbasedir=/;

/** When the call began that an agent was making at this time. Undefined if no agent was at work. */
export type CallStart = (time: number) => number | undefined;

interface Written {
  name: string;
  time: number;
  /** Of the call that wrote it. */
  start: number;
}

/** The files of installed packages that an agent wrote, other than through a package manager. */
export async function patchedPackages(
  root: string,
  hides: (path: string) => boolean,
  callStart: CallStart,
): Promise<string[]> {
  const patched: string[] = [];
  for (const { name: folder, kind } of (await projectEntries(root, hides)) ?? []) {
    if (kind !== "installed") continue;
    const { written, records } = await search(root, folder, callStart);
    if (written.length === 0) continue;
    const listed = await pythonRecords(root, records);
    const byConda = timeOf(root, `${folder}/conda-meta/history`);
    for (const [index, file] of written.entries()) {
      if (index % 200 === 199) await setImmediate();
      const { name, time } = file;
      const isPython = listed.has(name) || PYTHON_PACKAGES.test(name);
      const isInstalled = isPython
        ? UNRECORDED.test(name) || (await listed.get(name)?.(file))
        : !/(^|\/)node_modules\//.test(name) || isNodeInstall(root, file);
      if (!isInstalled && time > byConda) patched.push(name);
    }
  }
  return patched.sort();
}

async function search(
  root: string,
  top: string,
  callStart: CallStart,
): Promise<{ written: Written[]; records: string[] }> {
  const written: Written[] = [];
  const records: string[] = [];
  const folders = [top];
  for (const [index, folder] of folders.entries()) {
    // The worker's heartbeats share this thread.
    if (index % 50 === 49) await setImmediate();
    for (const child of childrenOf(root, folder)) {
      const name = `${folder}/${child.name}`;
      if (CACHE.test(name)) continue;
      if (child.isDirectory()) {
        folders.push(name);
        continue;
      }
      if (/site-packages\/[^/]+\.(dist-info\/RECORD|egg-info\/installed-files\.txt)$/.test(name)) records.push(name);
      const found = look(pathOf(root, name));
      if (typeof found === "string") continue;
      const [write] = writeTimes(found).flatMap((time) => {
        const start = callStart(time);
        return start === undefined ? [] : { name, time, start };
      });
      if (write) written.push(write);
    }
  }
  return { written, records };
}

/** No program can set ctime back, but it also moves when a package manager links a file or makes it executable. */
function writeTimes({ mtimeMs, ctimeMs, nlink, mode }: Stats): number[] {
  return nlink > 1 || mode & 0o100 ? [mtimeMs] : [ctimeMs, mtimeMs];
}

function timeOf(root: string, name: string, kind: "mtimeMs" | "birthtimeMs" = "mtimeMs"): number {
  const found = look(pathOf(root, name));
  return typeof found === "string" ? 0 : found[kind] || found.ctimeMs;
}

/** Whether the call that wrote the file also made its package, in an install that ended after that write. */
function isNodeInstall(root: string, { name, time, start }: Written): boolean {
  // In a workspace, the record is at the top.
  const projects = ["", ...foldersOf(name.slice(0, name.search(/(?<=^|\/)node_modules\//) + 1))];
  const newest = (records: string[]): number =>
    Math.max(...projects.flatMap((top) => records.map((record) => timeOf(root, `${top}node_modules/${record}`))));
  const [byYarn, byOthers] = [newest(YARN_RECORDS), newest(NODE_RECORDS)];
  const [folder] = NODE_PACKAGE.exec(name) ?? [];
  // Only Yarn upgrades a package in its old folder.
  if (folder && byYarn < start && timeOf(root, folder, "birthtimeMs") < start) return false;
  const ended = Math.max(byYarn, byOthers);
  if (time <= ended || (!folder && PNPM_SHIM.test(readSmallFile(pathOf(root, name)) ?? ""))) return true;
  // Bun leaves no record, and a project's own script runs after it is written.
  return projects.some(
    (top) =>
      ["bun.lock", "bun.lockb"].some((lock) => existsSync(pathOf(root, top + lock))) ||
      (ended >= start && /"postinstall"\s*:/.test(readSmallFile(pathOf(root, `${top}package.json`)) ?? "")),
  );
}

/** For each file that an installer lists, a test of whether it is still as installed. */
async function pythonRecords(
  root: string,
  records: string[],
): Promise<Map<string, (file: Written) => Promise<boolean>>> {
  const read = (name: string): Promise<Buffer> => readFile(pathOf(root, name)).catch(() => Buffer.alloc(0));
  const listed = new Map<string, (file: Written) => Promise<boolean>>();
  for (const record of records) {
    const base = posix.join(record, record.endsWith("RECORD") ? "../.." : "..");
    for (const row of (await read(record)).toString("latin1").split(/\r?\n/)) {
      const [, path = row, hash] = /^"?(.*?)"?,(?:sha256=([\w-]+)=*|[^,]*),\d*$/.exec(row) ?? [];
      const name = posix.isAbsolute(path) ? posix.relative(root, path) : posix.join(base, path);
      // Two packages may list one file.
      const other = listed.get(name);
      listed.set(name, async (file) => {
        if (await other?.(file)) return true;
        if (!hash) return name === record || file.time <= timeOf(root, record);
        const sum = createHash("sha256").update(await read(name));
        return sum.digest("base64url") === hash;
      });
    }
  }
  return listed;
}
