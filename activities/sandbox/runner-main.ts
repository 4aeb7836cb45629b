// The detached process that owns a run's commands, so that they, their timeouts and their output outlive any worker.
// Each connection brings one job, is sent a line when that is claimed, and is closed when it has its outcome.

import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, Socket } from "node:net";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { messageOf } from "#engine";
import { readText, writePrivate } from "../../lib/system/home.js";
import { GitGuard } from "./git-guard.js";
import { RUNNER_RECORD, type RunnerRecord, type RunnerReply, type RunnerRequest } from "./job.js";
import { runOnce } from "./run-job.js";
import { Sandbox } from "./sandbox.js";

const TICK_MS = 200;
const DEFAULT_IDLE_MS = 30_000;
/** If this process is killed, its watcher removes the sockets and ends the proxy's relays, which are in its group. */
const WATCHER = 'read _; /bin/rm -rf "$0"; kill -s KILL 0';

// Standard error is a pipe to the worker, which may have died.
process.stderr.on("error", () => undefined);
// The sandbox's library would otherwise take these to mean that only the proxy should end.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const [folder = "", build = ""] = process.argv.slice(2);
// A socket's path must be short.
const sockets = mkdtempSync("/tmp/outlast-runner-");
process.on("exit", () => rmSync(sockets, { recursive: true, force: true }));
spawn("/bin/sh", ["-c", WATCHER, sockets], { stdio: ["pipe", "ignore", "ignore"] });

const sandbox = new Sandbox(sockets);
const gitGuard = new GitGuard();
const record: RunnerRecord = { socket: join(sockets, "jobs"), token: randomUUID(), build };
let connections = 0;
let idleUntil = 0;

const server = createServer((connection) => serve(connection, record.token));
// If this fails, as on a full disk, it still does its first job, and the next one gets another runner.
await once(server.listen(record.socket), "listening")
  .then(() => writePrivate(join(folder, RUNNER_RECORD), JSON.stringify(record)))
  .catch(() => undefined);
// The first job comes from the worker that started this process, and needs no token.
serve(new Socket({ fd: 3 }));

setInterval(() => {
  if (connections > 0) return;
  // The record goes with the run's folder, and is replaced by a runner of another build.
  if (performance.now() > idleUntil || readText(join(folder, RUNNER_RECORD)) !== JSON.stringify(record)) process.exit();
}, TICK_MS);

async function serve(connection: Socket, token?: string): Promise<void> {
  const reply = (message: RunnerReply): boolean => connection.write(`${JSON.stringify(message)}\n`);
  connection.on("error", () => undefined);
  connections++;
  try {
    const request = await readRequest(connection);
    if (!request || request.token !== token) return;
    if (!request.job) {
      reply({ claimed: true });
      idleUntil = performance.now() + DEFAULT_IDLE_MS;
      await import("./proxy.js");
      return;
    }
    await runOnce(join(folder, basename(request.name)), request.job, {
      sandbox,
      gitGuard,
      onClaimed: () => reply({ claimed: true }),
      hasWorker: () => !connection.readableEnded && !connection.destroyed,
    });
    idleUntil = Math.max(idleUntil, performance.now() + (request.job.idleMs ?? DEFAULT_IDLE_MS));
  } catch (error) {
    reply({ failure: messageOf(error) });
  } finally {
    connections--;
    connection.end();
  }
}

function readRequest(input: Socket): Promise<RunnerRequest | undefined> {
  return new Promise<string | undefined>((resolve) => {
    const none = (): void => resolve(undefined);
    createInterface({ input }).once("line", resolve).once("close", none).on("error", none);
  }).then((line) => line && JSON.parse(line));
}
