import { isDeepStrictEqual } from "node:util";
import { rootOf, type Variables } from "#engine";
import { hashOf } from "../../store/blobs.js";
import type { Home } from "../home.js";
import { type FileChange, type FileHistory, keyFor, type RootedName } from "./history.js";
import { canCopy } from "./listing.js";
import { foldersOf, statIn } from "./names.js";
import { coveredBy, type Loss } from "./notes.js";
import { refsOf } from "./objects.js";
import { CheckpointRepo } from "./repo.js";
import { planRestore, type RestoreSteps, reversed, versionNow } from "./restore.js";
import { isBuildOutput, isByproduct, isCache, matchesStamp } from "./uncopied.js";

interface UndoPlan extends RestoreSteps {
  /** Someone else has changed these. */
  conflicts: RootedName[];
  /** The run made these, and they stay because they may be the only copy of something. */
  kept: RootedName[];
  /** The run overwrote or deleted these, and they cannot be put back. */
  lost: RootedName[];
}

export function planUndo(history: FileHistory): UndoPlan {
  const exists = ({ root, name }: RootedName): boolean => statIn(root)(name) !== "absent";
  const isRebuilt = (loss: RootedName & Loss): boolean => !loss.whole && isBuildOutput(loss.name) && exists(loss);
  const losses = history.lost.filter(
    (loss) => !isByproduct(loss.name) && !isRebuilt(loss) && !matchesStamp(loss.mark, statIn(loss.root)),
  );
  const lost: RootedName[] = [...losses, ...history.unrecorded.map((root) => ({ root, name: "" }))];
  const kept: RootedName[] = history.made.filter(
    (made) => exists(made) && !isCache(made.name) && (losses.length > 0 || !isBuildOutput(made.name)),
  );
  const conflicts: RootedName[] = [];
  const wanted: FileChange[] = [];
  const mayBeOnlyCopy = onlyCopyTest(history, losses);
  for (const [first, ...later] of history.files) {
    if (!first || isDeepStrictEqual(versionNow(first), first.before)) continue;
    if (later.length > 0) conflicts.push(first);
    else if (mayBeOnlyCopy(first)) kept.push(first);
    else wanted.push(reversed(first));
  }
  // A file that a command made too large to copy cannot be replaced, since nothing could bring it back.
  const outgrown = history.outgrown.filter(({ root, name }) => {
    const found = statIn(root)(name);
    return typeof found !== "string" && found.isFile() && !canCopy(root, name, found);
  });
  const isOutgrown = coveredBy(outgrown.map(keyFor));
  const steps = planRestore({ files: wanted, folders: history.folders.map(reversed) });
  return {
    ...steps,
    conflicts: [...conflicts, ...steps.conflicts].filter((file) => !isOutgrown(keyFor(file))),
    kept: outermost(kept),
    lost: outermost([...lost, ...outgrown]),
  };
}

/** A command can move, pack or convert what has no copy into any file, so this errs towards keeping. */
function onlyCopyTest({ files }: FileHistory, losses: FileHistory["lost"]): (change: FileChange) => boolean {
  if (losses.length === 0) return () => false;
  const sizes = new Set(losses.map(({ mark: [, size] }) => size));
  // A whole folder, or a file that is not just one of a folder's: builds replace those all the time.
  const isGone = losses.some(({ root, name, whole }) => whole && !isCache(name) && statIn(root)(name) === "absent");
  const restorable = new Set(files.map(([first]) => first?.before?.id));
  return ({ root, name, before, after, byCommand, suspect }) => {
    const found = statIn(root)(name);
    if (!byCommand || !after || restorable.has(after.id) || typeof found === "string" || found.size === 0) return false;
    return sizes.has(found.size) || suspect || (isGone && !before);
  };
}

/** Leaves out repeats, and what lies in a folder that is named itself. */
function outermost(all: RootedName[]): RootedName[] {
  const byKey = new Map(all.map((located) => [keyFor(located), located]));
  return [...byKey].flatMap(([key, located]) => (foldersOf(key).some((folder) => byKey.has(folder)) ? [] : located));
}

/**
 * The changes of a run that are undone in one root. It is saved before any file is touched, and kept with the run's
 * checkpoints, which hold both states of each file.
 */
export interface UndoRecord extends RestoreSteps {
  /** Set until the undo or redo has ended and the agent has been told. */
  unfinished?: boolean;
}

export class UndoRecords {
  private readonly ref: string;

  constructor(
    private readonly home: Home,
    private readonly env: Variables,
    run: string,
  ) {
    this.ref = `${refsOf(rootOf(run))}/undone/${hashOf(run).slice(0, 32)}`;
  }

  /** The records of a top-level run and its descendants. */
  static all(repo: CheckpointRepo, run: string): Promise<UndoRecord[]> {
    return repo.load<UndoRecord>(`${refsOf(run)}/undone`);
  }

  async read(root: string): Promise<UndoRecord> {
    const [record] = await new CheckpointRepo(this.home, root, this.env).load<UndoRecord>(this.ref);
    return record ?? { files: [], folders: [] };
  }

  write(root: string, record: UndoRecord): Promise<void> {
    const isEmpty = record.files.length + record.folders.length === 0;
    return new CheckpointRepo(this.home, root, this.env).save(this.ref, isEmpty ? undefined : record);
  }
}
