import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { hasEnded, OPEN, OutlastError, plural, type Run, rootOf, shownPath, UsageError } from "#engine";
import { requireHere } from "../store/cluster.js";
import { backgroundCommands } from "../system/checkpoints/command-end.js";
import {
  type FileHistory,
  historyOf,
  keyFor,
  pathFor,
  type RootedName,
  rootsOf,
} from "../system/checkpoints/history.js";
import { whileRestoring } from "../system/checkpoints/lock.js";
import { foldersOf } from "../system/checkpoints/names.js";
import {
  clearStaged,
  planRestore,
  type RestoreSteps,
  restore,
  reversed,
  versionNow,
} from "../system/checkpoints/restore.js";
import { planUndo, type UndoRecord, UndoRecords } from "../system/checkpoints/undo.js";
import { lastTurn } from "./begin.js";
import { clientOf } from "./kinds.js";
import { resolveWork } from "./resolve.js";
import type { Session } from "./session.js";

const MAX_LISTED = 50;
const SETTLING_MS = 30_000;

export interface UndoOptions {
  /** Leaves the files that someone else has changed, in place of refusing. */
  partial?: boolean;
  /** Returns the same result or error, and changes nothing. */
  dryRun?: boolean;
}

export interface Redone {
  id: string;
  /** A folder, which ends in a slash, is listed only if none of its files is. */
  restored: string[];
  /** Left as they are, because someone else has changed them. */
  skipped: string[];
}

export interface Undone extends Redone {
  /** The run wrote these, and they stay because they may be the only copy of something. */
  kept: string[];
  /** The run overwrote or deleted these, and no checkpoint holds them. A whole root has no checkpoints of commands. */
  lost: string[];
}

/** A run ends a moment before its background commands do, and their last writes are recorded after that. */
export async function settledHistory(session: Session, run: Run): Promise<FileHistory> {
  const store = await session.store();
  const ended = [run, ...(await store.runs.below(run.id))].filter(hasEnded);
  const isSettling = (): boolean => ended.some(({ id }) => backgroundCommands(store.home, id).length > 0);
  if (isSettling()) await session.service.start();
  for (const deadline = Date.now() + SETTLING_MS; isSettling() && Date.now() < deadline; ) await sleep(50);
  return historyOf(store, session.environment().shell, run.id);
}

export async function undo(session: Session, name: string, options: UndoOptions): Promise<Undone> {
  const run = await resolveWork(session, name);
  await requireEnded(session, run, "undo");
  const history = await settledHistory(session, run);
  return whileRestoring(session.home, async () => {
    const { records, before } = await recordsOf(session, run);
    const { conflicts, kept, lost, ...steps } = planUndo(history);
    const left = { kept: pathsOf(run, kept), lost: pathsOf(run, lost) };
    refuseConflicts(run, conflicts, options, `undone, because of changes that run ${run.id} did not make to`);
    if (options.dryRun) return { ...resultOf(run, steps, conflicts), ...left };

    const late: RootedName[] = [];
    const settled = new Map<string, UndoRecord>();
    for (const [root, record] of before) {
      const own = within(root, steps);
      if (isEmpty(own) && !record.unfinished) continue;
      const joined = { files: mergeByName(record.files, own.files), folders: mergeByName(record.folders, own.folders) };
      await records.write(root, { ...joined, unfinished: true });
      if (record.unfinished) clearStaged(record.files);
      late.push(...(await restore(session.home, session.environment().shell, root, own)));
      settled.set(root, joined);
    }
    const result = resultOf(run, steps, conflicts, late);
    const restored = [...new Set([...result.restored, ...pathsOf(run, unreported(before, "after"))])];
    const rest = [
      left.kept.length > 0 && ` These stay as it left them: ${listPaths(left.kept)}.`,
      left.lost.length > 0 && ` These could not be put back: ${listPaths(left.lost)}.`,
    ];
    const text = `These files are back as they were before it, or gone if it made them: ${listPaths(restored)}.`;
    if (restored.length > 0) await tellAgent(session, run, "undid", text + rest.filter(Boolean).join(""));
    for (const [root, record] of settled) await records.write(root, record);
    return { ...result, ...left };
  });
}

export async function redo(session: Session, name: string, options: UndoOptions): Promise<Redone> {
  const run = await resolveWork(session, name);
  await requireEnded(session, run, "redo");
  return whileRestoring(session.home, async () => {
    const { records, before } = await recordsOf(session, run);
    const { conflicts, ...steps } = planRestore({
      files: [...before.values()].flatMap(({ files }) => files.map(reversed)),
      folders: [...before.values()].flatMap(({ folders }) => folders.map(reversed)),
    });
    refuseConflicts(run, conflicts, options, "redone, because of changes since the undo to");
    if (options.dryRun) return resultOf(run, steps, conflicts);

    const late: RootedName[] = [];
    const undone = [...before].filter(([, record]) => !isEmpty(record));
    for (const [root, record] of undone) {
      await records.write(root, { ...record, unfinished: true });
      if (record.unfinished) clearStaged(record.files);
      late.push(...(await restore(session.home, session.environment().shell, root, within(root, steps))));
    }
    const result = resultOf(run, steps, conflicts, late);
    const restored = [...new Set([...result.restored, ...pathsOf(run, unreported(before, "before"))])];
    if (restored.length > 0)
      await tellAgent(
        session,
        run,
        "took back the undo of",
        `These files are again as it left them: ${listPaths(restored)}.`,
      );
    const skipped = new Set([...conflicts, ...late].map(keyFor));
    for (const [root, record] of undone) {
      const files = record.files.filter((change) => skipped.has(keyFor(change)));
      const folders = record.folders.filter((folder) => files.some((file) => file.name.startsWith(folder.name)));
      await records.write(root, { files, folders });
    }
    return result;
  });
}

/** Refuses a run whose kind, or that of a run above it, keeps its work in commits and not in the user's files. */
export async function requireCheckpointed(session: Session, run: Run, verb: "undo" | "redo" | "fork"): Promise<void> {
  const lineage = await (await session.store()).runs.lineage(run.id);
  const [advice] = lineage.flatMap((each) => clientOf(each).adviceInPlaceOf?.(verb, each) ?? []);
  if (advice) throw new UsageError(advice);
}

async function requireEnded(session: Session, run: Run, verb: "undo" | "redo"): Promise<void> {
  await requireCheckpointed(session, run, verb);
  const store = await session.store();
  requireHere(store, run, `${verb} it`);
  const last = await lastTurn(store.runs, await store.runs.get(rootOf(run.id)));
  const open = [run, last, ...(await store.runs.below(run.id, OPEN))].find((other) => !hasEnded(other));
  if (open)
    throw new OutlastError(
      `Run ${open.id} is ${open.status}. Let it end, or \`outlast stop ${open.id}\`, and then ${verb}.`,
    );
}

async function recordsOf(
  session: Session,
  run: Run,
): Promise<{ records: UndoRecords; before: Map<string, UndoRecord> }> {
  const records = new UndoRecords(session.home, session.environment().shell, run.id);
  const before = new Map<string, UndoRecord>();
  for (const root of await rootsOf(await session.store(), run)) before.set(root, await records.read(root));
  return { records, before };
}

function refuseConflicts(run: Run, conflicts: RootedName[], { partial }: UndoOptions, why: string): void {
  if (conflicts.length === 0 || partial) return;
  throw new OutlastError(
    `Nothing was ${why}: ${listPaths(pathsOf(run, conflicts))}. --partial leaves those as they are and does the rest.`,
  );
}

function within(root: string, { files, folders }: RestoreSteps): RestoreSteps {
  const isHere = (located: RootedName): boolean => located.root === root;
  return { files: files.filter(isHere), folders: folders.filter(isHere) };
}

function isEmpty({ files, folders }: RestoreSteps): boolean {
  return files.length + folders.length === 0;
}

function mergeByName<T extends RootedName>(older: T[], newer: T[]): T[] {
  return [...new Map([...older, ...newer].map((located) => [located.name, located])).values()];
}

/** The files that a killed undo or redo may have restored to this side without telling the agent. */
function unreported(records: Map<string, UndoRecord>, side: "before" | "after"): RootedName[] {
  return [...records.values()].flatMap(({ files, unfinished }) =>
    unfinished ? files.filter((change) => isDeepStrictEqual(versionNow(change), change[side])) : [],
  );
}

async function tellAgent(session: Session, run: Run, verb: string, details: string): Promise<void> {
  const { runs, journal } = await session.store();
  const last = await lastTurn(runs, await runs.get(rootOf(run.id)));
  const which = run.id === last.id ? "this turn" : `the earlier work "${run.title}"`;
  await journal.append(last.id, { type: "message", from: "outlast", text: `The user ${verb} ${which}. ${details}` });
}

function resultOf(
  run: Run,
  { files, folders }: RestoreSteps,
  conflicts: RootedName[],
  late: RootedName[] = [],
): Redone {
  const implied = new Set([...files, ...folders].flatMap((located) => foldersOf(keyFor(located))));
  const restored = [
    ...files.filter((file) => !late.includes(file)),
    ...folders.filter((folder) => !implied.has(keyFor(folder))),
  ];
  return { id: run.id, restored: pathsOf(run, restored), skipped: pathsOf(run, [...conflicts, ...late]) };
}

function pathsOf(run: Run, all: RootedName[]): string[] {
  return all.map((located) => shownPath(run, pathFor(located)) || pathFor(located)).sort();
}

/** A list for a sentence, cut short if it is long. */
export function listPaths(paths: string[]): string {
  const more = paths.length - MAX_LISTED;
  return paths.slice(0, MAX_LISTED).join(", ") + (more > 0 ? ` and ${plural(more, "other file")}` : "");
}
