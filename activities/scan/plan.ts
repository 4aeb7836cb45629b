import { resolve } from "node:path";
import { groupBy, OutlastError, ToolError } from "#engine";
import { type Excerpt, sharesOf, splitFile, taskOf } from "../../lib/kinds/scan/briefs.js";
import { DELETED_LINES, isSource, MAX_SHARE_LENGTH } from "../../lib/kinds/scan/file-rules.js";
import {
  branchName,
  codeOfLine,
  type Followed,
  questionOf,
  type Scanning,
  type ScanPlan,
} from "../../lib/kinds/scan/model.js";
import { mentionsText, type OldName, oldNamesOf } from "../../lib/kinds/scan/old-names.js";
import { dismissalsIn } from "../../lib/kinds/scan/queries/findings.js";
import { digestOf, findingsCommit, type Mark, marksIn } from "../../lib/kinds/scan/queries/marks.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Attempt } from "../runtime/attempt.js";
import { Roots } from "../tools/files/roots.js";
import { changeImpact } from "../tools/graph/impact-of-change.js";
import { windowOf } from "../turn/briefing.js";
import { contentOf, followFindings } from "./content.js";
import type { Change, GitSource } from "./source.js";

const MAX_OLD_NAMES = 200;

/** One reviewer's part of a scan. It is stored as a blob. */
export interface Share extends Omit<Scanning, "folder"> {
  task: string;
}

/** A piece, with the names that its file's change removed. */
type Part = Excerpt & { key: string; names: OldName[] };

type Start = { from: string | null; remark?: string };

/** Settles the range, and cuts its change into the reviewers' tasks. With no change it makes no checkout. */
export async function planScan(attempt: Attempt, source: GitSource, to: string): Promise<ScanPlan> {
  const { store, run, redact } = attempt;
  const { setup } = source;
  const stored = await marksIn(store).of(setup);
  const mark = stored ?? (await localMark(attempt, source, to));
  const { from, remark } = await startOf(source, mark?.commit ?? null, to);
  const plan: ScanPlan = {
    range: { branch: branchName(setup), from, to },
    remark,
    mark: { commit: stored?.commit ?? null, digest: digestOf(stored) },
    earlier: await followFindings(source, mark?.findings ?? [], { at: findingsCommit(mark), to }, redact),
    files: [],
    files_scanned: 0,
    reviewed: [],
    shares: [],
    skipped: [],
    unreadable: [],
    secrets: [],
  };
  const changes = from === to ? [] : await source.changes(from, to);
  if (changes.length === 0) return plan;

  // A token is about three characters, so this fills a third of the window.
  const room = Math.min(MAX_SHARE_LENGTH, await windowOf(attempt, run.spec.model));
  const { parts, unknown } = await readChanges(attempt, source, plan, changes, room);
  const done = new Set(mark?.reviewed);
  const left = parts.filter(({ key }) => !done.has(key));
  plan.reviewed = parts.map(({ key }) => key).filter((key) => done.has(key));
  plan.files_scanned = new Set(left.map(({ path }) => path)).size;
  if (left.length === 0) return plan;

  const listed = new Set(left.flatMap(({ open }) => open));
  const unlisted = unknown.filter((finding) => !listed.has(finding));
  const asked = [...groupBy(unlisted, ({ path }) => path)].map(([path, open]): Part => {
    const excerpt = { path: path.slice(setup.folder.length), how: "changed earlier", rows: [], open, dismissed: [] };
    return { ...excerpt, key: keyOf(excerpt), names: [] };
  });
  for (const share of sharesOf([...left, ...asked], room)) {
    const blob = await store.blobs.put(run.id, JSON.stringify(await briefFor(attempt, source, plan, share, room / 10)));
    plan.shares.push({ blob, pieces: share.map(({ path, key }) => ({ path: setup.folder + path, key })) });
  }
  return plan;
}

/** The first scan of a remote's branch goes on from the scans of the local one, unless those read unpushed commits. */
async function localMark({ store }: Attempt, source: GitSource, to: string): Promise<Mark | undefined> {
  const mark = source.setup.remote ? await marksIn(store).of({ ...source.setup, remote: undefined }) : undefined;
  const at = findingsCommit(mark);
  return at && (await source.mergeBase(at, to)) === at ? mark : undefined;
}

async function startOf(source: GitSource, mark: string | null, to: string): Promise<Start> {
  const { since } = source.setup;
  if (since) {
    const from = await source.mergeBase(since, to);
    if (!from)
      throw new OutlastError(
        `${since} has no commit in common with ${branchName(source.setup)}. In a shallow clone, run \`git fetch --unshallow\`.`,
      );
    return { from };
  }
  if (!mark || mark === to || (await source.mergeBase(mark, to)) === mark) return { from: mark };
  const rewritten = `History was rewritten since the last scan, at ${mark.slice(0, 8)}`;
  return (await source.commit(mark))
    ? { from: mark, remark: `${rewritten}, so this one read all that differs from that commit.` }
    : { from: null, remark: `${rewritten}, and that commit is gone, so this one read everything.` };
}

/** Files each change in `plan`. It gives the pieces to review, and the findings that a reviewer must judge again. */
async function readChanges(
  { store, signal, redact }: Attempt,
  source: GitSource,
  plan: ScanPlan,
  changes: readonly Change[],
  room: number,
): Promise<{ parts: Part[]; unknown: Followed[] }> {
  const { setup } = source;
  const checkout = await source.checkout(plan.range.to);
  const dismissed = await dismissalsIn(store, setup.repository);
  const open = plan.earlier.filter(({ fingerprint, deleted }) => !deleted && !dismissed.has(fingerprint));
  const shown = (path: string): string => path.slice(setup.folder.length);
  const dismissedIn = (path: string, lines: readonly string[]): Followed[] =>
    [...dismissed].flatMap(([id, dismissal]) => {
      const followed = plan.earlier.find(({ fingerprint }) => fingerprint === id);
      if (followed) return followed.path === path && !followed.deleted ? [followed] : [];
      if (dismissal?.path !== path || dismissal.question !== questionOf(setup)) return [];
      const line = lines.findIndex((text) => codeOfLine(text) === dismissal.code) + 1;
      return line > 0 ? [{ ...dismissal, line }] : [];
    });

  const parts: Part[] = [];
  for (const change of changes) {
    signal.throwIfAborted();
    const { path, status, was, blobs } = change;
    const content = await contentOf(source, checkout, change);
    if ("skipped" in content) {
      plan.skipped.push({ path, reason: content.skipped });
      if (content.secret) plan.secrets.push(content.secret);
    } else if ("unreadable" in content) plan.unreadable.push({ path, reason: content.unreadable });
    else {
      const added = plan.range.from ? "added" : "whole";
      const rows = status === "D" ? content.rows.slice(0, DELETED_LINES) : content.rows;
      const file = {
        path: shown(path),
        how: { A: added, D: "deleted", M: "changed", T: "added", R: `renamed from ${shown(was)}` }[status],
        // A line that is cut into pieces is masked first, since a piece of a credential might not be recognized.
        rows: rows.map((row) => (row.text.length > room ? { ...row, text: redact(row.text) } : row)),
        open: open.filter((finding) => finding.path === path),
        dismissed: dismissedIn(path, content.lines),
      };
      const names = oldNamesOf(shown(was), status === "D" ? undefined : file.path, content.rows);
      parts.push(...splitFile(file, room).map((piece) => ({ ...piece, key: keyOf(piece, ...blobs), names })));
      plan.files.push(path);
    }
  }
  return { parts, unknown: open.filter(({ lost, path }) => lost && path.startsWith(setup.folder)) };
}

function keyOf({ path, how, rows }: Excerpt, ...blobs: string[]): string {
  return hashOf(JSON.stringify([path, how, blobs, rows])).slice(0, 20);
}

async function briefFor(
  attempt: Attempt,
  source: GitSource,
  { range }: ScanPlan,
  share: Part[],
  budget: number,
): Promise<Share> {
  const { folder } = source.setup;
  const root = resolve(await source.checkout(range.to), folder);
  const names = share.flatMap((part) => part.names);
  const words = [...new Set(names.map(({ word }) => word))].slice(0, MAX_OLD_NAMES);
  const mentions = await source.mentions(range.to, words);
  // Only the first few are listed, and prose must not crowd out the callers.
  mentions.sort((a, b) => Number(isSource(b.path)) - Number(isSource(a.path)));
  const shown = mentions.map(({ path, line, text }) => ({ path: path.slice(folder.length), line, text }));
  const users = {
    ofChanged: range.from ? await affectedBy(attempt, root, share, budget) : undefined,
    ofOldNames: mentionsText(names, shown, budget),
  };
  const findings = share.flatMap(({ open, dismissed }) => [...open, ...dismissed]);
  return {
    task: attempt.redact(taskOf(source.setup, share, users)),
    open: findings.map(({ fingerprint }) => fingerprint),
    edited: findings.filter(({ edited }) => edited).map(({ fingerprint }) => fingerprint),
  };
}

/** A scan can do without the graph, so its failure is only a notice. */
async function affectedBy(attempt: Attempt, root: string, share: Part[], budget: number): Promise<string | undefined> {
  const { run, store, environment, signal } = attempt;
  const files = share.map(({ path, rows }) => ({
    path,
    lines: rows.filter(({ mark }) => mark === "+" || mark === "-").map(({ after }) => after),
  }));
  const roots = new Roots({ ...run.spec, roots: [root] }, store.home, environment.shell.HOME);
  try {
    return (await changeImpact.run({ files }, { roots, env: environment.shell, budget, signal })).text;
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof ToolError)) throw error;
    await attempt.notice("graph", `The scan goes on without the code graph. ${error.message}`);
    return undefined;
  }
}
