// What the terminal table and the page both say about a sweep.

import { formatCost, formatDuration, plural, sumBy } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { countsText, victimCount } from "../../lib/kinds/fleet/faults.js";
import type { CategoryView, CellKey, CellView, Difference, Effect, SweepView } from "../../lib/kinds/sweep/model.js";
import { scorerName } from "../../lib/kinds/sweep/scoring.js";
import { type Column, columns, count, label, type Paint } from "../render/text.js";

export const BAR = 20;
/** Fewer runs than this say too little about the pace. */
const ESTIMATE_AFTER = 5;

export function orDash(value: number | null, format: (value: number) => string): string {
  return value === null ? "–" : format(value);
}

export function percent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}

export function points(share: number): string {
  const size = Math.abs(share * 100).toFixed(1);
  return `${size === "0.0" ? "" : share < 0 ? "−" : "+"}${size}`;
}

export function ciText({ ci_low, ci_high }: CellView): string {
  return ci_low === null || ci_high === null ? "–" : `${(ci_low * 100).toFixed(1)}–${percent(ci_high)}`;
}

export function isCoding({ scoring }: Pick<SweepView, "scoring">): boolean {
  return scoring.by === "tests";
}

export function faultsText({ faults, fork_at }: CellKey): string {
  return (label(faults.join(" ")) || "none") + (fork_at === undefined ? "" : ` after step ${fork_at}`);
}

/** The baselines come last. */
export function cellsOf({ cells, baselines }: SweepView): CellView[] {
  return [...cells, ...baselines];
}

export function isBaseline(sweep: SweepView, cell: string): boolean {
  return sweep.baselines.some((baseline) => baseline.cell === cell);
}

export function dropText(sweep: SweepView, id: string): string {
  const cell = sweep.cells.find(({ cell }) => cell === id);
  if (!cell) return "–";
  const planned = cell.planned_drops ?? victimCount(cell.drop, cell.agents);
  const plan = planned === cell.dropped ? "" : ` (${shortMean(planned)} planned)`;
  return `${orDash(cell.dropped, shortMean)} of ${cell.agents}${plan}`;
}

export function shortMean(mean: number): string {
  return String(Number(mean.toFixed(2)));
}

export function neverFired({ n, faults_fired }: CellView): string[] {
  return Object.entries(n > 0 ? (faults_fired ?? {}) : {}).flatMap(([kind, count]) => (count === 0 ? kind : []));
}

export function comparison(sweep: SweepView, { strategy, against, against_cell }: Difference): string {
  return `${strategy} − ${isBaseline(sweep, against_cell) ? "baseline" : against}`;
}

export function cellName(sweep: SweepView, { cell, strategy }: CellKey): string {
  return isBaseline(sweep, cell) ? "baseline" : strategy;
}

export function designLine({ questions, repeats, progress, seed, scoring, rescores }: SweepView): string {
  const scored = scoring.by === "judge" ? "model-judged" : `scored by ${label(scorerName(scoring))}`;
  const design = `${plural(questions, isCoding({ scoring }) ? "task" : "question")} × ${plural(repeats, "repeat")}`;
  return [
    design,
    plural(progress.total, "run"),
    `seed ${seed}`,
    scored,
    ...(rescores ? [`answers of ${label(rescores)}`] : []),
  ].join(" · ");
}

/** What a reader must know before believing the figures. */
export function caveats({ simulated, scoring, cells, progress: { total, scored, errored } }: SweepView): string[] {
  const idle = [...new Set(cells.flatMap(neverFired))].map((kind) => {
    const affected = cells.filter((cell) => neverFired(cell).includes(kind));
    const where = [
      ...new Set(
        affected.map((cell) => (cell.model ? `${label(cell.fleet)} with ${faultsText(cell)}` : label(cell.strategy))),
      ),
    ].join(", ");
    return `The ${kind} fault never fired in ${plural(affected.length, "cell")} (${where}), so its effect was not measured there.`;
  });
  const [timedOut = 0, unforked = 0] = (["timed_out", "unforked"] as const).map((name) =>
    sumBy(cells, (cell) => cell[name] ?? 0),
  );
  const simulation = isCoding({ scoring }) ? "Models are scripted" : "Members are simulated (mock or noisy)";
  return [
    simulated && `${simulation}. These results test Outlast, not any model.`,
    timedOut > 0 &&
      `The tests timed out in ${plural(timedOut, "run")}, counted as wrong. --test-timeout gives them longer.`,
    unforked > 0 &&
      `For ${plural(unforked, "fork")}, the clean run had ended by the step to fork at. Its result is counted instead, but makes no pair.`,
    cells.some(({ fleet }) => /(^|,)\s*recorded@/i.test(fleet)) &&
      "Recorded members repeat the file's answers. They never revise, and their cost and time are not the models'.",
    scoring.by === "judge" && `Scores are model-judged, by ${label(scoring.model)}. No person has checked them.`,
    scored < total && `The sweep is unfinished: ${count(scored)} of ${plural(total, "run")} are scored.`,
    errored > 0 && `${plural(errored, "run")} errored. Errored runs are left out of accuracy and of the means.`,
    ...idle,
  ].flatMap((caveat) => caveat || []);
}

function conditionColumns(sweep: SweepView): Column<CellView | Difference>[] {
  const all = cellsOf(sweep);
  return [
    { name: isCoding(sweep) ? "Model" : "Fleet", of: ({ fleet }) => label(fleet) },
    ...(all.some(({ faults }) => faults.length > 0) ? [{ name: "Faults", of: faultsText }] : []),
    ...(isCoding(sweep) ? [] : [{ name: "Dropped", of: ({ cell }: CellKey) => dropText(sweep, cell) }]),
  ];
}

function strategyColumn(sweep: SweepView): Column<CellKey> {
  return { name: isCoding(sweep) ? "Harness" : "Strategy", of: (cell) => label(cellName(sweep, cell)) };
}

export function accuracyName(sweep: SweepView): string {
  return isCoding(sweep) ? "Success" : "Accuracy";
}

export function cellColumns(sweep: SweepView): Column<CellView>[] {
  const figures: Record<string, (cell: CellView) => string> = {
    N: ({ n }) => count(n),
    [accuracyName(sweep)]: ({ accuracy }) => orDash(accuracy, percent),
    "95% CI": ciText,
    Wrong: ({ wrong }) => count(wrong),
    ...(!isCoding(sweep) && { Undecided: ({ undecided }: CellView) => count(undecided) }),
    Errored: ({ errored }) => count(errored),
    ...(sweep.cells.some(({ ties }) => ties) && { Ties: ({ ties }: CellView) => orDash(ties, count) }),
    Cost: ({ n, mean_cost_usd }) => (n > 0 && mean_cost_usd === null ? "unknown" : orDash(mean_cost_usd, formatCost)),
    Tokens: ({ mean_tokens }) => orDash(mean_tokens, count),
    [isCoding(sweep) ? "Steps" : "Rounds"]: ({ mean_rounds, mean_steps = mean_rounds }: CellView) =>
      orDash(mean_steps, (mean) => mean.toFixed(1)),
    ...(isCoding(sweep) && { Repeated: ({ repeated_effects = null }: CellView) => orDash(repeated_effects, count) }),
    Time: ({ mean_ms }) => orDash(mean_ms, formatDuration),
  };
  return [
    strategyColumn(sweep),
    ...conditionColumns(sweep),
    ...(sweep.cells.some(({ faults }) => faults.length > 0)
      ? [{ name: "Fired", of: ({ faults_fired }: CellView) => countsText(faults_fired ?? {}) || "–" }]
      : []),
    ...Object.entries(figures).map(([name, of]) => ({ name, of, numeric: true })),
  ];
}

/** The k that a table shows: up to 4, the powers of two, and the last. */
function shownKs(repeats: number): number[] {
  return Array.from({ length: repeats }, (_, index) => index + 1).filter(
    (k) => k <= 4 || k === repeats || Number.isInteger(Math.log2(k)),
  );
}

export function passColumns(sweep: SweepView): Column<CellView>[] {
  const lists = { "pass@": "pass_at_k", "pass^": "pass_hat_k" } as const;
  return [
    strategyColumn(sweep),
    ...conditionColumns(sweep),
    ...Object.entries(lists).flatMap(([name, list]) =>
      shownKs(sweep.repeats)
        // The two are the same for one try.
        .filter((k) => k > 1 || list === "pass_at_k")
        .map((k) => ({
          name: name + k,
          of: (cell: CellView) => orDash(cell[list][k - 1] ?? null, percent),
          numeric: true,
        })),
    ),
  ];
}

export function categoryRows(sweep: SweepView): Array<CellView & CategoryView> {
  return cellsOf(sweep).flatMap((cell) => cell.categories.map((category) => ({ ...cell, ...category })));
}

export function categoryColumns(sweep: SweepView): Column<CellView & CategoryView>[] {
  return [
    { name: "Category", of: ({ category }) => label(category) },
    strategyColumn(sweep),
    ...conditionColumns(sweep),
    { name: "N", of: ({ n }) => count(n), numeric: true },
    { name: accuracyName(sweep), of: ({ accuracy }) => percent(accuracy), numeric: true },
    { name: "95% CI", of: ciText, numeric: true },
  ];
}

export function effectColumns(sweep: SweepView): Column<Effect>[] {
  const [, ...figures] = differenceColumns(sweep);
  const names = { faults: "faults", drop: "dropout", fleet: "fleet", model: "model" };
  return [
    { name: "Paired effect", of: ({ of, against }) => `${names[of]} − ${label(against)}` },
    strategyColumn(sweep),
    ...figures,
  ];
}

function differenceColumns(sweep: SweepView): Column<Difference>[] {
  return [
    { name: "Paired difference", of: (row) => comparison(sweep, row) },
    ...conditionColumns(sweep),
    { name: "Pairs", of: ({ n }) => count(n), numeric: true },
    { name: "Points", of: ({ difference }) => points(difference), numeric: true },
    { name: "95% CI", of: ({ ci_low, ci_high }) => `${points(ci_low)} to ${points(ci_high)}`, numeric: true },
  ];
}

export function progressLine({ progress, active_ms, usage, status }: RunView): string {
  const { scored = 0, total = 1, errored = 0 } = progress ?? {};
  const filled = Math.floor((scored / total) * BAR);
  const seconds = Math.ceil(((total - scored) * active_ms) / scored / 1000);
  return [
    `${"█".repeat(filled).padEnd(BAR, "░")} ${scored}/${total}`,
    errored > 0 && `${errored} errored`,
    usage.cost_usd && formatCost(usage.cost_usd),
    status === "running" && scored >= ESTIMATE_AFTER && seconds > 0 && `about ${formatDuration(seconds * 1000)} left`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** A sweep's cells, its paired differences and its caveats, for a terminal. */
export function sweepTable(sweep: SweepView, paint: Paint): string {
  return `${sweepTables(sweep, paint)}\n\n${sweepNotes(sweep, paint)}`;
}

export function sweepTables(sweep: SweepView, paint: Paint): string {
  const { differences, effects, repeats } = sweep;
  const cells = cellsOf(sweep);
  return [
    table(cellColumns(sweep), cells, paint),
    repeats > 1 && table(passColumns(sweep), cells, paint),
    differences.length > 0 && table(differenceColumns(sweep), differences, paint),
    effects.length > 0 && table(effectColumns(sweep), effects, paint),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** How to read the table of cells. */
export function legend(sweep: SweepView): string {
  return [
    sweep.baselines.length > 0 && "The baseline is a single agent with no faults.",
    `Cost, tokens, ${isCoding(sweep) ? "steps" : "rounds"} and time are means per run.`,
    sweep.cells.some(({ fork_at }) => fork_at !== undefined) &&
      "A fork's include the shared steps, which were paid for once.",
    isCoding(sweep) && "Repeated counts the changes to files that an agent made twice.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function sweepNotes(sweep: SweepView, paint: Paint): string {
  return [
    paint("dim", designLine(sweep)),
    paint("dim", legend(sweep)),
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
