// What a run's confined commands start from on Linux: a network with only a loopback, and a copy of the machine's mounts.

import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { openSync } from "node:fs";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { OutlastError, oneLine } from "#engine";
import { onPath } from "../../lib/system/programs.js";
import { networkIdOf } from "./sockets.js";

/** Where commands find the proxy, for both HTTP and SOCKS. */
export const RELAY_PORT = 3128;

export class Namespaces {
  /** It leads from the network to the proxy, and no command can see or signal it. */
  private relay: { process: ChildProcess; socket: string } | undefined;

  private constructor(
    /** The words that run a program in them, as their root. */
    readonly enter: readonly string[],
    /** As `networkIdOf` gives it. */
    readonly network: number | undefined,
    /** The path at which this process sees their mounts. */
    readonly root: string,
    /** A file to mount over another. It has the flags that bubblewrap wants, which therefore never remounts it. */
    readonly cover: string,
  ) {}

  /** This process holds them open. Unlike a pid, its descriptors cannot come to mean another's. `folder` is private. */
  static async create(PATH: string, folder: string): Promise<Namespaces> {
    const cover = join(folder, "cover");
    const args = [
      // Only a namespace's root keeps the right to mount when it starts a program.
      ...["--unshare-user", "--uid", "0", "--gid", "0", "--unshare-net"],
      ...["--dev-bind", "/", "/", "--ro-bind", "/dev/null", cover, "/bin/sh", "-c", "echo $$ >&2; read _"],
    ];
    const nsenter = program("nsenter", PATH);
    const first = spawn(program("bwrap", PATH), args, { env: {}, stdio: ["pipe", "ignore", "pipe"] });
    try {
      const pid = (await printed(first, first.stderr, /^\d+\n/m)).trim();
      const held = (name: string): string => `/proc/${process.pid}/fd/${openSync(`/proc/${pid}/${name}`, "r")}`;
      const flags = [`--user=${held("ns/user")}`, `--net=${held("ns/net")}`, `--mount=${held("ns/mnt")}`];
      const made = new Namespaces(
        [nsenter, ...flags, "--preserve-credentials", "--"],
        networkIdOf(pid),
        held("root"),
        cover,
      );
      // A later mount here then appears in the commands that are running too, and still not on the machine.
      const failure = made.run(systemProgram("mount", PATH), "-n", "--make-rshared", "/");
      if (failure) throw new OutlastError(`The sandbox did not start: ${failure}`);
      return made;
    } finally {
      first.stdin.destroy();
    }
  }

  /** Gives the reason if the program fails. */
  run(...argv: string[]): string | undefined {
    const [file = "", ...args] = [...this.enter, ...argv];
    const { status, error, stderr } = spawnSync(file, args, { env: {}, encoding: "utf8" });
    return status === 0 ? undefined : oneLine(error?.message || stderr || `status ${status}`, 300);
  }

  async relayTo(socket: string, PATH: string): Promise<void> {
    if (this.relay?.socket === socket) return;
    this.relay?.process.kill("SIGKILL");
    const ends = [`TCP-LISTEN:${RELAY_PORT},bind=127.0.0.1,fork,reuseaddr,backlog=512`, `UNIX-CONNECT:${socket}`];
    // After one side has finished sending, socat would give the other only half a second.
    const [file = "", ...args] = [...this.enter, program("socat", PATH), "-d", "-d", "-t", "60", ...ends];
    const relay = spawn(file, args, { env: { PATH }, stdio: ["ignore", "ignore", "pipe"] });
    await printed(relay, relay.stderr, /listening on/);
    this.relay = { process: relay, socket };
    relay.on("exit", () => {
      if (this.relay?.process === relay) this.relay = undefined;
    });
  }
}

export function program(name: string, PATH: string): string {
  const path = onPath(name, { PATH });
  if (!path) throw new OutlastError(`${name} is not on PATH`);
  return path;
}

/** One that every Linux has, where every command can see it. */
export function systemProgram(name: string, PATH: string): string {
  return program(name, `/usr/bin:/bin:${PATH}`);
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
