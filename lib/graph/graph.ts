import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { OutlastError, type Variables } from "#engine";
import { decodeName } from "../system/git.js";
import { type UnsupportedFiles, unsupportedAmong } from "./extract/unsupported.js";
import type { Changed, GraphDiff, GraphView } from "./model.js";
import { allLayers, GraphDatabase } from "./store/database.js";
import { Refresh } from "./store/refresh.js";
import { DETACHED, Repository } from "./store/repository.js";
import { LayerView } from "./store/view.js";

export interface GraphUpdate {
  branch: string;
  files: number;
  nodes: number;
  edges: number;
  /** How many files had contents that were new to the graph. */
  parsed: number;
}

export type Delta = Record<keyof GraphDiff, Record<keyof Changed<unknown>, number>>;

export interface GraphStatus extends GraphUpdate {
  commit: string | null;
  base_commit: string | null;
  /** How the working tree differs from the base. */
  delta: Delta;
  /** The branches that have been read or updated. */
  branches: { name: string; commit: string; delta: Delta }[];
  /** Files that were skipped or read in part. `line` is that of the first syntax error. */
  problems: { path: string; problem: string; line?: number }[];
  /** Source files in languages that the graph does not read. */
  unsupported: UnsupportedFiles[];
  path: string;
  bytes: number;
}

export interface GraphCollection {
  /** The branches and worktrees that are gone. */
  removed: string[];
  blobs: number;
  freed_bytes: number;
}

/** The code graph of a git repository, seen from one of its worktrees. Every read first brings it up to date. */
export class Graph {
  private constructor(
    readonly repository: Repository,
    readonly db: GraphDatabase,
  ) {}

  /** Creates the database if need be. The first read builds the graph. */
  static async open(cwd: string = process.cwd(), env: Variables = process.env): Promise<Graph> {
    const repository = await Repository.find(cwd, env);
    mkdirSync(dirname(databasePath(repository)), { recursive: true });
    return new Graph(repository, new GraphDatabase(databasePath(repository)));
  }

  /** Undefined outside a repository, and in one that has never had a graph. */
  static async existing(cwd: string = process.cwd(), env: Variables = process.env): Promise<Graph | undefined> {
    const repository = await Repository.find(cwd, env).catch((error) => {
      if (!(error instanceof OutlastError)) throw error;
    });
    if (!repository || !existsSync(databasePath(repository))) return undefined;
    return new Graph(repository, new GraphDatabase(databasePath(repository)));
  }

  /** The graph of a branch or any other revision; without one, of the working tree with its uncommitted edits. */
  view(revision?: string): Promise<GraphView> {
    return this.viewOf(this.refresh(), revision);
  }

  /** What changes on the way from one revision to another, or to the working tree. */
  async diff(from: string, to?: string): Promise<GraphDiff> {
    const refresh = this.refresh();
    return (await this.viewOf(refresh, from)).diffTo(await this.viewOf(refresh, to));
  }

  /** Does now what the next read of the working tree or of its branch would do. */
  async update(): Promise<GraphUpdate> {
    const refresh = this.refresh();
    const view = await this.catchUp(refresh);
    return { branch: view.branch, ...view.counts(), parsed: refresh.parsed };
  }

  /** Parses everything again, with HEAD as the base. Decisions stay. */
  build(): Promise<GraphUpdate> {
    this.db.emptyCache();
    return this.update();
  }

  async status(): Promise<GraphStatus> {
    const refresh = this.refresh();
    const view = await this.catchUp(refresh);
    const layer = await refresh.base();
    const base = new LayerView(this.db, layer, "base", layer.commit_id ?? undefined);
    const known = new Set(allLayers(this.db).map(({ name }) => name));
    const branches = [];
    for (const [name, commit] of await this.repository.branches()) {
      if (!known.has(`branch:${name}`)) continue;
      const branch = new LayerView(this.db, await refresh.commit(`branch:${name}`, commit), name, commit);
      branches.push({ name, commit, delta: deltaOf(base.diffTo(branch)) });
    }
    return {
      branch: view.branch,
      commit: view.commit ?? null,
      base_commit: layer.commit_id,
      ...view.counts(),
      parsed: refresh.parsed,
      delta: deltaOf(base.diffTo(view)),
      branches,
      problems: view.files().flatMap(({ path, problem }) => {
        const line = problem === "syntax" && view.facts(path)?.problemLine;
        return problem ? { path, problem, ...(line && { line }) } : [];
      }),
      unsupported: await this.unsupported(),
      path: this.db.path,
      bytes: this.db.bytes(),
    };
  }

  /** Forgets deleted branches and worktrees, moves the base to HEAD and compacts the file. Decisions stay. */
  async gc(): Promise<GraphCollection> {
    const { gc } = await import("./store/gc.js");
    const refresh = this.refresh();
    const { commit } = await this.catchUp(refresh);
    const onto = await refresh.commit(`commit:${commit}`, commit);
    const before = this.db.bytes();
    const { removed, blobs } = gc(this.db, new Set((await this.repository.branches()).keys()), onto.name);
    return { removed, blobs, freed_bytes: Math.max(0, before - this.db.bytes()) };
  }

  close(): void {
    this.db.close();
  }

  private async unsupported(): Promise<UnsupportedFiles[]> {
    const paths = new Set((await this.repository.workingNames()).map(({ name }) => decodeName(name)));
    return unsupportedAmong([...paths], (path) => existsSync(join(this.repository.root, path)));
  }

  private refresh(): Refresh {
    return new Refresh(this.db, this.repository);
  }

  private async catchUp(refresh: Refresh): Promise<LayerView> {
    const view = await this.viewOf(refresh);
    if (view.commit && view.branch !== DETACHED) await refresh.commit(`branch:${view.branch}`, view.commit);
    return view;
  }

  private async viewOf(refresh: Refresh, revision?: string): Promise<LayerView> {
    if (revision === undefined) {
      const [{ branch = DETACHED, commit }, layer] = await Promise.all([this.repository.head(), refresh.worktree()]);
      return new LayerView(this.db, layer, branch, commit);
    }
    const tip = (await this.repository.branches()).get(revision);
    const commit = tip ?? (await this.repository.commitOf(revision));
    const layer = await refresh.commit(tip ? `branch:${revision}` : `commit:${commit}`, commit);
    return new LayerView(this.db, layer, revision, commit);
  }
}

function databasePath({ commonDir }: Repository): string {
  return join(commonDir, "outlast", "graph.db");
}

function deltaOf({ nodes, edges }: GraphDiff): Delta {
  const count = ({ added, removed, changed }: Changed<unknown>) => ({
    added: added.length,
    removed: removed.length,
    changed: changed.length,
  });
  return { nodes: count(nodes), edges: count(edges) };
}
