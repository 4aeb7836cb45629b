// A Unix socket with a path can be reached from any network, even on a read-only mount. So the sandbox covers each one
// that was bound outside the run's network, which it learns from the kernel's tables.
// A socket is missed if it is not where the tables say: it was bound in a container, or by a relative name from a
// folder that its server has left, or it was moved. It is still found if it is mounted singly, or lies in a searched
// folder of a root when a command starts. One in a network whose processes are out of sight is found only if it is
// mounted singly.

import {
  constants,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { canAccess } from "../../lib/system/programs.js";

/** Every network has a table of its own, with an inode of its own. Unlike `ns/net`, any user may look at it. */
export function networkIdOf(pid: string): number | undefined {
  return unlessGone(() => statSync(`/proc/${pid}/net/unix`, { throwIfNoEntry: false })?.ino);
}

/** Real paths. */
interface Foreign {
  sockets: string[];
  /** The user's own folders whose mode hides such a socket. A command could have set that mode, to undo it later. */
  locked: string[];
}

/** The sockets that are bound outside the network `own`. `inRoots` are the socket files in the roots. */
export function foreignSockets(own: number | undefined, inRoots: readonly string[]): Foreign {
  const networks = networksExcept(own);
  const pids = [...networks.values()].flat();
  const names = [...boundNames(networks)];
  // A table has the name that a socket was bound by. That may be relative, or a container's, or since have been changed.
  const elsewhere = names.filter((name) => !isAbsolute(name) || !socketAt(name));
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
  const real = candidates.filter(socketAt).flatMap((path) => unlessGone(() => realpathSync.native(path)) ?? []);
  return {
    sockets: [...new Set(real)].filter((path) => canEnter(dirname(path))),
    locked: [...new Set(elsewhere.filter(isAbsolute).map(dirname))].flatMap(lockedFolder),
  };
}

/** The processes of each network. */
function networksExcept(own: number | undefined): Map<number, string[]> {
  const networks = new Map<number, string[]>();
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const id = networkIdOf(pid);
    if (id === undefined || id === own) continue;
    if (!networks.get(id)?.push(pid)) networks.set(id, [pid]);
  }
  return networks;
}

function boundNames(networks: Map<number, string[]>): Set<string> {
  const tableOf = (pid: string): string => readFileSync(`/proc/${pid}/net/unix`, "utf8");
  // Without the machine's own table, nothing would be covered.
  const tables = [tableOf("self")];
  const machine = networkIdOf("self");
  for (const [id, pids] of networks)
    if (id !== machine) pids.some((pid) => unlessGone(() => tables.push(tableOf(pid))));
  // A name that begins with @ has no file, and belongs to its network.
  return new Set([...tables.join("").matchAll(/^\w+: (?:\w+ +){6}([^@\n].*)$/gm)].map(([, name]) => String(name)));
}

/** The folder on the way to `path` that this user owns and cannot enter, if there is one. */
function lockedFolder(path: string): string[] {
  const found = unlessGone(() => statSync(path, { throwIfNoEntry: false }));
  if (!found) return lockedFolder(dirname(path));
  const isLocked = found.isDirectory() && found.uid === process.getuid?.() && !canAccess(path, constants.X_OK);
  return (isLocked && unlessGone(() => [realpathSync.native(path)])) || [];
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

export function socketAt(path: string): Stats | undefined {
  const found = unlessGone(() => lstatSync(path, { throwIfNoEntry: false }));
  return found?.isSocket() ? found : undefined;
}

/** Root can look into another user's folder, but in the sandbox it has no such right, and no cover could be mounted there. */
function canEnter(folder: string): boolean {
  if (process.getuid?.() !== 0 || folder === "/") return true;
  const found = unlessGone(() => statSync(folder));
  if (!found) return false;
  const isOpen = found.uid === 0 || found.mode & (process.getgroups?.().includes(found.gid) ? 0o010 : 0o001);
  return Boolean(isOpen) && canEnter(dirname(folder));
}

/** Processes and files come and go meanwhile, and what is closed to this user is closed to a command. */
export function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
