import { plural, printable, sumBy } from "#engine";
import type { ChangedFile } from "../../lib/client/index.js";
import type { Paint } from "./text.js";

const MAX_BAR = 40;
const MAX_ALIGNED_PATH = 60;

/** As `git diff --stat` prints it. */
export function diffstat(files: readonly ChangedFile[], paint: Paint): string {
  const rows = files.map(({ path, insertions, deletions }) => ({
    path: printable(path).replaceAll("\n", "\\n"),
    added: insertions ?? 0,
    removed: deletions ?? 0,
    count: insertions === null ? "Bin" : String((insertions ?? 0) + (deletions ?? 0)),
  }));
  const most = (of: (row: (typeof rows)[number]) => number): number =>
    rows.reduce((largest, row) => Math.max(largest, of(row)), 0);
  const pathWidth = Math.min(
    MAX_ALIGNED_PATH,
    most(({ path }) => path.length),
  );
  const countWidth = most(({ count }) => count.length);
  const scale = Math.min(1, MAX_BAR / most(({ added, removed }) => added + removed));
  const bar = (tone: "green" | "red", sign: string, lines: number): string =>
    lines > 0 ? paint(tone, sign.repeat(Math.ceil(lines * scale))) : "";
  const lines = rows.map(({ path, added, removed, count }) =>
    ` ${path.padEnd(pathWidth)} | ${count.padStart(countWidth)} ${bar("green", "+", added)}${bar("red", "-", removed)}`.trimEnd(),
  );
  const total = (side: "added" | "removed"): number => sumBy(rows, (row) => row[side]);
  const totals = `${plural(total("added"), "insertion")}(+), ${plural(total("removed"), "deletion")}(-)`;
  return [...lines, ` ${plural(rows.length, "file")} changed, ${totals}`].join("\n");
}
