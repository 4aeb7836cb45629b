// A provider bills a call whose reply never reaches the journal. So from its sending until it is journaled, each call
// has a file with an estimate. The file is not synced, which would delay every call: it only has to outlive the process.
import { randomUUID } from "node:crypto";
import { appendFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { ProviderError, parseModel, type Reply, type RunEvent, type Tokens, type Usage } from "#engine";
import type { Store } from "../../lib/store/store.js";
import { type Home, namesInFolder, privateFolder, readText, statePath } from "../../lib/system/home.js";
import { isLocked, type Release, tryLock } from "../../lib/system/lock.js";
import { modelFacts } from "../../lib/system/prices.js";
import { parseObject } from "../providers/calls.js";
import { callModel } from "../providers/index.js";
import type { ModelRequest } from "../providers/provider.js";
import type { Attempt } from "./attempt.js";

const FOLDER = "model-calls";
const LOCK_WAIT_MS = 1000;
/** A newer lock file may be about to be locked. */
const NEW_LOCK_MS = 60_000;

/** This process's. It holds a lock of that name while it lives, since a process id is given out again after a reboot. */
const SENDER = randomUUID().slice(0, 8);
const locks = new Map<string, Release | undefined>();

interface Estimate {
  run: string;
  model: string;
  model_call: string;
  /** With a cost if that is not the price of its tokens. */
  tokens: Tokens | Usage;
}

type Caller = Pick<Attempt, "store" | "run">;

export interface Sent {
  /** Names the call, unless it went to no server. The caller journals it with the usage, and then calls `closeCall`. */
  model_call?: string;
}

/** As `callModel`, but a call that is billed and gives no reply is journaled, now or after a crash. */
export async function callCounted({ store, run }: Caller, model: string, request: ModelRequest): Promise<Reply & Sent> {
  const call = newCall(run.id, model);
  let latest: Tokens | undefined;
  const onEstimate = (tokens: Tokens): void => {
    latest = tokens;
    save(store.home, { ...call, tokens });
  };
  try {
    const reply = await callModel({ ...request, onEstimate });
    return latest ? { ...reply, model_call: call.model_call } : reply;
  } catch (error) {
    const hints = error instanceof ProviderError ? error.hints : undefined;
    const tokens = request.signal.aborted ? latest : hints?.spent;
    // A call that the model spoiled is its own doing, and so a part of an experiment's result.
    if (tokens) await journalEstimate(store, { ...call, tokens }, !hints?.malformed);
    if (latest) closeCall(store.home, call);
    throw error;
  }
}

/** Journals the cost of a tool's own request to a model, which is `estimate` if `signal` or a crash cuts it off. */
export async function requestCounted<Answer extends { usage: Usage }>(
  { store, run }: Caller,
  { model, estimate, signal }: { model: string; estimate: Usage; signal: AbortSignal },
  send: () => Promise<Answer>,
): Promise<Answer> {
  signal.throwIfAborted();
  const call = { ...newCall(run.id, model), tokens: estimate };
  save(store.home, call);
  const answer = await send().catch(async (error: unknown) => {
    if (signal.aborted) await journalEstimate(store, call, true);
    closeCall(store.home, call);
    throw error;
  });
  await countReply({ store, run }, model, { usage: answer.usage, model_call: call.model_call });
  return answer;
}

/** For a reply that is journaled with nothing else. A tool that is called over MCP has no stored run. */
export async function countReply({ store, run }: Caller, model: string, reply: Sent & { usage: Usage }): Promise<void> {
  if (await store.runs.find(run.id)) await store.journal.append(run.id, spentOn(model, reply));
  closeCall(store.home, reply);
}

export function closeCall(home: Home, { model_call }: Sent): void {
  if (model_call) rmSync(pathOf(home, model_call), { force: true });
}

/** For a reply that does not go into the transcript. */
export function spentOn(model: string, { usage, model_call }: Sent & { usage: Usage }): RunEvent<"spent"> {
  return { type: "spent", model, usage, ...(model_call && { key: model_call }) };
}

/** Journals the calls that this machine's dead processes had in flight. */
export async function countLostCalls(store: Store): Promise<void> {
  const { home } = store;
  const folder = statePath(home, FOLDER);
  for (const name of namesInFolder(folder)) {
    if (isLocked(lockOf(home, name.slice(0, SENDER.length)))) continue;
    const lines = (readText(join(folder, name)) ?? "").split("\n");
    const estimate = lines.map(parseObject).findLast(Boolean) as Estimate | undefined;
    if (estimate && !(await hasReply(store, estimate))) await journalEstimate(store, estimate, true);
    rmSync(join(folder, name), { force: true });
  }
  for (const path of namesInFolder(home.state).map((name) => join(home.state, name))) {
    if (!path.startsWith(`${folder}.`) || !path.endsWith(".lock")) continue;
    const madeAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
    if (madeAt > Date.now() - NEW_LOCK_MS || isLocked(path)) continue;
    for (const file of [`${path}-journal`, path]) rmSync(file, { force: true });
  }
}

function newCall(run: string, model: string): Omit<Estimate, "tokens"> {
  return { run, model, model_call: randomUUID().slice(-12) };
}

async function hasReply({ journal }: Store, { run, model_call }: Estimate): Promise<boolean> {
  return (await journal.all(run, "reply")).some((reply) => reply.model_call === model_call);
}

/** Its key keeps out a call that is already journaled as `spent`. */
async function journalEstimate(store: Store, estimate: Estimate, isLost: boolean): Promise<void> {
  const { model, model_call, tokens } = estimate;
  const run = await store.runs.find(estimate.run);
  if (!run) return;
  const { price } = await modelFacts(store.home, parseModel(model), run.spec.prices);
  const spent = spentOn(model, { model_call, usage: { cost_usd: price?.cost(tokens) ?? null, ...tokens } });
  await store.journal.append(run.id, { ...spent, estimated: true, ...(isLost && { lost: true }) });
}

/** Appends, so that a crash in the write leaves the estimate before it. */
function save(home: Home, estimate: Estimate): void {
  const lock = lockOf(home, SENDER);
  try {
    if (!locks.get(lock)) {
      privateFolder(statePath(home, FOLDER));
      locks.set(lock, tryLock(lock, LOCK_WAIT_MS));
    }
    appendFileSync(pathOf(home, estimate.model_call), `${JSON.stringify(estimate)}\n`);
  } catch {
    // The call is on its way, and a full disk must not lose its reply too.
  }
}

function pathOf(home: Home, call: string): string {
  return join(statePath(home, FOLDER), `${SENDER}.${call}`);
}

function lockOf(home: Home, sender: string): string {
  return statePath(home, `${FOLDER}.${sender}.lock`);
}
