import type { TopLevelSpec } from "vega-lite";
import type { CellView, Difference, SweepView } from "../../lib/kinds/sweep/model.js";
import { label } from "../render/text.js";
import { COLOURS, GREY, INK } from "../report/chart.js";
import {
  cellName,
  cellsOf,
  ciText,
  comparison,
  dropText,
  neverFired,
  orDash,
  percent,
  points,
  shortMean,
} from "./wording.js";

/** One fleet under one set of faults. Within it, only the strategy and the dropout vary. */
export interface Panel {
  title: string;
  cells: CellView[];
  baselines: CellView[];
  differences: Difference[];
}

const SIZE = { width: 420, height: 270 };
const SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross"];
const BASELINE = "single-agent baseline";

export function panelsOf(sweep: SweepView): Panel[] {
  const condition = ({ fleet, faults }: CellView): string => [fleet, ...faults].join(", ");
  const scored = sweep.cells.filter(({ n }) => n > 0);
  return [...new Set(scored.map(condition))].map((title) => {
    const cells = scored.filter((cell) => condition(cell) === title);
    const differences = sweep.differences.filter((row) => cells.some(({ cell }) => cell === row.cell));
    const baselines = sweep.baselines.filter(({ cell }) => differences.some((row) => row.against_cell === cell));
    return { title: label(title, 70), cells, baselines, differences };
  });
}

/** A figure may be shared without its page, so it includes the caveats. */
function titleOf({ simulated, scoring }: SweepView, { title, cells }: Panel) {
  const idle = [...new Set(cells.flatMap(neverFired))].join(", ");
  const notes = [
    simulated && "Simulated members: a test of the harness",
    scoring.by === "judge" && "Model-judged",
    idle && `Never fired in some cells: ${idle}`,
  ];
  return { text: title, subtitle: notes.filter(Boolean).join(". ") };
}

function datum(sweep: SweepView, cell: CellView) {
  const name = cellName(sweep, cell);
  const figures = `${orDash(cell.accuracy, percent)} (${ciText(cell)}), n = ${cell.n}`;
  const tip = `${name}${name === "baseline" ? "" : `, ${dropText(sweep, cell.cell)} dropped`}: ${figures}`;
  return { ...cell, series: name === "baseline" ? BASELINE : name, tip };
}

/** The same colours, shapes and accuracy scale in every panel. */
function sharedEncoding(sweep: SweepView) {
  const strategies = [...new Set(sweep.cells.map(({ strategy }) => strategy))];
  const domain = [...strategies, ...(sweep.baselines.length > 0 ? [BASELINE] : [])];
  const styled = (styles: readonly string[], last: string) => ({
    field: "series",
    scale: { domain, range: [...strategies.map((_, index) => styles[index % styles.length] ?? last), last] },
    legend: { columns: 4 },
  });
  const lowest = Math.min(0.9, ...cellsOf(sweep).map(({ ci_low }) => ci_low ?? 1));
  const scale = { domain: [Math.floor(lowest * 10) / 10, 1], nice: false };
  const y = (field: string) =>
    ({ field, type: "quantitative", title: "Accuracy", scale, axis: { format: "%", tickCount: 6 } }) as const;
  return { color: styled(COLOURS, GREY), shape: styled(SHAPES, "M-1.4,-0.25H1.4V0.25H-1.4Z"), y };
}

export const POINT = { type: "point", filled: true, size: 60, opacity: 1 } as const;
const TIP = { description: { field: "tip" } };

/** Only the plan is known of trials that were scored before drops were counted. */
function levelOf(cell: CellView): number {
  return cell.dropped ?? cell.planned_drops ?? 0;
}

export function dropoutChart(sweep: SweepView, panel: Panel): TopLevelSpec {
  const { color, shape, y } = sharedEncoding(sweep);
  const levels = [...new Set(panel.cells.map(levelOf))].sort((a, b) => a - b);
  const strategies = [...new Set(panel.cells.map(({ strategy }) => strategy))];
  const [least = 0, most = 0] = [levels[0], levels.at(-1)];
  const span = most - least || 1;
  // Strategies often tie, and one's points would hide the other's.
  const step = span * (levels.length > 1 ? 0.018 : 0.12);
  const values = panel.cells.map((cell) => ({
    ...datum(sweep, cell),
    x: levelOf(cell) + (strategies.indexOf(cell.strategy) - (strategies.length - 1) / 2) * step,
  }));
  const margin = (step * strategies.length) / 2 + span * 0.03;
  const x = {
    field: "x",
    type: "quantitative" as const,
    title: `Agents ${panel.cells.some((cell) => cell.dropped === null) ? "chosen to drop" : "dropped"}, of ${panel.cells[0]?.agents}`,
    scale: { domain: [least - margin, most + margin], nice: false, zero: false },
    axis: { values: levels, format: ".2~f", labelOverlap: true, grid: false },
  };
  const band = levels.length > 1 ? ({ type: "area", opacity: 0.14 } as const) : ({ type: "rule" } as const);
  return {
    ...SIZE,
    title: titleOf(sweep, panel),
    data: { values },
    layer: [
      {
        data: { values: panel.baselines.map((cell) => datum(sweep, cell)) },
        mark: { type: "rule", strokeDash: [5, 4], strokeWidth: 1.5 },
        encoding: { y: y("accuracy"), color, ...TIP },
      },
      { mark: { ...band, aria: false }, encoding: { x, y: y("ci_low"), y2: { field: "ci_high" }, color } },
      { mark: { type: "line", strokeWidth: 2, aria: false }, encoding: { x, y: y("accuracy"), color } },
      { mark: POINT, encoding: { x, y: y("accuracy"), color, shape, ...TIP } },
    ],
  };
}

const COSTS = [
  { field: "mean_cost_usd", title: "Mean cost per run (US dollars)", format: "$~g" },
  { field: "mean_tokens", title: "Mean tokens per run", format: ",~f" },
  { field: "mean_steps", title: "Mean steps per run", format: "~g" },
  { field: "mean_rounds", title: "Mean rounds per run", format: "~g" },
] as const;

/** Dollars where every price is known and some is above zero, and otherwise the nearest thing that was counted. */
export function costMeasure(sweep: SweepView): (typeof COSTS)[number] {
  const cells = cellsOf(sweep).filter(({ n }) => n > 0);
  const isCounted = ({ field }: (typeof COSTS)[number]): boolean =>
    cells.every((cell) => cell[field] !== null) && cells.some((cell) => cell[field]);
  return COSTS.find(isCounted) ?? COSTS[3];
}

export function costChart(sweep: SweepView, panel: Panel): TopLevelSpec {
  const { color, shape, y } = sharedEncoding(sweep);
  const { field, title, format } = costMeasure(sweep);
  const most = Math.max(...cellsOf(sweep).map((cell) => cell[field] ?? 0));
  const scale = { domain: [0, most * 1.15], nice: false };
  const x = { field, type: "quantitative", title, scale, axis: { format, tickCount: 5, grid: false } } as const;
  // Cells that fall on one point share a label.
  const labels = new Map<string, object & { dropped: string }>();
  for (const cell of panel.cells) {
    const spot = [(cell[field] ?? 0) / most, cell.accuracy ?? 0].map((share) => Math.round(share * 40)).join();
    const levels = new Set([...(labels.get(spot)?.dropped.split(", ") ?? []), shortMean(levelOf(cell))]);
    labels.set(spot, { ...cell, dropped: [...levels].join(", ") });
  }
  const at = { x, y: y("accuracy"), color };
  return {
    ...SIZE,
    title: titleOf(sweep, panel),
    data: { values: [...panel.cells, ...panel.baselines].map((cell) => datum(sweep, cell)) },
    layer: [
      {
        mark: { type: "rule", opacity: 0.5, aria: false },
        encoding: { ...at, y: y("ci_low"), y2: { field: "ci_high" } },
      },
      { mark: POINT, encoding: { ...at, shape, ...TIP } },
      {
        data: { values: [...labels.values()] },
        mark: { type: "text", align: "left", dx: 7, aria: false },
        encoding: { x, y: y("accuracy"), text: { field: "dropped" } },
      },
    ],
  };
}

export function differenceChart(sweep: SweepView, panel: Panel): TopLevelSpec {
  const values = panel.differences
    .map((row) => ({
      row: `${comparison(sweep, row)}, ${dropText(sweep, row.cell)} dropped`,
      mid: row.difference * 100,
      low: row.ci_low * 100,
      high: row.ci_high * 100,
      series: row.strategy,
      clear: row.ci_low > 0 || row.ci_high < 0,
      tip: `${points(row.difference)} (${points(row.ci_low)} to ${points(row.ci_high)})`,
    }))
    .sort((a, b) => a.row.localeCompare(b.row, "en", { numeric: true }));
  const width = 520;
  const color = { ...sharedEncoding(sweep).color, legend: null };
  const axis = { ticks: false, domain: false, grid: true, labelPadding: 10 };
  const y = { field: "row", type: "nominal", sort: null, title: null, axis } as const;
  const title = "Difference in accuracy (percentage points)";
  const x = (field: string) => ({ field, type: "quantitative", title, axis: { grid: false, tickCount: 8 } }) as const;
  const fillOpacity = { condition: { test: "datum.clear", value: 1 }, value: 0 };
  return {
    width,
    height: { step: 22 },
    title: titleOf(sweep, panel),
    data: { values },
    layer: [
      { data: { values: [{ zero: 0 }] }, mark: { type: "rule", color: INK, aria: false }, encoding: { x: x("zero") } },
      {
        mark: { type: "rule", strokeWidth: 1.5, aria: false },
        encoding: { y, x: x("low"), x2: { field: "high" }, color },
      },
      {
        mark: { ...POINT, strokeWidth: 1.5 },
        encoding: { y, x: x("mid"), fill: color, stroke: color, fillOpacity, ...TIP },
      },
      { mark: { type: "text", align: "left", x: width + 16, fontSize: 12 }, encoding: { y, text: { field: "tip" } } },
    ],
  };
}
