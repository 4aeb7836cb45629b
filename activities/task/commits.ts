// What a task's commit says and holds.
import { clip, oneLine, printable, sumBy } from "#engine";
import type { Diffstat } from "../../lib/kinds/task/model.js";
import { decodeName, namesIn } from "../../lib/system/git.js";
import type { TaskWorktree } from "../../lib/system/task-worktree.js";

const MAX_SUBJECT_LENGTH = 72;
const MAX_PART_LENGTH = 2000;
const MARKER = "(<{7,}|>{7,})( |\r?$)";
/** These also underline headings, so they count only in a file that has had a conflict. */
const DIVIDER = "(={7}|[|]{7})( |\r?$)";

/** The task's first sentence, then all of it if that says more, and the agent's report. */
export function commitMessage(run: string, text: string, report: string): string {
  const task = printable(text).trim();
  const [first = ""] = task.split(/\n|(?<=[a-z)`"']{2}[.!?])\s+(?=\p{Lu})/u, 1);
  const whole = oneLine(first.replace(/^#+\s+/, ""), Infinity).replace(/(?<!\.)[.:]$/, "");
  const isCut = whole.length > MAX_SUBJECT_LENGTH;
  const subject = isCut ? oneLine(whole, MAX_SUBJECT_LENGTH).replace(/\s+\S*…$/, "…") : whole;
  const rest = isCut ? task : task.slice(first.length);
  const body = [rest, printable(report)].map((part) => wrap(clip(part.trim(), MAX_PART_LENGTH)));
  return `${[subject, ...body, `Outlast-Task: ${run}`].filter(Boolean).join("\n\n")}\n`;
}

/** Only lines of prose are broken. */
function wrap(text: string): string {
  return text.replace(/^\p{L}.{72,}$/gmu, (long) => long.replace(/(.{1,72}|\S+)(?: +|$)/g, "$1\n").trimEnd());
}

export async function diffstatOf(worktree: TaskWorktree, from: string, to: string): Promise<Diffstat> {
  const rows = String(await worktree.git(["diff-tree", "-r", "-M", "--numstat", from, to]))
    .split("\n")
    .filter(Boolean);
  const sum = (column: number): number => sumBy(rows, (row) => Number(row.split("\t")[column]) || 0);
  return { files: rows.length, insertions: sum(0), deletions: sum(1) };
}

/** The files that have more conflict markers in `to` than in `from`. */
export async function filesWithMarkers(
  worktree: TaskWorktree,
  from: string,
  to: string,
  conflicted: readonly string[],
): Promise<string[]> {
  const found = new Set<string>();
  for (const [pattern, names] of [[MARKER], [DIVIDER, conflicted]] as const) {
    if (names?.length === 0) continue;
    // With --text, since an attribute could otherwise hide a file.
    const search = [
      "diff-tree",
      "-r",
      "-z",
      "-M",
      "--text",
      "--name-status",
      "--diff-filter=d",
      `-G^${pattern}`,
      from,
      to,
    ];
    const fields = namesIn(await worktree.git(search)).map(decodeName);
    while (fields.length > 0) {
      const [status = "", was = ""] = fields.splice(0, 2);
      const name = status.startsWith("R") ? String(fields.shift()) : was;
      const count = async (commit: string, path: string): Promise<number> =>
        String(await worktree.git(["cat-file", "blob", `${commit}:${path}`])).match(new RegExp(`^${pattern}`, "gm"))
          ?.length ?? 0;
      if ((names?.includes(name) ?? true) && (await count(to, name)) > (status === "A" ? 0 : await count(from, was)))
        found.add(name);
    }
  }
  return [...found];
}

export async function unchangedAmong(
  worktree: TaskWorktree,
  from: string,
  to: string,
  names: string[],
): Promise<string[]> {
  if (names.length === 0) return [];
  const changed = await worktree.changedBetween(from, to);
  return names.filter((name) => !changed.includes(name));
}
