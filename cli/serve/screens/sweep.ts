import type { RunView } from "#engine";
import type { SweepView } from "../../../lib/kinds/sweep/model.js";
import type { Column } from "../../render/text.js";
import { cellTitles } from "../../sweep/report-tables.js";
import * as wording from "../../sweep/wording.js";
import { cellsOf } from "../../sweep/wording.js";
import type { RunScreen, Table } from "./schemas.js";

export function sweepFigures(run: RunView): Pick<RunScreen, "progress" | "charts" | "tables" | "notes"> {
  const sweep = run as RunView & SweepView;
  const { percent, points } = wording;
  const cells = cellsOf(sweep);
  const titles = cellTitles(sweep);
  const accuracy = cells.flatMap((cell) => {
    const { accuracy: value, ci_low: low, ci_high: high } = cell;
    if (value === null || low === null || high === null) return [];
    return {
      name: String(titles.get(cell.cell)),
      value,
      low,
      high,
      figure: `${percent(value)} (${wording.ciText(cell)})`,
    };
  });
  const effects = [...sweep.effects, ...sweep.differences].map(({ cell, against_cell, ...row }) => ({
    name: `${titles.get(cell)}, against ${against_cell}`,
    ...{ value: row.difference, low: row.ci_low, high: row.ci_high },
    figure: `${points(row.difference)} (${points(row.ci_low)} to ${points(row.ci_high)})`,
  }));
  const reach = effects.reduce((most, { low, high }) => Math.max(most, -low, high), 0.01);
  const charts = [
    { title: `${wording.accuracyName(sweep)}, with 95% intervals`, from: 0, to: 1, rows: accuracy },
    { title: "Paired differences, in points", from: -reach, to: reach, rows: effects },
  ];
  const tables = [
    tableOf("Cells", wording.cellColumns(sweep), cells),
    tableOf("Repeated tries", wording.passColumns(sweep), sweep.repeats > 1 ? cells : []),
    tableOf("Categories", wording.categoryColumns(sweep), wording.categoryRows(sweep)),
  ];
  return {
    progress: { done: sweep.progress.scored, total: sweep.progress.total },
    charts: charts.filter(({ rows }) => rows.length > 0),
    tables: tables.filter(({ rows }) => rows.length > 0),
    notes: [wording.designLine(sweep), ...wording.caveats(sweep)],
  };
}

function tableOf<Row>(title: string, layout: Column<Row>[], rows: Row[]): Table {
  const columns = layout.map(({ name, numeric = false }) => ({ name, numeric }));
  return { title, columns, rows: rows.map((row) => layout.map(({ of }) => of(row))) };
}
