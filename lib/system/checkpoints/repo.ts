import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Snapshot, Variables } from "#engine";
import { hashOf } from "../../store/blobs.js";
import { blobId, line, nameList, namesIn, pathOf } from "../git.js";
import type { Home } from "../home.js";
import { amendedNotes } from "./amend.js";
import { isOutdated, LatestFile, scanStart } from "./latest.js";
import { canCopy, type SnapshotScope } from "./listing.js";
import { whileStoring } from "./lock.js";
import { statIn } from "./names.js";
import {
  differenceOf,
  LINK,
  NO_DIFFERENCE,
  type SnapshotDiff,
  type SnapshotEntry,
  type SnapshotNotes,
  type StateChange,
  type Version,
  versionsIn,
} from "./notes.js";
import { GitDirectory, ObjectBatch } from "./objects.js";
import { packLoose } from "./pack.js";
import { Scanner, storeFile } from "./scan.js";
import { Trees } from "./trees.js";

/** The notes of the latest snapshots by id, since the end of a call reads those of its beginning. */
const remembered = new LRUCache<string, SnapshotNotes>({ max: 32 });
const scanners = new LRUCache<string, Scanner>({
  maxSize: 250_000,
  sizeCalculation: ({ size }) => size + 1000,
  ttl: 30 * 60_000,
  ttlAutopurge: true,
});
/** For each git directory, the end of this process's queue of snapshots. */
const queues = new Map<string, Promise<unknown>>();

interface SnapshotOptions extends SnapshotScope {
  /** The baseline that it follows. */
  from?: Snapshot;
  /** Identifies what `hides` hides. Snapshots with the same policy build on each other's scans. */
  policy?: string;
}

/** One for each folder, shared by its runs, so that a file is stored once. */
export function checkpointRepoPath(home: Home, root: string): string {
  return join(home.data, "checkpoints", hashOf(root).slice(0, 32));
}

/** The checkpoints of one root. */
export class CheckpointRepo {
  private readonly directory: GitDirectory;
  private readonly trees: Trees;

  constructor(
    private readonly home: Home,
    readonly root: string,
    env: Variables,
  ) {
    this.directory = new GitDirectory(home, checkpointRepoPath(home, root), env, [root]);
    this.trees = new Trees(this.directory);
  }

  /** Looks at the whole root. The objects are on disk and kept for `run` by the time this returns. */
  async snapshot(
    run: string,
    hides: (path: string) => boolean,
    { from, policy, ...scope }: SnapshotOptions = {},
  ): Promise<Snapshot> {
    const { directory, root } = this;
    const earlier = from && (await this.notes(from)).marks;
    return this.serialized(async () => {
      directory.create();
      const key = JSON.stringify([directory.folder, directory.generation, policy, scope.partial ?? false]);
      const scanner = scanners.get(key) ?? new Scanner(root);
      scanners.delete(key);
      const start = scanStart(root);
      const batch = new ObjectBatch(directory);
      const { tree, notes } = await scanner.scan(directory, batch, { ...scope, run, hides, earlier });

      const latest = new LatestFile(directory, run);
      const kept = latest.read()?.snapshot;
      const id = addNotes(batch, notes, kept);
      const snapshot: Snapshot = { root, tree, notes: id, ...(scope.partial && { partial: true }) };
      await keep(run, batch, snapshot, kept);
      if (policy === undefined) return snapshot;
      scanners.set(key, scanner);
      latest.write({ snapshot, ...start });
      return snapshot;
    });
  }

  /** The run's newest snapshot with one file read again, or with none. Undefined if the whole root must be looked at. */
  beforeEdit(run: string, name: string | undefined): Promise<Snapshot | undefined> {
    return this.serialized(async () => {
      const file = new LatestFile(this.directory, run);
      const latest = file.read();
      if (!latest || isOutdated(this.root, latest)) return undefined;
      const snapshot = name === undefined ? latest.snapshot : await this.amend(run, latest.snapshot, name);
      if (snapshot && !isSameSnapshot(snapshot, latest.snapshot)) file.write({ ...latest, snapshot });
      return snapshot;
    });
  }

  /**
   * The run's newest snapshot with one file read again. That is `from`, unless another agent of the run has taken one
   * meanwhile. Undefined if the whole root must be looked at.
   */
  afterEdit(run: string, from: Snapshot, name: string): Promise<Snapshot | undefined> {
    return this.serialized(async () => {
      const file = new LatestFile(this.directory, run);
      const latest = file.read();
      const snapshot = await this.amend(run, latest?.snapshot ?? from, name);
      if (latest && snapshot) file.write({ ...latest, snapshot });
      return snapshot;
    });
  }

  /** Undefined if the run has none, or an undo has outdated it. */
  latest(run: string): Snapshot | undefined {
    return new LatestFile(this.directory, run).read()?.snapshot;
  }

  /** Makes each run's next edit look at the whole root. */
  forgetLatest(): void {
    rmSync(this.directory.path("latest"), { recursive: true, force: true, maxRetries: 3 });
  }

  /** `from` as if one of its files held `bytes`, or without them did not exist. */
  withFile(run: string, from: Snapshot, name: string, bytes?: Buffer): Promise<Snapshot> {
    return whileStoring(this.home, async () => {
      const batch = new ObjectBatch(this.directory);
      const old = await this.trees.find(from.tree, name);
      const entry = bytes && { mode: typeof old === "object" ? old.mode : "100644", id: batch.add("blob", bytes) };
      const snapshot = { ...from, tree: await this.trees.update(from.tree, [[name, entry]], batch) };
      await keep(run, batch, snapshot);
      return snapshot;
    });
  }

  /** `from`, with a note that these are not the work of the call that it follows. */
  withOthers(run: string, from: Snapshot, names: Set<string>): Promise<Snapshot> {
    return whileStoring(this.home, async () => {
      const batch = new ObjectBatch(this.directory);
      const { later = [], lost, ...rest } = await this.notes(from);
      const notes = { ...rest, later: [...later, ...names], lost: lost?.filter(([name]) => !names.has(name)) };
      const snapshot = { ...from, notes: addNotes(batch, notes, from) };
      await keep(run, batch, snapshot, from);
      return snapshot;
    });
  }

  pack(run: string): Promise<void> {
    return packLoose(this.directory, run);
  }

  async compare(from: Snapshot, to: Snapshot): Promise<SnapshotDiff> {
    if (from.tree === to.tree && from.notes === to.notes) return NO_DIFFERENCE;
    const earlier = this.notes(from);
    const [old, now, differing] = await Promise.all([
      earlier,
      from.notes === to.notes ? earlier : this.notes(to),
      this.trees.diff(from.tree, to.tree),
    ]);
    const [was, is] = [versionsIn(old), versionsIn(now)];
    const changes = new Map<string, StateChange>();
    for (const { name, before, after } of differing)
      changes.set(name, { name, before: was(name, before.mode, before.id), after: is(name, after.mode, after.id) });
    const [oldBits, bits] = [new Map(old.permissions), new Map(now.permissions)];
    const chmodded = (name: string): boolean => !changes.has(name) && oldBits.get(name) !== bits.get(name);
    for (const name of [...oldBits.keys(), ...bits.keys()]) {
      const entry = chmodded(name) && (await this.trees.find(to.tree, name));
      if (typeof entry === "object")
        changes.set(name, { name, before: was(name, entry.mode, entry.id), after: is(name, entry.mode, entry.id) });
    }
    return differenceOf(old, now, [...changes.values()]);
  }

  /** Throws unless the bytes of each are stored. */
  async verify(entries: SnapshotEntry[]): Promise<void> {
    await whileStoring(this.home, () => this.treeOf(entries));
  }

  /** Keeps a value as JSON under a ref, or with none deletes the ref. */
  async save(ref: string, value: object | undefined): Promise<void> {
    await whileStoring(this.home, async () =>
      this.directory.git(value ? ["update-ref", ref, await this.put(value)] : ["update-ref", "-d", ref]),
    );
  }

  /** What was saved under the refs that match. */
  async load<T>(pattern: string): Promise<T[]> {
    if (!this.directory.exists) return [];
    const ids =
      (await this.directory.git(["for-each-ref", "--format=%(objectname)", pattern])).toString().match(/\w+/g) ?? [];
    return Promise.all(ids.map((id) => this.get<T>(id)));
  }

  async entries(snapshot: Snapshot): Promise<SnapshotEntry[]> {
    const version = versionsIn(await this.notes(snapshot));
    return namesIn(await this.directory.git(["ls-tree", "-r", "-z", snapshot.tree])).map((row) => {
      const [mode = "", , id = ""] = row.split(/[ \t]/, 3);
      const name = row.slice(row.indexOf("\t") + 1);
      return [name, version(name, mode, id)];
    });
  }

  read({ id }: Version): Promise<Buffer> {
    return this.directory.git(["cat-file", "blob", id]);
  }

  /** Writes the files into `target`, over whatever is there. */
  async write(entries: SnapshotEntry[], target: string): Promise<void> {
    await this.withEntries(entries, (index) =>
      this.directory.git(["checkout-index", "--all", "--force"], { ...index, GIT_WORK_TREE: target }),
    );
    for (const [name, version] of entries)
      if (version && version.mode !== LINK) chmodSync(pathOf(target, name), version.permissions);
  }

  /** A patch that `git apply` takes, with `prefix` before each name. */
  async patch(changes: StateChange[], prefix: string): Promise<Buffer> {
    const prefixes = [`--src-prefix=a/${prefix}`, `--dst-prefix=b/${prefix}`];
    return whileStoring(this.home, async () => {
      const trees = (["before", "after"] as const).map((side) =>
        this.treeOf(changes.map((change) => [change.name, change[side]])),
      );
      return this.directory.git([
        "diff-tree",
        "--patch",
        "--binary",
        "--no-renames",
        ...prefixes,
        ...(await Promise.all(trees)),
      ]);
    });
  }

  private treeOf(entries: SnapshotEntry[]): Promise<string> {
    return this.withEntries(entries, (index) => this.directory.git(["write-tree"], index).then(line));
  }

  private put(value: object): Promise<string> {
    return this.directory.git(["hash-object", "-w", "--stdin"], {}, Buffer.from(JSON.stringify(value))).then(line);
  }

  private async get<T>(id: string): Promise<T> {
    return JSON.parse((await this.directory.git(["cat-file", "blob", id])).toString()) as T;
  }

  /** `from` is already kept for the run. */
  private async amend(run: string, from: Snapshot, name: string): Promise<Snapshot | undefined> {
    const { root, trees } = this;
    const [old, oldNotes] = await Promise.all([trees.find(from.tree, name), this.notes(from)]);
    const stat = statIn(root);
    const found = stat(name);
    if (old === "ambiguous" || found === "closed") return undefined;
    const batch = new ObjectBatch(this.directory);
    const entry = found !== "absent" && canCopy(root, name, found) ? storeFile(root, name, batch, old) : undefined;
    if (found !== "absent" && !entry) return undefined;
    const tree = entry === old ? from.tree : await trees.update(from.tree, [[name, entry]], batch);
    const notes = amendedNotes(oldNotes, name, found, stat);
    const snapshot = { ...from, tree, notes: notes === oldNotes ? from.notes : addNotes(batch, notes, from) };
    await keep(run, batch, snapshot, from);
    return snapshot;
  }

  /** Each snapshot builds on the one before, so a process takes one of a root at a time. */
  private async serialized<T>(work: () => Promise<T>): Promise<T> {
    const { folder } = this.directory;
    const result = (queues.get(folder) ?? Promise.resolve()).then(() => whileStoring(this.home, work));
    const end = result.catch(() => undefined);
    queues.set(folder, end);
    await end;
    if (queues.get(folder) === end) queues.delete(folder);
    return result;
  }

  private async notes({ notes: id }: Snapshot): Promise<SnapshotNotes> {
    const notes = remembered.get(id) ?? (await this.get<SnapshotNotes>(id));
    remembered.set(id, notes);
    return notes;
  }

  private withEntries<T>(entries: SnapshotEntry[], work: (index: Variables) => Promise<T>): Promise<T> {
    const rows = entries.flatMap(([name, version]) => (version ? `${version.mode} ${version.id}\t${name}` : []));
    return this.directory.withIndex(async (index) => {
      await this.directory.git(["update-index", "-z", "--index-info"], index, nameList(rows));
      return work(index);
    });
  }
}

function addNotes(batch: ObjectBatch, notes: SnapshotNotes, kept: Snapshot | undefined): string {
  const bytes = Buffer.from(JSON.stringify(notes));
  const id = blobId(bytes);
  remembered.set(id, notes);
  return id === kept?.notes ? id : batch.add("blob", bytes);
}

/** Writes the batch, with refs for the parts of `snapshot` that are not already those of one that is `kept`. */
function keep(run: string, batch: ObjectBatch, snapshot: Snapshot, kept?: Snapshot): Promise<void> {
  if (snapshot.tree !== kept?.tree) batch.keep(run, "tree", snapshot.tree);
  if (snapshot.notes !== kept?.notes) batch.keep(run, "blob", snapshot.notes);
  return batch.write();
}

function isSameSnapshot(a: Snapshot, b: Snapshot): boolean {
  return a.tree === b.tree && a.notes === b.notes;
}
