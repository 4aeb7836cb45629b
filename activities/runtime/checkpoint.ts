import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Fields, Journaled, RunEvent, Snapshot } from "#engine";
import { MAX_FILES_LISTED, OutlastError, rootOf } from "#engine";
import { hashOf } from "../../lib/store/blobs.js";
import { backgroundCommands, commandEndTime, LAST_SNAPSHOTS } from "../../lib/system/checkpoints/command-end.js";
import { changedByOthers, type Writers } from "../../lib/system/checkpoints/command-reach.js";
import { changesOfCall, pathFor, SINCE, TOPICS } from "../../lib/system/checkpoints/history.js";
import { NO_DIFFERENCE, type SnapshotDiff } from "../../lib/system/checkpoints/notes.js";
import { CheckpointRepo } from "../../lib/system/checkpoints/repo.js";
import { TOO_LARGE } from "../../lib/system/checkpoints/walk.js";
import { readJson } from "../../lib/system/home.js";
import { Command } from "../sandbox/commands.js";
import type { ToolContext } from "../tools/tool.js";
import { nameIn, type SnapshotOptions, type Standby, snapshot } from "./snapshot.js";

/** A worker that sees a command's end later than this was down or asleep meanwhile. */
const LATE_MS = 1000;
/** Packing that takes longer goes on in the background. */
const PACKING_WAIT_MS = 1000;

type Recording = Pick<ToolContext, "store" | "run" | "env">;

interface Checkpointed extends Recording {
  call: string;
  /** Set if an earlier attempt began the call. */
  earlier?: Fields;
}

type Baseline = RunEvent<"baseline">;

/**
 * Journaled before the effect begins, so that whichever attempt ends the call can tell what it changed.
 * If a crash fell between the two, it is taken again, since what has changed meanwhile is not the call's.
 */
export async function takeBaseline(context: Checkpointed, only?: string): Promise<void> {
  const { store, run, call } = context;
  const fresh = await recordBackground(context, only);
  const taken = (await baselinesOf(context)).length;
  const snapshots = await Promise.all(
    run.spec.roots.map(async (root) => fresh.find((made) => made.root === root) ?? beforeCall(context, root, only)),
  );
  // Asked after the snapshot, so that one that another attempt's effect may have reached is never used.
  if (taken > 0 && (await hasBegun(context))) return;
  const name = nameOf(call, taken);
  await store.journal.append(run.id, { type: "baseline", call: name, snapshots: snapshots.flat(), only });
}

/** Before an edit of text that an editor has not saved: undo must go back to that text, and not to the disk's. */
export async function baselineUnsaved(context: Checkpointed, path: string, text: string): Promise<void> {
  const { store, run, call, env } = context;
  const taken = await baselinesOf(context);
  const last = taken.at(-1);
  if (!last) return;
  const withText = async (from: Snapshot): Promise<Snapshot> => {
    const name = nameIn(from.root, path);
    if (name === undefined) return from;
    return new CheckpointRepo(store.home, from.root, env).withFile(rootOf(run.id), from, name, Buffer.from(text));
  };
  const snapshots = await Promise.all(last.snapshots.map(withText));
  if (await hasBegun(context)) return;
  await store.journal.append(run.id, {
    type: "baseline",
    call: nameOf(call, taken.length),
    snapshots,
    only: last.only,
  });
}

/** For a command that is about to start. Undefined if its call takes no checkpoint. */
export async function standbyFor(context: Checkpointed): Promise<Standby | undefined> {
  const { store, run, env } = context;
  if (context.earlier && (await baselinesOf(context)).length > 0) await takeBaseline(context);
  const baseline = (await baselinesOf(context)).at(-1)?.snapshots;
  const { id, spec, files_changed } = run;
  return baseline && { home: store.home, run: { id, spec, files_changed }, env, baseline };
}

/** Journaled before the call's result. A call with no baseline changed nothing. */
export async function takeCheckpoint(context: Checkpointed): Promise<void> {
  const { store, run } = context;
  const baseline = (await baselinesOf(context)).at(-1);
  if (!baseline) {
    // A call that reads may be the one that saw a background command end.
    if (backgroundCommands(store.home, run.id).some(({ ended }) => ended)) await recordBackground(context);
    return;
  }
  const snapshots = await snapshotsAfter(context, baseline);
  // Not a harness's launch, whose tools write from outside its sandbox.
  const started = baseline.only === undefined && (await store.journal.find(run.id, "call_started", context.call));
  const command = started ? commandOf(context, started.intent) : undefined;
  const others = command ? backgroundCommands(store.home, run.id).map(({ marker }) => dirname(marker)) : [];
  await record(context, baseline, snapshots, command && { folders: [command.path(""), ...others], since: baseline.at });
}

/**
 * Records what has been written since the run's last checkpoint, if a background command of its was running.
 * While one still is, it gives the snapshots, which can serve as the baseline of the next call.
 */
export async function recordBackground(context: Recording, only?: string): Promise<Snapshot[]> {
  const { store, run } = context;
  const commands = backgroundCommands(store.home, run.id);
  const last = commands.length > 0 && (await store.journal.all(run.id, "files_changed")).at(-1);
  const ended = Math.max(...commands.map((command) => command.ended ?? Infinity));
  let snapshots: Snapshot[] = [];
  if (last) {
    const taken = last.snapshots.map((from) => snapshotOf(context, from.root, { only, from, ended }));
    snapshots = (await Promise.all(taken)).flat();
    const writers = { folders: commands.map(({ marker }) => dirname(marker)), since: last.at };
    await record(context, { type: "baseline", call: SINCE + last.seq, snapshots: last.snapshots }, snapshots, writers);
  }
  for (const command of commands) if (command.ended) rmSync(command.marker, { force: true });
  return ended === Infinity ? snapshots : [];
}

/** For a run that has stopped working. Checkpoints that could not be packed are still whole. */
export async function packCheckpoints({ store, run, env }: Recording): Promise<void> {
  const packing = run.spec.roots.map((root) => new CheckpointRepo(store.home, root, env).pack(rootOf(run.id)));
  await Promise.race([Promise.allSettled(packing), sleep(PACKING_WAIT_MS, undefined, { ref: false })]);
}

async function record(context: Recording, baseline: Baseline, snapshots: Snapshot[], writers?: Writers): Promise<void> {
  const { store, run, env } = context;
  const changes = await changesOfCall(store.home, env, baseline, snapshots);
  if (writers) {
    const changesIn = ({ root }: Snapshot): SnapshotDiff => changes.find((each) => each.root === root) ?? NO_DIFFERENCE;
    const sifted = await Promise.all(snapshots.map((each) => withoutOthers(context, each, changesIn(each), writers)));
    if (sifted.some((each) => !snapshots.includes(each))) return record(context, baseline, sifted);
  }
  const paths = new Set(changes.flatMap(({ root, files }) => files.map(({ name }) => pathFor({ root, name }))));
  const files = [...paths].slice(0, MAX_FILES_LISTED);
  const changed: RunEvent = { type: "files_changed", call: baseline.call, snapshots, files };
  await store.journal.append(run.id, ...(baseline.call.startsWith(SINCE) ? [baseline] : []), changed);
}

/** The same snapshot if the commands may have made every change in its root. */
async function withoutOthers(
  { store, run, env }: Recording,
  snapshot: Snapshot,
  { files, folders, lost, written }: SnapshotDiff,
  writers: Writers,
): Promise<Snapshot> {
  const { root } = snapshot;
  const stamps = [...lost.map(({ mark }) => mark), ...written];
  const names = [...[...files, ...folders].map(({ name }) => name), ...stamps.map(([name]) => name)];
  const pathOf = (name: string): string => pathFor({ root, name: name.replace(/\/$/, "") });
  const paths = changedByOthers(writers, root, names.map(pathOf));
  if (paths.size === 0) return snapshot;
  const theirs = new Set(names.filter((name) => paths.has(pathOf(name))));
  return new CheckpointRepo(store.home, root, env).withOthers(rootOf(run.id), snapshot, theirs);
}

function nameOf(call: string, retake: number): string {
  return retake === 0 ? call : `${call} again ${retake}`;
}

async function baselinesOf({ store, run, call }: Checkpointed): Promise<Array<Journaled<"baseline">>> {
  const found: Array<Journaled<"baseline">> = [];
  for (;;) {
    const next = await store.journal.find(run.id, "baseline", nameOf(call, found.length));
    if (!next) return found;
    found.push(next);
  }
}

/** What the call claimed. A harness's launch counts as a call, with one command. */
async function intentOf({ store, run, call }: Checkpointed): Promise<Fields | undefined> {
  const started = await store.journal.find(run.id, "call_started", call);
  if (started) return started.intent;
  const launch = await store.journal.find(run.id, "launched", call);
  return launch && { key: launch.command };
}

/** The command that a runner was to start for this call. */
function commandOf({ store, run }: Recording, { key, terminal }: Fields): Command | undefined {
  return typeof key === "string" && !terminal ? new Command(store.home, run.id, key) : undefined;
}

async function hasBegun(context: Checkpointed): Promise<boolean> {
  const intent = await intentOf(context);
  return intent !== undefined && !commandOf(context, intent)?.isStartable;
}

async function snapshotsAfter(context: Checkpointed, { snapshots, only }: Baseline): Promise<Snapshot[]> {
  const intent = await intentOf(context);
  if (!intent) return snapshots;
  if (only !== undefined) {
    // Bytes that the edit did not write are someone else's, unless an editor has just formatted them.
    const now = hashOfFile(only);
    const isOwn = now === intent.after || (context.run.spec.host && !context.earlier && now !== intent.saved);
    return isOwn ? (await Promise.all(snapshots.map((from) => afterEdit(context, from, only)))).flat() : snapshots;
  }
  const command = commandOf(context, intent);
  if (command?.isStartable) return snapshots;
  const left = command && readJson<Snapshot[]>(command.path(LAST_SNAPSHOTS));
  if (left) return left;
  const end = command && commandEndTime(command.path(""));
  const ended = end && (context.earlier || Date.now() - end > LATE_MS) ? end : undefined;
  return (await Promise.all(snapshots.map((from) => snapshotOf(context, from.root, { from, ended })))).flat();
}

function hashOfFile(path: string): string | undefined {
  return existsSync(path) && statSync(path).isFile() ? hashOf(readFileSync(path)) : undefined;
}

/** An edit changes `only` one file, so the rest of a root need not be looked at again. */
async function beforeCall(context: Recording, root: string, only?: string): Promise<Snapshot[]> {
  const { store, run, env } = context;
  if (only === undefined) return snapshotOf(context, root, {});
  // If storing fails here it fails again below, where the user is told.
  const amended = await new CheckpointRepo(store.home, root, env)
    .beforeEdit(rootOf(run.id), nameIn(root, only))
    .catch(() => undefined);
  return amended ? [amended] : snapshotOf(context, root, { only });
}

async function afterEdit(context: Recording, from: Snapshot, only: string): Promise<Snapshot[]> {
  const { store, run, env } = context;
  const name = nameIn(from.root, only);
  if (name === undefined) return [from];
  const amended = await new CheckpointRepo(store.home, from.root, env)
    .afterEdit(rootOf(run.id), from, name)
    .catch(() => undefined);
  return amended ? [amended] : snapshotOf(context, from.root, { only });
}

/** A folder that cannot be copied causes a warning, and the run goes on. */
export async function snapshotOf(context: Recording, root: string, options: SnapshotOptions): Promise<Snapshot[]> {
  const { store, run, env } = context;
  const partial = Boolean(await store.journal.find(run.id, "notice", TOPICS.tooLarge + root));
  try {
    return [await snapshot({ home: store.home, run, env }, root, { ...options, partial })];
  } catch (error) {
    if (!(error instanceof OutlastError)) throw error;
    if (error.message === TOO_LARGE) {
      const text = `Diff and undo will cover edits in ${root}, but not what commands change there: ${TOO_LARGE}.`;
      await store.journal.append(run.id, { type: "notice", topic: TOPICS.tooLarge + root, text });
      return snapshotOf(context, root, options);
    }
    const text = `No checkpoint was taken of ${root}, so diff and undo will miss changes there: ${error.message}`;
    await store.journal.append(run.id, { type: "notice", topic: TOPICS.failed + root, text });
    return [];
  }
}
