import type { Repository } from "../store/repository.js";

export interface ReflogEntry {
  commit: string;
  /** In seconds. */
  at: number;
  subject: string;
}

export interface BranchCommit extends ReflogEntry {
  branch: string;
}

const MAX_ENTRIES = 2000;
const COMMITTED = /^(commit|cherry-pick|revert|am)\b|: Merge made by /;
const REPLAYED = /^[^:]*\((pick|reword|edit|squash|fixup|continue)\): /;
const SWITCHED = /^checkout: moving from (\S+) to (\S+)$/;
const RENAMED = /^Branch: renamed refs\/heads\/(\S+) to refs\/heads\/(\S+)$/;
const REBASED = /^[^:]*\(finish\): returning to refs\/heads\/(\S+)$/;

/** The reflog of each ref, oldest entry first. */
export async function reflogs(repository: Repository, refs: readonly string[]): Promise<Map<string, ReflogEntry[]>> {
  const logs = new Map<string, ReflogEntry[]>(refs.map((ref) => [ref, []]));
  if (refs.length === 0) return logs;
  const asked = ["log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gD %gs", "--stdin"];
  const limit = `--max-count=${MAX_ENTRIES * refs.length}`;
  const rows = await repository.lines([...asked, limit], refs);
  for (const row of rows.reverse()) {
    const [, commit = "", ref = "", at, subject = ""] = /^(\w+) (\S+)@\{(\d+)\} (.*)$/.exec(row) ?? [];
    logs.get(ref)?.push({ commit, at: Number(at), subject });
  }
  return logs;
}

export function renamesIn(log: readonly ReflogEntry[]): Array<{ from: string; to: string; at: number }> {
  return log.flatMap(({ subject, at }) => {
    const [, from, to] = RENAMED.exec(subject) ?? [];
    return from && to ? { from, to, at } : [];
  });
}

export function isCreation(entry: ReflogEntry | undefined): entry is ReflogEntry {
  return entry?.subject.startsWith("branch: Created") ?? false;
}

/**
 * The commits that were made on each branch, as opposed to those that it only moved to. HEAD's log also covers
 * deleted branches. `current` is the branch that the log ends on.
 */
export function commitsMade(log: readonly ReflogEntry[], current: string): BranchCommit[] {
  const moveIn = ({ subject }: ReflogEntry): RegExpExecArray | null => SWITCHED.exec(subject) ?? RENAMED.exec(subject);
  let branch = log.map(moveIn).find(Boolean)?.[1] ?? current;
  let replayed: ReflogEntry[] = [];
  const made: BranchCommit[] = [];
  for (const entry of log) {
    const rebased = REBASED.exec(entry.subject)?.[1];
    branch = rebased ?? moveIn(entry)?.[2] ?? branch;
    const [, from, to] = RENAMED.exec(entry.subject) ?? [];
    if (to) for (const earlier of made) if (earlier.branch === from) earlier.branch = to;

    if (REPLAYED.test(entry.subject)) replayed.push(entry);
    else if (COMMITTED.test(entry.subject)) made.push({ ...entry, branch });
    else {
      if (rebased) made.push(...replayed.map((pick) => ({ ...pick, branch })));
      replayed = [];
    }
  }
  return made;
}
