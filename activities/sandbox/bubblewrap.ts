// The sandbox on Linux. A run has one network, and each command has its own mounts and processes inside it.

import { type ChildProcess, spawn } from "node:child_process";
import { lstatSync, openSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Readable } from "node:stream";
import { OutlastError, oneLine } from "#engine";
import { onPath } from "../../lib/system/programs.js";
import type { Confinement, RunnerJob } from "./job.js";
import { bubblewrapMounts, type MountLayer } from "./layers.js";
import { foreignSockets, networkIdOf } from "./sockets.js";

/** Where commands find the proxy, for both HTTP and SOCKS. */
export const RELAY_PORT = 3128;

const ISOLATION = ["--new-session", "--die-with-parent", "--unshare-user", "--unshare-pid", "--cap-drop", "ALL"];

/** A network namespace with only a loopback, and on that a relay to the proxy, which no command can see or signal. */
export class Network {
  /** As `networkIdOf` gives it. */
  id: number | undefined;
  private namespaces: string[] = [];
  private relay: { process: ChildProcess; socket: string } | undefined;

  /** The words that run a program in it. */
  enter(PATH: string): string[] {
    return [program("nsenter", PATH), ...this.namespaces, "--preserve-credentials", "--"];
  }

  async open(PATH: string, socket: string): Promise<void> {
    if (this.namespaces.length === 0) await this.create(PATH);
    if (this.relay?.socket === socket) return;
    this.relay?.process.kill("SIGKILL");
    const ends = [`TCP-LISTEN:${RELAY_PORT},bind=127.0.0.1,fork,reuseaddr,backlog=512`, `UNIX-CONNECT:${socket}`];
    // After one side has finished sending, socat would give the other only half a second.
    const [file = "", ...args] = [...this.enter(PATH), program("socat", PATH), "-d", "-d", "-t", "60", ...ends];
    const relay = spawn(file, args, { env: { PATH }, stdio: ["ignore", "ignore", "pipe"] });
    await printed(relay, relay.stderr, /listening on/);
    this.relay = { process: relay, socket };
    relay.on("exit", () => {
      if (this.relay?.process === relay) this.relay = undefined;
    });
  }

  /** This process holds the namespaces open. Unlike a pid, its descriptors cannot come to mean another's. */
  private async create(PATH: string): Promise<void> {
    const args = ["--unshare-user", "--unshare-net", "--dev-bind", "/", "/", "/bin/sh", "-c", "echo $$ >&2; read _"];
    const first = spawn(program("bwrap", PATH), args, { env: {}, stdio: ["pipe", "ignore", "pipe"] });
    try {
      const pid = Number(await printed(first, first.stderr, /^\d+\n/m));
      const held = (name: string): string => `/proc/${process.pid}/fd/${openSync(`/proc/${pid}/ns/${name}`, "r")}`;
      this.id = networkIdOf(String(pid));
      this.namespaces = [`--user=${held("user")}`, `--net=${held("net")}`];
    } finally {
      first.stdin.destroy();
    }
  }
}

/** The words that run a job confined. Without a `network` it has an empty one of its own. */
export function bubblewrap(job: RunnerJob, confinement: Confinement, PATH: string, network?: Network): string[] {
  const hidden = [...confinement.hidden, ...foreignSockets(network?.id, confinement.sockets ?? [])];
  const { args, layers } = bubblewrapMounts({ ...confinement, hidden });
  if (confinement.temp) clearMountPoints(confinement.temp.folder, layers);
  return [
    ...(network?.enter(PATH) ?? []),
    ...[program("bwrap", PATH), ...ISOLATION, ...(network ? [] : ["--unshare-net"])],
    ...[...args, "--dev", "/dev", "--proc", "/proc", "--chdir", job.cwd, "--", ...job.argv],
  ];
}

/** Bubblewrap makes its mount points in the run's /tmp, where a command may have left a link of the same name. */
function clearMountPoints(temp: string, layers: MountLayer[]): void {
  for (const { path, source } of layers.filter(({ path }) => dirname(path) === "/tmp")) {
    const point = join(temp, basename(path));
    const left = lstatSync(point, { throwIfNoEntry: false });
    const isFile = statSync(source, { throwIfNoEntry: false })?.isFile();
    if (left && !(isFile ? left.isFile() : left.isDirectory())) rmSync(point, { recursive: true, force: true });
  }
}

function program(name: string, PATH: string): string {
  const path = onPath(name, { PATH });
  if (!path) throw new OutlastError(`${name} is not on PATH`);
  return path;
}

/** Waits until the child prints `pattern`, and drops what follows. */
function printed(child: ChildProcess, stream: Readable, pattern: RegExp): Promise<string> {
  return new Promise((resolve, reject) => {
    let text = "";
    const read = (chunk: Buffer): void => {
      text += chunk;
      const [found] = pattern.exec(text) ?? [];
      if (!found) return;
      stream.off("data", read).resume();
      resolve(found);
    };
    stream.on("data", read);
    child.on("error", reject);
    child.on("close", () => reject(new OutlastError(`The sandbox's network did not start: ${oneLine(text, 300)}`)));
  });
}
