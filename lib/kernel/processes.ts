// A kernel is a detached process with a private folder. It belongs to no chat and no worker, so it outlives both.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { closeSync, existsSync, mkdtempSync, openSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, OutlastError, oneLine } from "#engine";
import type { Environment } from "../system/handover.js";
import { type Home, privateFolder, readJson, readText, writePrivate } from "../system/home.js";
import { packagePath } from "../system/installation.js";
import { isLocked, signalProcess } from "../system/lock.js";
import type { Connection } from "./channels.js";

const LAUNCHER = packagePath("python/kernel.py");
const NO_IPYKERNEL = 3;
const POLL_MS = 25;
const START_TIMEOUT_MS = 60_000;
const GRACE_MS = 2000;
const IDLE_SECONDS = 24 * 60 * 60;
const PORTS = { shell_port: 1, iopub_port: 2, stdin_port: 3, control_port: 4, hb_port: 5 };

export interface KernelInfo {
  name: string;
  pid: number;
  /** The interpreter's path. */
  python: string;
  version: string;
  cwd: string;
  started_at: number;
  /** For `jupyter console --existing`. */
  connection_file: string;
}

export function isKernelAlive({ connection_file }: Pick<KernelInfo, "connection_file">): boolean {
  const lock = join(dirname(connection_file), "lock");
  try {
    return existsSync(lock) && isLocked(lock);
  } catch (error) {
    // Another process may be clearing a dead kernel's folder.
    if (existsSync(lock)) throw error;
    return false;
  }
}

export function findKernel(home: Home, name: string): KernelInfo | undefined {
  if (!/^[\w-]{1,64}$/.test(name)) return undefined;
  const folder = join(home.state, "kernels", name);
  const facts = readJson<KernelInfo>(join(folder, "kernel.json"));
  const kernel = facts && { ...facts, name, connection_file: join(folder, "connection.json") };
  return kernel && isKernelAlive(kernel) ? kernel : undefined;
}

/** Oldest first. What dead ones left is removed. */
export function listKernels(home: Home): KernelInfo[] {
  const all = privateFolder(home.state, "kernels");
  const live = readdirSync(all).flatMap((name) => {
    const changed = statSync(join(all, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const isStarting = !existsSync(join(all, name, "kernel.json")) && Date.now() - changed < START_TIMEOUT_MS;
    const kernel = findKernel(home, name);
    if (!kernel && !isStarting) remove(join(all, name));
    return kernel ?? [];
  });
  return live.sort((a, b) => a.started_at - b.started_at);
}

export async function startKernel(home: Home, cwd: string, { settings, shell }: Environment): Promise<KernelInfo> {
  // Names are never reused, so a run that outlives its kernel cannot connect to another.
  const name = `${basename(cwd).replace(/\W+/g, "").slice(0, 16) || "python"}-${randomBytes(3).toString("hex")}`;
  const folder = privateFolder(home.state, "kernels", name);
  // Any local user could listen on a port. The sockets are not in `folder`, since their paths must be short.
  const ip = join(mkdtempSync(join(tmpdir(), "outlast-kernel-")), "socket");
  const key = randomBytes(32).toString("hex");
  const connection = { transport: "ipc", ip, key, signature_scheme: "hmac-sha256", ...PORTS };
  writePrivate(join(folder, "connection.json"), JSON.stringify(connection));

  const python = settings.OUTLAST_PYTHON ?? "python3";
  const idle = Number(settings.OUTLAST_KERNEL_IDLE_SECONDS) || IDLE_SECONDS;
  const log = openSync(join(folder, "log"), "a", 0o600);
  // ipykernel ends with the process that this variable names.
  const env = { ...shell, JPY_PARENT_PID: undefined };
  const child = spawn(python, [LAUNCHER, folder, String(idle)], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", log, log],
  });
  closeSync(log);
  child.unref();

  let failure: string | undefined;
  child.on("error", (error) => {
    failure = `Python mode needs Python 3.9 or newer, and ${python} cannot be run (${codeOf(error)}). Install it, as with \`apt install python3-ipykernel\` or \`brew install python\`, or set OUTLAST_PYTHON.`;
  });
  child.on("exit", (code) => {
    const said = readText(join(folder, "log"))?.trim().split("\n").at(-1) ?? "";
    failure =
      code === NO_IPYKERNEL
        ? `Python mode needs ipykernel. Install it with \`${said} -m pip install ipykernel\`, or set OUTLAST_PYTHON to a Python that has it.`
        : `The kernel did not start: ${oneLine(said, 300) || `${python} exited with ${code}`}`;
  });
  for (const deadline = Date.now() + START_TIMEOUT_MS; !failure && Date.now() < deadline; await sleep(POLL_MS)) {
    const kernel = findKernel(home, name);
    if (kernel) return kernel;
  }
  if (!failure) child.kill("SIGKILL");
  remove(folder);
  throw new OutlastError(failure ?? `The kernel did not start in ${START_TIMEOUT_MS / 1000} s.`);
}

/** Signals the kernel and the programs that it started. */
export function signalKernel(kernel: KernelInfo, signal: NodeJS.Signals): void {
  if (isKernelAlive(kernel)) signalProcess(-kernel.pid, signal);
}

/** Gives a kernel that was asked to shut down time to flush its files, and then kills it. */
export async function reap(kernel: KernelInfo): Promise<void> {
  const ended = async (): Promise<void> => {
    for (const deadline = Date.now() + GRACE_MS; isKernelAlive(kernel) && Date.now() < deadline; ) await sleep(POLL_MS);
  };
  await ended();
  signalKernel(kernel, "SIGKILL");
  await ended();
  remove(dirname(kernel.connection_file));
}

function remove(folder: string): void {
  const connection = readJson<Connection>(join(folder, "connection.json"));
  const sockets = connection && dirname(connection.ip);
  if (sockets && basename(sockets).startsWith("outlast-kernel-")) rmSync(sockets, { recursive: true, force: true });
  rmSync(folder, { recursive: true, force: true });
}
