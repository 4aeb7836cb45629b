import { groupBy, OutlastError } from "#engine";
import { type Excerpt, sharesOf, splitFile, taskOf } from "../../lib/kinds/scan/briefs.js";
import { DELETED_LINES, isSource, MAX_SHARE_LENGTH } from "../../lib/kinds/scan/file-rules.js";
import { branchName, type Followed, type Scanning, type ScanPlan } from "../../lib/kinds/scan/model.js";
import { type OldName, oldNamesOf } from "../../lib/kinds/scan/old-names.js";
import { digestOf, findingsCommit, type Mark, marksIn } from "../../lib/kinds/scan/queries/marks.js";
import { changesToRead, teamRulesAt } from "../../lib/kinds/scan/queries/team.js";
import { TEAM_FILE } from "../../lib/kinds/scan/team.js";
import { hashOf } from "../../lib/store/blobs.js";
import { isTestFile } from "../pattern/gate/layouts.js";
import type { Attempt } from "../runtime/attempt.js";
import { windowOf } from "../turn/briefing.js";
import { backgroundFor } from "./background.js";
import { contentOf, followFindings } from "./content.js";
import { knownFindings } from "./known.js";
import { markReached, type Touched, touchedIn } from "./reach.js";
import type { Change, GitSource } from "./source.js";

const DOCUMENT = /\.(md|mdx|rst|txt|adoc)$|(^|\/)(docs?\/|(LICENSE|NOTICE|AUTHORS|CHANGELOG)[^/]*$)/i;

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
  const [at, team] = [findingsCommit(mark), await teamRulesAt(source.git, setup, to)];
  const plan: ScanPlan = {
    range: { branch: branchName(setup), from, to },
    remark,
    mark: { commit: stored?.commit ?? null, digest: digestOf(stored) },
    earlier: await followFindings(source, mark?.findings ?? [], { at, to }, redact),
    files: [],
    files_scanned: 0,
    reviewed: [],
    shares: [],
    skipped: [],
    unreadable: [],
    secrets: [],
    team,
    is_repeat: at === to || undefined,
  };
  const { changes, ignored } = await changesToRead(source.git, setup, plan.range, team.ignore, mark?.ignored);
  plan.skipped = ignored.map((path) => ({ path, reason: `ignored by ${TEAM_FILE}` }));
  if (changes.length === 0) return plan;

  // A token is about three characters, so this fills a third of the window.
  const room = Math.min(MAX_SHARE_LENGTH, await windowOf(attempt, run.spec.model));
  const { parts, unknown, touched } = await readChanges(attempt, source, plan, changes, room);
  if (setup.since) plan.touched = await store.blobs.put(run.id, JSON.stringify(touched));
  if (at !== to) await markReached(attempt, source, plan, touched, at);
  const done = new Set(mark?.reviewed);
  const left = parts.filter(({ key }) => !done.has(key)).sort((a, b) => rankOf(a.path) - rankOf(b.path));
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

/** Source is read first, so that a limit cuts off the documents. */
function rankOf(path: string): number {
  if (isTestFile(path)) return 2;
  if (isSource(path)) return 0;
  return DOCUMENT.test(path) ? 3 : 1;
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
): Promise<{ parts: Part[]; unknown: Followed[]; touched: Touched }> {
  const { setup } = source;
  const checkout = await source.checkout(plan.range.to);
  const { open, dismissedIn } = await knownFindings(store, setup, plan);
  const shown = (path: string): string => path.slice(setup.folder.length);

  const touched: Touched = [];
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
      touched.push(touchedIn(path, content.rows, names));
    }
  }
  const unknown = open.filter(
    ({ lost, path, verdict }) => lost && verdict !== "rejected" && path.startsWith(setup.folder),
  );
  return { parts, unknown, touched };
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
  const findings = share.flatMap(({ open, dismissed }) => [...open, ...dismissed]);
  return {
    task: attempt.redact(taskOf(source.setup, share, await backgroundFor(attempt, source, range, share, budget))),
    open: findings.map(({ fingerprint }) => fingerprint),
    edited: findings.filter(({ edited }) => edited).map(({ fingerprint }) => fingerprint),
  };
}
