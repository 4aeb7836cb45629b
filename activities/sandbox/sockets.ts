// A Unix socket with a path can be reached from any network, even on a read-only mount. So the sandbox covers each one
// that was bound outside the run's network, which it learns from the kernel's tables just before a command starts.

import { lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";

/** Every network has a table of its own, with an inode of its own. Unlike `ns/net`, any user may look at it. */
export function networkIdOf(pid: string): number | undefined {
  return unlessGone(() => statSync(`/proc/${pid}/net/unix`, { throwIfNoEntry: false })?.ino);
}

/** The real paths of the sockets that are bound outside the network `own`. `inRoots` are the socket files in the roots. */
export function foreignSockets(own: number | undefined, inRoots: readonly string[]): string[] {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const names = [...boundNames(["self", ...pids], own)];
  // A table has the name that a socket was bound by. That may be relative, or a container's, or since have been changed.
  const elsewhere = names.filter((name) => !isAbsolute(name) || !isSocket(name));
  const relative = elsewhere.filter((name) => !isAbsolute(name));
  const cwds =
    relative.length > 0 ? pids.flatMap((pid) => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`)) ?? []) : [];
  const candidates = [
    ...names.filter(isAbsolute),
    ...[...new Set(cwds)].flatMap((cwd) => relative.map((name) => join(cwd, name))),
    ...[...new Set(elsewhere.filter(isAbsolute).map(dirname))].flatMap(socketsIn),
    ...inRoots.filter((path) => elsewhere.some((name) => basename(name) === basename(path))),
    ...boundMounts(),
  ];
  const real = candidates.filter(isSocket).flatMap((path) => unlessGone(() => realpathSync.native(path)) ?? []);
  return [...new Set(real)].filter((path) => canEnter(dirname(path)));
}

function boundNames(pids: string[], own: number | undefined): Set<string> {
  const names = new Set<string>();
  const read = new Set([own]);
  for (const pid of pids) {
    const id = networkIdOf(pid);
    if (id === undefined || read.has(id)) continue;
    const readTable = (): string => readFileSync(`/proc/${pid}/net/unix`, "utf8");
    // Without the machine's own table, nothing would be covered.
    const table = pid === "self" ? readTable() : unlessGone(readTable);
    if (table === undefined) continue;
    read.add(id);
    // A name that begins with @ has no file, and belongs to its network.
    for (const [, name] of table.matchAll(/^\w+: (?:\w+ +){6}([^@\n].*)$/gm)) names.add(String(name));
  }
  return names;
}

/** In a container, a socket of the host's is in no table that can be read, but is a mount of a part of a file system. */
function boundMounts(): string[] {
  const mounts = [...readFileSync("/proc/self/mountinfo", "utf8").matchAll(/^(?:\S+ ){3}\/\S+ (\S+)/gm)];
  const unescaped = (path = ""): string =>
    path.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
  return mounts.map(([, path]) => unescaped(path));
}

function socketsIn(folder: string): string[] {
  // The machine's /tmp is closed, and every other run's sockets are named as if they were in it.
  const entries = folder === "/tmp" ? [] : (unlessGone(() => readdirSync(folder, { withFileTypes: true })) ?? []);
  return entries.filter((entry) => entry.isSocket()).map(({ name }) => join(folder, name));
}

function isSocket(path: string): boolean {
  return unlessGone(() => lstatSync(path, { throwIfNoEntry: false })?.isSocket()) === true;
}

/** Root can look into another user's folder, but in the sandbox it has no such right, and bubblewrap would fail there. */
function canEnter(folder: string): boolean {
  if (process.getuid?.() !== 0 || folder === "/") return true;
  const found = unlessGone(() => statSync(folder));
  if (!found) return false;
  const isOpen = found.uid === 0 || found.mode & (process.getgroups?.().includes(found.gid) ? 0o010 : 0o001);
  return Boolean(isOpen) && canEnter(dirname(folder));
}

/** Processes and files come and go meanwhile, and what is closed to this user is closed to a command. */
function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
