// The process that fetches one model and serves it until nobody has used it for a while. It is detached, so a killed
// worker costs neither the download nor the loaded model.
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "#engine";
import type { Home } from "../../lib/system/home.js";
import { tryLock } from "../../lib/system/lock.js";
import {
  type ModelProgress,
  ModelServerFiles,
  type ModelServerOptions,
  type ModelState,
} from "../../lib/system/model-server.js";
import { findProgram, installProgram } from "../install-program.js";
import { LLAMA } from "./program.js";
import { requireMemory } from "./room.js";
import { startServer } from "./server.js";
import { cachedWeights, fetchWeights } from "./weights.js";

const POLL_MS = 250;
/** Long enough for a killed worker's successor to ask again, and short enough that Ctrl+C ends a download. */
const ABANDONED_MS = 3000;

const { home, id, context, idleMs } = JSON.parse(process.argv[2] ?? "") as ModelServerOptions & { home: Home };
const files = new ModelServerFiles(home, id);
const stopping = new AbortController();
const { signal } = stopping;
let isReady = false;

/** Keeps the users' lock once it has it, so that nobody is handed a server that is about to end. */
async function stopWhenUnused(): Promise<void> {
  for (let unusedMs = 0, lastUse = files.lastUse(); !signal.aborted; await sleep(POLL_MS)) {
    const release = tryLock(files.usersLock);
    unusedMs = release && lastUse === files.lastUse() ? unusedMs + POLL_MS : 0;
    lastUse = files.lastUse();
    if (unusedMs >= (isReady ? idleMs : ABANDONED_MS)) {
      locks.push(release);
      return stopping.abort();
    }
    release?.();
  }
}

/** Bytes arrive many times in one poll, so their count is written by a timer. */
let unwritten: ModelProgress | undefined;
setInterval(() => {
  if (unwritten) files.write(unwritten);
  unwritten = undefined;
}, POLL_MS);

function report(state: ModelState): void {
  unwritten = state.phase === "downloading" ? state : undefined;
  if (!unwritten) files.write(state);
}

async function program(): Promise<string> {
  const found = findProgram(LLAMA, home, process.env);
  if (found) return found;
  report({ phase: "installing" });
  return installProgram(LLAMA, home, signal);
}

async function serve(): Promise<void> {
  report({ phase: "starting" });
  if (!cachedWeights(files.weights))
    await fetchWeights({ id, folder: files.weights, context, program, onProgress: report, signal });
  const { path = "", bytes = 0 } = cachedWeights(files.weights) ?? {};
  requireMemory(id, bytes, context);
  const found = await program();
  report({ phase: "loading" });
  const { ended, ...address } = await startServer(found, path, context, signal);
  report({ phase: "ready", context, ...address });
  isReady = true;
  signal.throwIfAborted();
  await Promise.race([ended, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
}

// A lock lasts only while something refers to it.
const locks = [tryLock(files.lock, POLL_MS)];
if (!locks[0]) process.exit();
process.on("SIGTERM", () => stopping.abort());
void stopWhenUnused();
await serve().catch((error: unknown) => {
  if (!signal.aborted) report({ phase: "failed", cause: messageOf(error) });
});
if (signal.aborted) rmSync(files.record, { force: true });
process.exit();
