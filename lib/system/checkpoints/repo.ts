import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, linkSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import { type Snapshot, succeeds, type Variables } from "#engine";
import { hashOf } from "../../store/blobs.js";
import { type Git, gitWith, isCheckoutTop, line, nameList, namesIn, pathOf } from "../git.js";
import { type Home, privateFolder, unstoredId, writePrivate } from "../home.js";
import { stagingFolder } from "../leftovers.js";
import { pathOutside } from "../programs.js";
import { type GitNames, listRoot, type SnapshotScope } from "./listing.js";
import { whileStoring } from "./lock.js";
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

/** These outrank a project's `.gitattributes`, so bytes go in and come out as they are. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";
const CONFIG = `[core]
repositoryformatversion = 0
protectNTFS = false
quotePath = false
fsync = loose-object,reference
fsyncMethod = batch
`;

/** The notes of the latest snapshots by id, since the end of a call reads those of its beginning. */
const remembered = new LRUCache<string, SnapshotNotes>({ max: 8 });

/** One for each folder, shared by its runs, so that a file is stored once. */
export function checkpointRepoPath(home: Home, root: string): string {
  return join(home.data, "checkpoints", hashOf(root).slice(0, 32));
}

/** The refs under this keep a top-level run's snapshots, and its sub-agents'. */
export function refsOf(run: string): string {
  return `refs/runs/${hashOf(run).slice(0, 32)}`;
}

/** A git directory of Outlast's own for one root. Each operation has an index to itself, so none needs a lock. */
export class CheckpointRepo {
  private readonly folder: string;
  private readonly git: Git;

  constructor(
    private readonly home: Home,
    readonly root: string,
    env: Variables,
  ) {
    this.folder = checkpointRepoPath(home, root);
    this.git = gitWith({ ...env, PATH: pathOutside([root], env) });
  }

  /** The objects are on disk and kept for `run` by the time this returns. `from` is the baseline that it follows. */
  async snapshot(
    run: string,
    hides: (path: string) => boolean,
    { from, ...scope }: SnapshotScope & { from?: Snapshot } = {},
  ): Promise<Snapshot> {
    const old = from && (await this.notes(from));
    return whileStoring(this.home, async () => {
      this.create();
      const { files, notes } = await listRoot(this.root, {
        ...scope,
        hides,
        earlier: old?.marks,
        names: (folder) => this.names(folder),
      });
      const isSame = from && JSON.stringify(notes) === JSON.stringify(old);
      const [tree, blob] = await Promise.all([this.store(files), isSame ? from.notes : this.put(notes)]);
      await this.keep(run, [tree, blob]);
      remembered.set(blob, notes);
      return { root: this.root, tree, notes: blob, ...(scope.partial && { partial: true }) };
    });
  }

  /** `from` with one of its files read again. Undefined for a file that it lacks, which needs a full listing. */
  async amend(run: string, from: Snapshot, name: string): Promise<Snapshot | undefined> {
    const literal = { GIT_LITERAL_PATHSPECS: "1" };
    if ((await this.runGit(["ls-tree", from.tree, "--", name], literal)).length === 0) return undefined;
    return this.withIndex(async (index) => {
      await this.runGit(["read-tree", from.tree], index);
      return whileStoring(this.home, async () => {
        await this.runGit(["update-index", "--remove", "--", name], { ...index, GIT_WORK_TREE: this.root });
        const tree = line(await this.runGit(["write-tree"], index));
        await this.keep(run, [tree]);
        return { ...from, tree };
      });
    });
  }

  /** `from` as if one of its files held `bytes`, or without them did not exist. */
  async withFile(run: string, from: Snapshot, name: string, bytes?: Buffer): Promise<Snapshot> {
    const entries = new Map(await this.entries(from));
    return whileStoring(this.home, async () => {
      const id = bytes && line(await this.runGit(["hash-object", "-w", "--stdin"], {}, bytes));
      entries.set(name, id ? { mode: "100644", permissions: 0o644, ...entries.get(name), id } : null);
      const tree = await this.treeOf([...entries]);
      await this.keep(run, [tree]);
      return { ...from, tree };
    });
  }

  async compare(from: Snapshot, to: Snapshot): Promise<SnapshotDiff> {
    if (from.tree === to.tree && from.notes === to.notes) return NO_DIFFERENCE;
    const earlier = this.notes(from);
    const [old, now, raw] = await Promise.all([
      earlier,
      from.notes === to.notes ? earlier : this.notes(to),
      from.tree === to.tree
        ? []
        : this.runGit(["diff-tree", "-r", "-z", "--no-renames", from.tree, to.tree]).then(namesIn),
    ]);
    const [was, is] = [versionsIn(old), versionsIn(now)];
    const changes = new Map<string, StateChange>();
    for (let index = 0; index < raw.length; index += 2) {
      const [oldMode = "", mode = "", oldId = "", id = ""] = (raw[index] ?? "").slice(1).split(" ");
      const name = raw[index + 1] ?? "";
      changes.set(name, { name, before: was(name, oldMode, oldId), after: is(name, mode, id) });
    }
    const [oldBits, bits] = [new Map(old.permissions), new Map(now.permissions)];
    const chmodded = (name: string): boolean => !changes.has(name) && oldBits.get(name) !== bits.get(name);
    if ([...oldBits.keys(), ...bits.keys()].some(chmodded)) {
      for (const [name, after] of await this.entries(to))
        if (after && chmodded(name)) changes.set(name, { name, before: was(name, after.mode, after.id), after });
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
      this.runGit(value ? ["update-ref", ref, await this.put(value)] : ["update-ref", "-d", ref]),
    );
  }

  /** What was saved under the refs that match. */
  async load<T>(pattern: string): Promise<T[]> {
    if (!existsSync(join(this.folder, "HEAD"))) return [];
    const ids = (await this.runGit(["for-each-ref", "--format=%(objectname)", pattern])).toString().match(/\w+/g) ?? [];
    return Promise.all(ids.map((id) => this.get<T>(id)));
  }

  async entries(snapshot: Snapshot): Promise<SnapshotEntry[]> {
    const version = versionsIn(await this.notes(snapshot));
    return namesIn(await this.runGit(["ls-tree", "-r", "-z", snapshot.tree])).map((row) => {
      const [mode = "", , id = ""] = row.split(/[ \t]/, 3);
      const name = row.slice(row.indexOf("\t") + 1);
      return [name, version(name, mode, id)];
    });
  }

  read({ id }: Version): Promise<Buffer> {
    return this.runGit(["cat-file", "blob", id]);
  }

  /** Writes the files into `target`, over whatever is there. */
  async write(entries: SnapshotEntry[], target: string): Promise<void> {
    await this.withEntries(entries, (index) =>
      this.runGit(["checkout-index", "--all", "--force"], { ...index, GIT_WORK_TREE: target }),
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
      return this.runGit([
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
    return this.withEntries(entries, (index) => this.runGit(["write-tree"], index).then(line));
  }

  private put(value: object): Promise<string> {
    return this.runGit(["hash-object", "-w", "--stdin"], {}, Buffer.from(JSON.stringify(value))).then(line);
  }

  private async get<T>(id: string): Promise<T> {
    return JSON.parse((await this.runGit(["cat-file", "blob", id])).toString()) as T;
  }

  private async keep(run: string, ids: string[]): Promise<void> {
    const refs = ids.map((id) => `update ${refsOf(run)}/${id}-${randomUUID()} ${id}\n`);
    await this.runGit(["update-ref", "--stdin"], {}, Buffer.from(refs.join("")));
  }

  /** Not by `git init`, since two at once collide. HEAD comes last: its presence means that the repository is complete. */
  private create(): void {
    const { folder } = this;
    if (existsSync(join(folder, "HEAD"))) return;
    privateFolder(dirname(folder));
    for (const name of ["objects", "refs", "info"]) privateFolder(folder, name);
    writePrivate(join(folder, "config"), CONFIG);
    writePrivate(join(folder, "info/attributes"), ATTRIBUTES);
    writePrivate(join(folder, "HEAD"), "ref: refs/heads/none\n");
  }

  /** The user's repository decides what is ignored, unless there is none or it ignores the whole folder. */
  private async names(folder: string): Promise<GitNames> {
    const listWith = async (variables: Variables): Promise<GitNames> => {
      const list = (...flags: string[]): Promise<string[]> =>
        this.git(folder, ["ls-files", "-z", "--others", "--exclude-standard", ...flags], { variables }).then(namesIn);
      const [visible, ignored] = await Promise.all([list("--cached"), list("--ignored", "--directory")]);
      return { visible, ignored };
    };
    const blank = { GIT_DIR: this.folder, GIT_WORK_TREE: folder, GIT_INDEX_FILE: join(this.folder, "no-index") };
    if (isCheckoutTop(folder)) return listWith({}).catch(() => listWith(blank));
    const isTheirs =
      (await succeeds(this.git(folder, ["rev-parse", "--show-toplevel"]))) &&
      !(await succeeds(this.git(folder, ["check-ignore", "--quiet", "."])));
    return listWith(isTheirs ? {} : blank);
  }

  /** Begins from the last snapshot's index, so that only changed files are read. */
  private store(files: string[]): Promise<string> {
    const last = join(this.folder, "index");
    return this.withIndex(async (index) => {
      // A link keeps the time that git compares with files' own. Git replaces an index, and never writes into one.
      if (existsSync(last)) linkSync(last, index.GIT_INDEX_FILE);
      const inRoot = { ...index, GIT_WORK_TREE: this.root };
      const wanted = new Set(files);
      const gone = namesIn(await this.runGit(["ls-files", "-z"], inRoot)).filter((name) => !wanted.has(name));
      if (gone.length > 0)
        await this.runGit(["update-index", "--force-remove", "-z", "--stdin"], inRoot, nameList(gone));
      await this.runGit(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], inRoot, nameList(files));
      const tree = line(await this.runGit(["write-tree"], inRoot));
      renameSync(index.GIT_INDEX_FILE, last);
      return tree;
    });
  }

  private async notes({ notes }: Snapshot): Promise<SnapshotNotes> {
    return remembered.get(notes) ?? this.get<SnapshotNotes>(notes);
  }

  private withEntries<T>(entries: SnapshotEntry[], work: (index: Variables) => Promise<T>): Promise<T> {
    const rows = entries.flatMap(([name, version]) => (version ? `${version.mode} ${version.id}\t${name}` : []));
    return this.withIndex(async (index) => {
      await this.runGit(["update-index", "-z", "--index-info"], index, nameList(rows));
      return work(index);
    });
  }

  private async withIndex<T>(work: (index: { GIT_INDEX_FILE: string }) => Promise<T>): Promise<T> {
    const path = join(privateFolder(stagingFolder(this.home)), unstoredId());
    try {
      return await work({ GIT_INDEX_FILE: path });
    } finally {
      rmSync(path, { force: true });
    }
  }

  private runGit(args: string[], more: Variables = {}, input?: Buffer): Promise<Buffer> {
    const variables = { GIT_DIR: this.folder, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", ...more };
    return this.git(more.GIT_WORK_TREE ?? this.folder, args, { input, variables });
  }
}
