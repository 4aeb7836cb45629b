import { on, setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { groupBy } from "#engine";
import { programPath } from "../../system/installation.js";
import { batchesOf } from "../batches.js";
import type { Parsed } from "./extract.js";
import { languageOf, MAX_SOURCE_BYTES, type SourceFile } from "./facts.js";

const BATCH_BYTES = 48_000;
/** A thread takes about as long to start as this many batches take to parse. */
const BATCHES_PER_THREAD = 10;
/** The main thread parses too and is slow to reply, so each thread needs batches queued. */
const BATCHES_IN_FLIGHT = 4;

/** On Node 24, optimising these grammars' WebAssembly takes from half a gigabyte to three. */
const NEVER_OPTIMISED: (string | undefined)[] = ["kotlin", "swift"];

interface Batch {
  sources: SourceFile[];
  parsed?: Parsed[];
}

/** The facts and search terms of each source, in the same order. It uses all cores if there is enough to do. */
export async function parseSources(sources: readonly SourceFile[]): Promise<Parsed[]> {
  const parsed = new Map<SourceFile, Parsed>();
  // One group after the other, because V8's flags hold for all threads.
  for (const [plain, group] of groupBy(sources, ({ path }) => NEVER_OPTIMISED.includes(languageOf(path)))) {
    for (const [at, each] of (await parseGroup(group, !plain)).entries()) parsed.set(group[at] as SourceFile, each);
  }
  return sources.map((source) => parsed.get(source) as Parsed);
}

async function parseGroup(sources: readonly SourceFile[], mayOptimise: boolean): Promise<Parsed[]> {
  const groups = batchesOf(sources, BATCH_BYTES, ({ bytes }) => bytes.length);
  const batches = Array.from(groups, (group): Batch => ({ sources: group }));
  // For a few files, optimising the grammar's WebAssembly takes longer than all the parsing.
  const no = mayOptimise && batches.length >= BATCHES_PER_THREAD ? "" : "no-";
  setFlagsFromString(`--${no}wasm-dynamic-tiering --${no}wasm-tier-up`);
  const waiting = batches.toReversed();
  const threads = Math.min(availableParallelism() - 1, Math.floor(batches.length / BATCHES_PER_THREAD));
  const finished = new AbortController();
  setMaxListeners(threads + 1, finished.signal);
  const helpers = Promise.all(Array.from({ length: threads }, () => parseInThread(waiting, finished.signal)));
  const main = parseInMainThread(batches, waiting, finished.signal);
  try {
    await Promise.race([main, helpers.then(() => main)]);
  } finally {
    finished.abort();
  }
  await helpers;
  return batches.flatMap((batch) => batch.parsed ?? []);
}

/** At the end it also takes what is queued at a thread, so that it never waits for one that is slow to start. */
async function parseInMainThread(batches: Batch[], waiting: Batch[], finished: AbortSignal): Promise<void> {
  // Loaded on use, since most reads of the graph parse nothing.
  const { extractAll } = await import("./extract.js");
  const next = () => waiting.pop() ?? batches.findLast(({ parsed }) => !parsed);
  for (let batch = next(); batch && !finished.aborted; batch = next()) {
    batch.parsed = await extractAll(batch.sources);
    await yieldToEvents();
  }
}

async function parseInThread(waiting: Batch[], signal: AbortSignal): Promise<void> {
  const thread = new Worker(programPath("graphParser"), { execArgv: [] });
  const sent: Batch[] = [];
  const send = (): void => {
    for (const batch of waiting.splice(Math.max(0, waiting.length - BATCHES_IN_FLIGHT + sent.length)).reverse()) {
      sent.push(batch);
      // A view would be sent with the whole buffer behind it, so its own bytes are copied out.
      const copy = (bytes: Uint8Array): Uint8Array => new Uint8Array(bytes.subarray(0, MAX_SOURCE_BYTES + 1));
      thread.postMessage(batch.sources.map(({ path, bytes }) => ({ path, bytes: copy(bytes) })));
    }
  };
  try {
    send();
    if (sent.length === 0) return;
    for await (const [parsed] of on(thread, "message", { signal })) {
      (sent.shift() as Batch).parsed = parsed;
      send();
      if (sent.length === 0) return;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await thread.terminate();
  }
}
