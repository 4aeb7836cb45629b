import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import { messageOf, oneLine, succeeds, withTimeout } from "#engine";
import { type Home, privateFolder, unstoredId } from "../lib/system/home.js";
import { freePorts } from "./ports.js";
import { spawnWithWatchdog, waitForExit } from "./supervised-process.js";

const TEST_START_MS = 30_000;

export interface Ports {
  grpc: number;
  http: number;
  ui: number;
}

/** The stock server polls its own queues 20 times a second, which alone costs a step about 150 ms. */
const TUNING = [
  "history.transferProcessorMaxPollRPS=2000",
  "history.timerProcessorMaxPollRPS=2000",
  "system.enableActivityEagerExecution=true",
  "matching.numTaskqueueReadPartitions=1",
  "matching.numTaskqueueWritePartitions=1",
];

/** A power cut may cost Temporal its last few commits, which the reconciler recovers from the store. */
const PRAGMAS = ["journal_mode=WAL", "synchronous=NORMAL", "wal_autocheckpoint=256", "journal_size_limit=524288"];

export async function choosePorts(): Promise<Ports> {
  const [grpc = 0, http = 0, ui = 0] = await freePorts(3);
  return { grpc, http, ui };
}

export async function areFree(ports: Ports): Promise<boolean> {
  for (const port of Object.values(ports)) {
    const listener = createServer().listen(port, "127.0.0.1");
    if (!(await succeeds(once(listener, "listening")))) return false;
    await once(listener.close(), "close");
  }
  return true;
}

export function startServer(
  program: string,
  home: Pick<Home, "data">,
  ports: Ports,
  onLog: (line: string) => void = console.error,
): ChildProcess {
  const args = [
    ...["server", "start-dev", "--ip", "127.0.0.1", "--log-level", "error"],
    ...["--port", `${ports.grpc}`, "--http-port", `${ports.http}`, "--ui-port", `${ports.ui}`],
    ...["--db-filename", databaseOf(home)],
    ...PRAGMAS.flatMap((pragma) => ["--sqlite-pragma", pragma]),
    ...TUNING.flatMap((setting) => ["--dynamic-config-value", setting]),
  ];
  // A server that was left behind would share the database file with the next one.
  return spawnWithWatchdog(program, args, { onLog });
}

/** Starts a server on a new database beside the real one, and ends it. Returns the reason if it does not come up. */
export async function testStartProblem(program: string, home: Home, signal: AbortSignal): Promise<string | undefined> {
  const ports = await choosePorts();
  const data = privateFolder(home.data, `temporal-test${unstoredId()}`);
  let lastError = "";
  const child = startServer(program, { data }, ports, (line) => (lastError = line));
  const ended = new AbortController();
  const ending = waitForExit(child).finally(() => ended.abort());
  const isUp = await succeeds(serverIsUp(ports, withTimeout(AbortSignal.any([signal, ended.signal]), TEST_START_MS)));
  const how = ended.signal.aborted ? await ending : "no answer";
  child.kill("SIGKILL");
  await ending;
  await rm(data, { recursive: true, force: true });
  return isUp ? undefined : `Temporal's server does not start (${how}). ${oneLine(lastError, 300)}`.trim();
}

/** Resolves once the server answers for our namespace. */
export async function serverIsUp({ http }: Ports, signal: AbortSignal): Promise<void> {
  const answers = (): Promise<boolean> =>
    fetch(`http://127.0.0.1:${http}/api/v1/namespaces/default`, { signal }).then(
      async (response) => Boolean(await response.text()) && response.ok,
      () => false,
    );
  while (!(await answers())) await sleep(40, undefined, { signal });
}

// The embedded server's database. It is a cache of the journal, so one that cannot be used is replaced and not repaired.
const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

/** The server's errors for broken pages, for another version's tables, and for rows that it cannot decode. */
const DAMAGE =
  /database disk image is malformed|file is not a database|malformed database schema|no such (table|column): \w+|has no column named \w+|cannot parse invalid wire-format data|error deserializing|corrupted history|serviceerror\.DataLoss/i;

export function databaseOf({ data }: Pick<Home, "data">): string {
  return join(data, "temporal.db");
}

/** What is wrong with the file, as far as SQLite can tell. A file that is only locked or missing is not damaged. */
export function findDamage(home: Home): string | undefined {
  const path = databaseOf(home);
  if (!existsSync(path)) return undefined;
  if (statSync(path).size === 0) return "it is empty";
  try {
    const database = new DatabaseSync(path, { readOnly: true });
    try {
      const verdict = String(database.prepare("pragma quick_check(1)").get()?.quick_check);
      return verdict === "ok" ? undefined : oneLine(verdict, 120);
    } finally {
      database.close();
    }
  } catch (error) {
    const primaryCode = ((error as { errcode?: number }).errcode ?? 0) & 0xff;
    return [SQLITE_CORRUPT, SQLITE_NOTADB].includes(primaryCode) ? messageOf(error) : undefined;
  }
}

/** The damage that a log line reports. The server does not exit after it, and fails the same way for ever. */
export function damageIn(line: string): string | undefined {
  return DAMAGE.exec(line)?.[0];
}

/** Moves the database aside, over any earlier copy, and returns the new path. */
export function setAside(home: Home): string {
  const path = databaseOf(home);
  const aside = `${path}.damaged`;
  // The database goes last, so that a crash cannot leave its log to be read into a new one.
  for (const suffix of ["-shm", "-wal", ""]) {
    rmSync(aside + suffix, { force: true, recursive: true });
    if (existsSync(path + suffix)) renameSync(path + suffix, aside + suffix);
  }
  return aside;
}
