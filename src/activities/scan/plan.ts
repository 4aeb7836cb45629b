import { readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { OutlastError, ToolError } from "../../core/errors.js";
import { type Excerpt, sharesOf, taskOf } from "../../core/scan/briefs.js";
import { branchName, type Followed, type ScanPlan } from "../../core/scan/model.js";
import { lineAfter, type Row, rowsOf } from "../../core/scan/patch.js";
import { isSecret } from "../../store/secret-paths.js";
import type { Attempt } from "../attempt.js";
import { windowOf } from "../briefing.js";
import { Roots } from "../files/roots.js";
import { linesOf } from "../files/text-file.js";
import { changeImpact } from "./impact.js";
import type { Change, Source } from "./source.js";

/** In characters. Past this a model's attention thins, however large its window. */
const LARGEST_SHARE = 60_000;
const LARGEST_FILE_BYTES = 512 * 1024;
/** The start of a deleted file is enough to say what to search for. */
const DELETED_LINES = 100;
const GENERATED =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|min\.(js|css)|(js|css)\.map)$/;

/** One agent's part of a scan. It is stored as a blob. */
export interface Share {
  task: string;
  /** The fingerprints of the earlier findings in its files. */
  open: string[];
}

/** Settles the range, and cuts its change into the agents' tasks. With no change it reads no file. */
export async function planScan(attempt: Attempt, source: Source): Promise<ScanPlan> {
  const { store, run, redact } = attempt;
  const { setup } = source;
  const [mark, to] = await Promise.all([store.marks.of(setup), source.tip()]);
  const { from, remark } = await startOf(source, mark?.commit, to);
  const earlier: Followed[] = mark?.findings ?? [];
  const range = { branch: branchName(setup), from, to };
  const plan: ScanPlan = {
    range,
    remark,
    mark: mark?.commit ?? null,
    earlier,
    shares: [],
    files_scanned: 0,
    skipped: [],
  };
  const changes = from === to ? [] : await source.changes(from, to);
  if (!from) {
    const present = new Set(changes.map(({ path }) => path));
    for (const finding of earlier) finding.lost = !present.has(finding.path);
  }
  if (changes.length === 0) return plan;

  const checkout = await source.checkout(to);
  const dismissed = await store.marks.dismissed(setup.repository);
  const files: Excerpt[] = [];
  // Paired before any path is rewritten, since one file may take another's name.
  const paired = changes.map((change) => ({ change, own: earlier.filter(({ path }) => path === change.was) }));
  for (const { change, own } of paired) {
    attempt.signal.throwIfAborted();
    const { path, status, was } = change;
    const read = await contentOf(source, checkout, change);
    for (const finding of own) {
      const line =
        status === "D" ? undefined : "reason" in read ? finding.line : lineAfter(finding, read.rows, read.lines);
      Object.assign(finding, { path, line: line ?? finding.line, lost: line === undefined });
    }
    if ("reason" in read) {
      plan.skipped.push({ path, reason: read.reason });
      continue;
    }
    const shown = (full: string): string => full.slice(setup.folder.length);
    const how = {
      A: from ? "added" : "whole",
      D: "deleted",
      M: "changed",
      T: "added",
      R: `renamed from ${shown(was)}`,
    };
    files.push({
      path: shown(path),
      how: how[status],
      rows: read.rows,
      open: own.filter(({ fingerprint }) => !dismissed.has(fingerprint)),
      dismissed: own.filter(({ fingerprint }) => dismissed.has(fingerprint)),
    });
  }

  // A token is about three characters, so this fills a third of the window.
  const room = Math.min(LARGEST_SHARE, await windowOf(attempt, run.spec.model));
  for (const share of sharesOf(files, room)) {
    const affected = from ? await affectedBy(attempt, resolve(checkout, setup.folder), share, room / 10) : undefined;
    const open = share.flatMap((file) => [...file.open, ...file.dismissed].map(({ fingerprint }) => fingerprint));
    const task = redact(taskOf(setup, share, affected));
    plan.shares.push(await store.blobs.put(run.id, JSON.stringify({ task, open } satisfies Share)));
  }
  return { ...plan, files_scanned: files.length };
}

async function startOf(
  source: Source,
  mark: string | undefined,
  to: string,
): Promise<{ from: string | null; remark?: string }> {
  const { since } = source.setup;
  if (since) {
    const from = await source.mergeBase(since, to);
    if (!from)
      throw new OutlastError(
        `${since} has no commit in common with ${branchName(source.setup)}. In a shallow clone, run \`git fetch --unshallow\`.`,
      );
    return { from };
  }
  if (!mark || mark === to || (await source.mergeBase(mark, to)) === mark) return { from: mark ?? null };
  const rewritten = `History was rewritten since the last scan, at ${mark.slice(0, 8)}`;
  return (await source.commit(mark))
    ? { from: mark, remark: `${rewritten}, so this one read all that differs from that commit.` }
    : { from: null, remark: `${rewritten}, and that commit is gone, so this one read everything.` };
}

async function contentOf(
  source: Source,
  checkout: string,
  change: Change,
): Promise<{ rows: Row[]; lines: string[] } | { reason: string }> {
  const { status, path, was, modes, blobs } = change;
  const isDeleted = status === "D";
  if (!modes[isDeleted ? 0 : 1].startsWith("100")) return { reason: "a link or a submodule" };
  const file = join(checkout, path);
  if (isSecret(file)) return { reason: "may hold secrets" };
  if (GENERATED.test(path)) return { reason: "generated" };
  const size = isDeleted ? await source.sizeOf(blobs[0]) : statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined) return { reason: "its name is not UTF-8" };
  if (size > LARGEST_FILE_BYTES) return { reason: "over 512 KB" };
  const bytes = isDeleted ? await source.blob(blobs[0]) : readFileSync(file);
  if (bytes.includes(0)) return { reason: "binary, or UTF-16" };

  const lines = linesOf(new TextDecoder().decode(bytes));
  const whole = (mark: Row["mark"]): Row[] => lines.map((text, index) => ({ mark, text, before: 0, after: index + 1 }));
  if (isDeleted) return { lines: [], rows: whole("-").slice(0, DELETED_LINES) };
  // A diff shows the earlier text too, so that must be fit to read.
  const hasDiff =
    (status === "M" || status === "R") &&
    !isSecret(join(checkout, was)) &&
    (await source.sizeOf(blobs[0])) <= LARGEST_FILE_BYTES;
  return { lines, rows: hasDiff ? rowsOf(await source.patch(change)) : whole("+") };
}

/** A scan can do without the graph, so its failure is only a notice. */
async function affectedBy(
  attempt: Attempt,
  root: string,
  share: readonly Excerpt[],
  budget: number,
): Promise<string | undefined> {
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
