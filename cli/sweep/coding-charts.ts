import type { TopLevelSpec } from "vega-lite";
import { groupBy } from "#engine";
import type { CellView, SweepView } from "../../lib/kinds/sweep/model.js";
import { label } from "../render/text.js";
import { COLOURS } from "../report/chart.js";
import { costMeasure, POINT } from "./charts.js";
import { ciText, designLine, faultsText, neverFired, orDash, percent } from "./wording.js";

const SUCCESS = {
  type: "quantitative",
  title: "Tasks solved",
  scale: { domain: [0, 1] as number[] },
  axis: { format: "%", tickCount: 5 },
} as const;

/** A figure may be shared without its page, so it includes the caveats. */
function commonTo(sweep: SweepView) {
  const hasHarnesses = new Set(sweep.cells.map(({ harness }) => harness)).size > 1;
  const agentOf = ({ harness, fleet }: CellView): string => label(hasHarnesses ? `${harness}, ${fleet}` : fleet, 40);
  const values = sweep.cells
    .filter(({ n }) => n > 0)
    .map((cell) => ({
      ...cell,
      agent: agentOf(cell),
      row: `${cell.cell} ${agentOf(cell)}${cell.faults.length > 0 ? `, ${label(faultsText(cell), 50)}` : ""}`,
      tip: `${orDash(cell.accuracy, percent)} (${ciText(cell)})`,
    }));
  const idle = [...new Set(sweep.cells.flatMap(neverFired))].join(", ");
  const notes = [
    sweep.simulated && "Scripted models: a test of the harness",
    idle && `Never fired in some cells: ${idle}`,
  ];
  const color = { field: "agent", sort: null, scale: { range: [...COLOURS] } };
  return { title: { text: designLine(sweep), subtitle: notes.filter(Boolean).join(". ") }, data: { values }, color };
}

export function successChart(sweep: SweepView): TopLevelSpec {
  const { color: shared, ...common } = commonTo(sweep);
  const color = { ...shared, legend: null };
  const width = 420;
  const axis = { ticks: false, domain: false, grid: true, labelPadding: 10, labelLimit: 400 };
  const y = { field: "row", type: "nominal", sort: null, title: null, axis } as const;
  const x = (field: string) => ({ field, ...SUCCESS });
  return {
    ...common,
    width,
    height: { step: 22 },
    layer: [
      { mark: { type: "rule", aria: false }, encoding: { y, x: x("ci_low"), x2: { field: "ci_high" }, color } },
      { mark: POINT, encoding: { y, x: x("accuracy"), color, description: { field: "tip" } } },
      { mark: { type: "text", align: "left", x: width + 16, fontSize: 12 }, encoding: { y, text: { field: "tip" } } },
    ],
  };
}

export function codingCostChart(sweep: SweepView): TopLevelSpec {
  const { color, ...common } = commonTo(sweep);
  const { field, title, format } = costMeasure(sweep);
  const x = { field, type: "quantitative", title, axis: { format, tickCount: 5, grid: false } } as const;
  const most = Math.max(...common.data.values.map((cell) => cell[field] ?? 0));
  // Cells that fall on one point share a label.
  const spots = groupBy(common.data.values, (cell) =>
    [(cell[field] ?? 0) / most, cell.accuracy ?? 0].map((share) => Math.round(share * 20)).join(),
  );
  const labels = [...spots.values()].map((cells) => ({ ...cells[0], cell: cells.map(({ cell }) => cell).join(", ") }));
  const at = { x, y: { field: "accuracy", ...SUCCESS } };
  return {
    ...common,
    width: 420,
    height: 270,
    layer: [
      {
        mark: { type: "rule", opacity: 0.5, aria: false },
        encoding: { x, y: { field: "ci_low", ...SUCCESS }, y2: { field: "ci_high" }, color },
      },
      { mark: POINT, encoding: { ...at, color, description: { field: "tip" } } },
      {
        data: { values: labels },
        mark: { type: "text", align: "left", dx: 7, aria: false },
        encoding: { ...at, text: { field: "cell" } },
      },
    ],
  };
}
