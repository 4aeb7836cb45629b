import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { deflateSync } from "node:zlib";
import { codeOf, messageOf, OutlastError, type Variables } from "#engine";
import { hashOf } from "../../store/blobs.js";
import { type Git, gitWith } from "../git.js";
import { type Home, privateFolder, unstoredId, writePrivate } from "../home.js";
import { stagingFolder } from "../leftovers.js";

/** These outrank a project's `.gitattributes`, so bytes go in and come out as they are. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";
const CONFIG = `[core]
repositoryformatversion = 0
protectNTFS = false
quotePath = false
fsync = loose-object,reference
fsyncMethod = batch
`;

/** The refs under this keep a top-level run's snapshots, and its sub-agents'. */
export function refsOf(run: string): string {
  return `refs/runs/${hashOf(run).slice(0, 32)}`;
}

/** A git directory of Outlast's own. It needs nothing of the user's repository, whatever becomes of that. */
export class GitDirectory {
  /** Runs git as the user has set it up. */
  readonly userGit: Git;

  constructor(
    readonly home: Home,
    readonly folder: string,
    env: Variables,
    roots: string[] = [],
  ) {
    const git = gitWith(env);
    this.userGit = (cwd, args, options) => git(cwd, args, { ...options, roots });
  }

  path(...names: string[]): string {
    return join(this.folder, ...names);
  }

  /** HEAD's presence means that the directory is complete. */
  get exists(): boolean {
    return existsSync(this.path("HEAD"));
  }

  /** Changes whenever objects may have been deleted, which outdates what any process remembers of them. */
  get generation(): string {
    const { ino, ctimeMs } = statSync(this.path("HEAD"));
    return `${ino} ${ctimeMs}`;
  }

  /** Not by `git init`, since two at once collide. */
  create(): void {
    if (this.exists) return;
    privateFolder(dirname(this.folder));
    for (const name of ["objects", "refs", "info"]) privateFolder(this.folder, name);
    writePrivate(this.path("config"), CONFIG);
    writePrivate(this.path("info/attributes"), ATTRIBUTES);
    this.beginGeneration();
  }

  beginGeneration(): void {
    writePrivate(this.path("HEAD"), "ref: refs/heads/none\n");
  }

  git(args: string[], more: Variables = {}, input?: Buffer): Promise<Buffer> {
    const variables = { GIT_DIR: this.folder, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", ...more };
    return this.userGit(more.GIT_WORK_TREE ?? this.folder, args, { input, variables });
  }

  /** Each operation has an index to itself, so none needs a lock. */
  async withIndex<T>(work: (index: { GIT_INDEX_FILE: string }) => Promise<T>): Promise<T> {
    const path = join(privateFolder(stagingFolder(this.home)), unstoredId());
    try {
      return await work({ GIT_INDEX_FILE: path });
    } finally {
      rmSync(path, { force: true });
    }
  }
}

/** Loose objects and refs, written in git's format. Starting git for a few would cost more than all the rest of a step. */
export class ObjectBatch {
  private readonly objects = new Map<string, Buffer>();
  private readonly refs = new Map<string, Buffer>();

  constructor(private readonly directory: GitDirectory) {}

  /** Gives the object's id. */
  add(type: "blob" | "tree", content: Buffer): string {
    const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
    const id = createHash("sha1").update(object).digest("hex");
    const path = this.directory.path("objects", id.slice(0, 2), id.slice(2));
    if (!existsSync(path)) this.objects.set(path, deflateSync(object, { level: 1 }));
    return id;
  }

  /** Keeps the object, and all that it holds, until the run is removed. */
  keep(run: string, type: "blob" | "tree", id: string): void {
    const path = this.directory.path(refsOf(run), `${type}-${id}`);
    if (!existsSync(path)) this.refs.set(path, Buffer.from(`${id}\n`));
  }

  /** No file has its name before its bytes are on the disk, and no ref before its objects. */
  async write(): Promise<void> {
    if (this.objects.size + this.refs.size === 0) return;
    const staging = privateFolder(stagingFolder(this.directory.home));
    const files = [...this.objects, ...this.refs].map(([path, bytes]) => ({
      path,
      bytes,
      staged: join(staging, unstoredId()),
    }));
    const writes = files.map(({ staged, bytes }) => writeFile(staged, bytes, { mode: 0o600, flush: true }));
    try {
      await Promise.all(writes);
      for (const { staged, path } of files) moveInto(staged, path);
    } catch (error) {
      await Promise.allSettled(writes);
      for (const { staged } of files) rmSync(staged, { force: true });
      throw new OutlastError(messageOf(error));
    }
  }
}

/** Packing removes the folders that it empties, at any moment. */
function moveInto(staged: string, path: string, tries = 3): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    renameSync(staged, path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || tries === 1) throw error;
    moveInto(staged, path, tries - 1);
  }
}
