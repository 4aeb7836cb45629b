// How clients and workers share the process that serves a `llama/` model, which is `worker/llama/main.ts`.
import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, statSync, utimesSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { llamaContext, OutlastError, type Variables } from "#engine";
import { fileNameOf, type Home, namesInFolder, privateFolder, readJson, writePrivate } from "./home.js";
import { programPath } from "./installation.js";
import { isLocked, isPidAlive, type Release, signalProcess, trySharedLock } from "./lock.js";
import { backgroundVariables } from "./programs.js";

const POLL_MS = 50;
const STOP_TIMEOUT_MS = 15_000;
const IDLE_SECONDS = 300;
const MAX_LAUNCHES = 3;
const INHERITED = /^(HF_(TOKEN|ENDPOINT)|(LLAMA_ARG|GGML|OMP|CUDA|HIP)_\w+|LD_LIBRARY_PATH)$/i;

export interface ModelServerOptions {
  id: string;
  context: number;
  idleMs: number;
}

export interface ModelAddress {
  url: string;
  key: string;
}

export type ModelProgress =
  | { phase: "starting" | "installing" | "converting" | "loading" }
  | { phase: "downloading"; done: number; total: number };

export type ModelState =
  ModelProgress | ({ phase: "ready"; context: number } & ModelAddress) | { phase: "failed"; cause: string };
type ModelRecord = ModelState & { pid: number };

export class ModelServerFiles {
  readonly weights: string;
  /** Held by the one process that fetches and serves the model. */
  readonly lock: string;
  /** Shared by all who wait for the model or are asking it. Its time is that of the last use. */
  readonly usersLock: string;
  readonly record: string;
  readonly log: string;

  constructor(home: Home, id: string) {
    const folder = privateFolder(home.state, "models", fileNameOf(id));
    this.weights = weightsFolder(home, id);
    this.lock = join(folder, "server.lock");
    this.usersLock = join(folder, "users.lock");
    this.record = join(folder, "server.json");
    this.log = join(folder, "server.log");
  }

  read(): ModelRecord | undefined {
    return readJson<ModelRecord>(this.record);
  }

  /** The record of a process that is up. */
  live(): Exclude<ModelRecord, { phase: "failed" }> | undefined {
    const record = isLocked(this.lock) ? this.read() : undefined;
    return record && record.phase !== "failed" && isPidAlive(record.pid) ? record : undefined;
  }

  write(state: ModelState): void {
    writePrivate(this.record, JSON.stringify({ ...state, pid: process.pid }));
  }

  lastUse(): number | undefined {
    return statSync(this.usersLock, { throwIfNoEntry: false })?.mtimeMs;
  }
}

function weightsFolder(home: Home, id: string): string {
  return join(home.cache, "models", id.replace(/[/:]/g, "--"));
}

export function isDownloaded(home: Home, id: string): boolean {
  return existsSync(weightsFolder(home, id));
}

export interface ModelUse {
  home: Home;
  variables: Variables;
  /** Called at each look, while the model is not ready. */
  onProgress?(progress: ModelProgress): void;
  signal?: AbortSignal;
}

/** Fetches and starts the model if need be, and keeps it up until `work` is done. Throws why it cannot be served. */
export async function withModelServer<T>(
  id: string,
  use: ModelUse,
  work: (at: ModelAddress) => Promise<T>,
): Promise<T> {
  const files = new ModelServerFiles(use.home, id);
  let release: Release | undefined = trySharedLock(files.usersLock);
  for (; !release; release = trySharedLock(files.usersLock)) await sleep(POLL_MS, undefined, { signal: use.signal });
  try {
    return await work(await addressOf(id, files, use));
  } finally {
    release();
    if (existsSync(files.usersLock)) utimesSync(files.usersLock, new Date(), new Date());
  }
}

async function addressOf(id: string, files: ModelServerFiles, use: ModelUse): Promise<ModelAddress> {
  const [before, context] = [files.read(), llamaContext(use.variables)];
  let launched: number | undefined;
  for (let launches = 0; ; await sleep(POLL_MS, undefined, { signal: use.signal })) {
    const live = files.live();
    if (live?.phase === "ready") {
      if (live.context >= context) return { url: live.url, key: live.key };
      // Its other users ask again, and the larger window serves them too.
      signalProcess(live.pid, "SIGTERM");
    } else if (live) use.onProgress?.(live);
    if (isLocked(files.lock) || (launched && isPidAlive(launched))) continue;
    const last = files.read();
    // What failed before we came may work now.
    if (last?.phase === "failed" && (before?.phase !== "failed" || before.pid !== last.pid))
      throw new OutlastError(last.cause);
    if (launches++ === MAX_LAUNCHES)
      throw new OutlastError(`The server of ${id} keeps ending. Its log is ${files.log}.`);
    launched = launch(id, context, files, use);
  }
}

function launch(
  id: string,
  context: number,
  files: ModelServerFiles,
  { home, variables }: ModelUse,
): number | undefined {
  const idleMs = (Number(variables.OUTLAST_LLAMA_IDLE_SECONDS) || IDLE_SECONDS) * 1000;
  const options: ModelServerOptions = { id, context, idleMs };
  const { OUTLAST_LLAMA_BIN: named } = variables;
  const log = openSync(files.log, "w", 0o600);
  const child = spawn(process.execPath, [programPath("modelServer"), JSON.stringify({ home, ...options })], {
    cwd: home.state,
    env: {
      ...backgroundVariables(INHERITED, variables),
      OUTLAST_LLAMA_BIN: named?.includes("/") ? resolve(named) : named,
    },
    detached: true,
    stdio: ["ignore", log, log],
  });
  closeSync(log);
  child.on("error", () => undefined).unref();
  return child.pid;
}

export interface ModelServerStatus {
  model: string;
  pid: number;
  phase: ModelState["phase"];
}

export function modelServers(home: Home): ModelServerStatus[] {
  return namesInFolder(join(home.state, "models")).flatMap((name) => {
    const id = decodeURIComponent(name);
    const record = new ModelServerFiles(home, id).live();
    return record ? [{ model: `llama/${id}`, pid: record.pid, phase: record.phase }] : [];
  });
}

export async function stopModelServers(home: Home): Promise<void> {
  const pids = modelServers(home).map(({ pid }) => pid);
  for (const pid of pids) signalProcess(pid, "SIGTERM");
  const isUp = (): boolean => modelServers(home).some(({ pid }) => pids.includes(pid));
  for (let left = STOP_TIMEOUT_MS; left > 0 && isUp(); left -= POLL_MS) await sleep(POLL_MS);
}
