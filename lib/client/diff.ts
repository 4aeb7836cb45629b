import { isDeepStrictEqual } from "node:util";
import { OutlastError, type Run, shownPath } from "#engine";
import { requireHere } from "../store/cluster.js";
import { type FileChange, keyFor, pathFor } from "../system/checkpoints/history.js";
import { CheckpointRepo } from "../system/checkpoints/repo.js";
import { UndoRecords } from "../system/checkpoints/undo.js";
import { decodeName, type Git, GitError, gitWith, namesIn } from "../system/git.js";
import type { CommitRange } from "./kind.js";
import { clientOf } from "./kinds.js";
import { resolveWork } from "./resolve.js";
import type { Session } from "./session.js";
import { settledHistory } from "./undo.js";

export interface DiffOptions {
  /** Covers every turn of the run's conversation, less what has been undone. */
  conversation?: boolean;
  /** Counts each file's lines. */
  stat?: boolean;
}

export interface ChangedFile {
  path: string;
  status: "added" | "modified" | "deleted";
  /** Only with `stat`. Null for a binary file. */
  insertions?: number | null;
  deletions?: number | null;
}

export interface RunDiff {
  id: string;
  files: ChangedFile[];
  /** For `git apply`. It is bytes, as files need not be UTF-8. */
  patch: Buffer;
}

export async function diff(session: Session, name: string, { conversation, stat }: DiffOptions): Promise<RunDiff> {
  const run = await resolveWork(session, name);
  const store = await session.store();
  requireHere(store, run, "see its changes");
  const git = gitWith(session.environment().shell);
  const range = await clientOf(run).commits?.(store, run, git);
  const found = range
    ? await commitDiff(git, run, range)
    : await checkpointDiff(
        session,
        run,
        conversation ? await conversationChanges(session, run) : (await settledHistory(session, run)).files,
      );
  return stat ? { ...found, files: await withLineCounts(git, found) } : found;
}

async function commitDiff(git: Git, { id }: Run, { repository, from, to }: CommitRange): Promise<RunDiff> {
  const compare = (...format: string[]): Promise<Buffer> =>
    git(repository, ["diff-tree", "-r", "--no-renames", ...format, from, to]).catch((error: unknown) => {
      if (!(error instanceof GitError && /bad object|unknown revision/.test(error.detail))) throw error;
      throw new OutlastError(`${repository} no longer has the commits of run ${id}.`);
    });
  const fields = namesIn(await compare("--name-status", "-z"));
  const files = fields.flatMap((name, index): ChangedFile[] => {
    if (index % 2 === 0) return [];
    const letter = fields[index - 1];
    return [{ path: decodeName(name), status: letter === "A" ? "added" : letter === "D" ? "deleted" : "modified" }];
  });
  return { id, files, patch: await compare("--patch", "--binary") };
}

async function checkpointDiff(session: Session, run: Run, files: FileChange[][]): Promise<RunDiff> {
  const env = session.environment().shell;
  const patches: Buffer[] = [];
  // A file that someone else changed in mid-run has one patch for each span between their edits.
  for (let span = 0; files.some((changes) => changes[span]); span++) {
    const changes = files.flatMap((all) => all[span] ?? []);
    for (const root of new Set(changes.map((change) => change.root))) {
      const own = changes.filter((change) => change.root === root);
      patches.push(
        await new CheckpointRepo(session.home, root, env).patch(own, shownPath(run, `${root}/`).replace(/^\//, "")),
      );
    }
  }
  const listed = files.flatMap((changes): ChangedFile[] =>
    changes.slice(0, 1).map(({ before, ...file }) => ({
      path: shownPath(run, pathFor(file)),
      status: !changes.at(-1)?.after ? "deleted" : before ? "modified" : "added",
    })),
  );
  return { id: run.id, files: listed.sort((a, b) => (a.path < b.path ? -1 : 1)), patch: Buffer.concat(patches) };
}

/** Each file's changes over all turns, joined where one turn began with the file as another left it. */
async function conversationChanges(session: Session, run: Run): Promise<FileChange[][]> {
  const turns = await (await session.store()).runs.turns(run.conversation);
  const byFile = new Map<string, FileChange[]>();
  for (const turn of turns.some(({ id }) => id === run.id) ? turns : [run]) {
    const changes = (await settledHistory(session, turn)).files.flat();
    const records = new UndoRecords(session.home, session.environment().shell, turn.id);
    const undone = new Set<string>();
    for (const root of new Set(changes.map((change) => change.root)))
      for (const file of (await records.read(root)).files) undone.add(keyFor(file));
    for (const change of changes.filter((file) => !undone.has(keyFor(file)))) {
      const spans = byFile.get(keyFor(change)) ?? [];
      byFile.set(keyFor(change), spans);
      const last = spans.at(-1);
      if (last?.root === change.root && isDeepStrictEqual(last.after, change.before)) last.after = change.after;
      else spans.push({ ...change });
    }
  }
  return [...byFile.values()]
    .map((spans) => spans.filter(({ before, after }) => !isDeepStrictEqual(before, after)))
    .filter((spans) => spans.length > 0);
}

async function withLineCounts(git: Git, { files, patch }: RunDiff): Promise<ChangedFile[]> {
  if (files.length === 0) return files;
  // In a repository's subfolder, git would skip the files outside it.
  const rows = namesIn(await git("/", ["apply", "--numstat", "-z", "--whitespace=nowarn"], { input: patch }));
  const counts = new Map<string, [number, number]>();
  for (const row of rows) {
    const [added, removed, ...name] = row.split("\t");
    const path = decodeName(name.join("\t"));
    const [insertions, deletions] = counts.get(path) ?? [0, 0];
    counts.set(path, [insertions + Number(added), deletions + Number(removed)]);
  }
  return files.map((file) => {
    const [insertions, deletions] = counts.get(file.path.replace(/^\//, "")) ?? [0, 0];
    // Git has a dash for each count of a binary file.
    return Number.isNaN(insertions)
      ? { ...file, insertions: null, deletions: null }
      : { ...file, insertions, deletions };
  });
}
