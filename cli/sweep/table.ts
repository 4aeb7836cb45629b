import type { SweepView } from "../../lib/kinds/sweep/model.js";
import { type Column, columns, type Paint } from "../render/text.js";
import { caveats, cellColumns, designLine, differenceColumns } from "./wording.js";

/** A sweep's cells, its paired differences and its caveats, for a terminal. */
export function sweepTable(sweep: SweepView, paint: Paint): string {
  return `${sweepTables(sweep, paint)}\n\n${sweepNotes(sweep, paint)}`;
}

export function sweepTables(sweep: SweepView, paint: Paint): string {
  const cells = table(cellColumns(sweep), [...sweep.cells, ...sweep.baselines], paint);
  const { differences } = sweep;
  return differences.length > 0 ? `${cells}\n\n${table(differenceColumns(sweep), differences, paint)}` : cells;
}

export function sweepNotes(sweep: SweepView, paint: Paint): string {
  const baseline = sweep.baselines.length > 0 ? "The baseline is a single agent with no faults. " : "";
  return [
    paint("dim", designLine(sweep)),
    paint("dim", `${baseline}Cost, tokens, rounds and time are means per run.`),
    ...caveats(sweep).map((caveat) => paint("yellow", caveat)),
  ].join("\n");
}

function table<Row>(layout: Column<Row>[], rows: Row[], paint: Paint): string {
  const byColumn = layout.map(({ name, of, numeric }) => {
    const cells = [name.toUpperCase(), ...rows.map(of)];
    const width = numeric ? Math.max(...cells.map(({ length }) => length)) : 0;
    return cells.map((cell) => cell.padStart(width));
  });
  const lines = Array.from({ length: rows.length + 1 }, (_, row) => byColumn.map((cells) => cells[row] ?? ""));
  return columns(lines).replace(/^.*/, (header) => paint("bold", header));
}
