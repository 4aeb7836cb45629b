import { codeOfLine, type FindingData } from "./model.js";

/** A line of a diff. `before` and `after` are its numbers; on a side that lacks it, that of the line that comes next. */
export interface DiffRow {
  mark: " " | "+" | "-" | "@";
  text: string;
  before: number;
  after: number;
}

/** The rows of one file's unified diff. */
export function rowsOf(patch: string): DiffRow[] {
  const rows: DiffRow[] = [];
  let [before, after] = [0, 0];
  for (const line of patch.split(/\r?\n/).slice(0, -1)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)\S* @@(.*)/s.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (!hunk && (rows.length === 0 || line.startsWith("\\"))) continue;
    const mark = (line[0] ?? " ") as DiffRow["mark"];
    rows.push({ mark, text: hunk?.[3] ?? line.slice(1), before, after });
    if (mark === " " || mark === "-") before += 1;
    if (mark === " " || mark === "+") after += 1;
  }
  return rows;
}

/** The rows of a file that is shown whole. */
export function wholeRows(lines: readonly string[], mark: DiffRow["mark"]): DiffRow[] {
  return lines.map((text, index) => ({ mark, text, before: 0, after: index + 1 }));
}

/** Where a finding's line is in `lines`, the file after the change. If it is `lost`, that is where it would have been. */
export function lineAfter(
  { line, code }: FindingData,
  rows: readonly DiffRow[],
  lines: readonly string[],
): { line: number; lost: boolean } {
  const row = rows.findLast(({ mark, before }) => (mark === " " || mark === "-") && before <= line);
  const expected = row ? row.after + line - row.before : line;
  const isSame = (number: number): boolean => codeOfLine(lines[number - 1] ?? "\0") === code;
  if (row?.mark !== "-" && isSame(expected)) return { line: expected, lost: false };
  // Only an added line can be this one moved or indented. Any other with the same text was there already.
  const twins = rows.filter(({ mark, after }) => mark === "+" && isSame(after)).map(({ after }) => after);
  const [nearest] = twins.sort((a, b) => Math.abs(a - expected) - Math.abs(b - expected));
  return { line: nearest ?? Math.max(1, Math.min(expected, lines.length)), lost: nearest === undefined };
}
