import { groupBy, type ModelUse, providerOf, sumBy } from "#engine";
import { addCounts, noneOf } from "../fleet/faults.js";
import type {
  CategoryView,
  Cell,
  CellKey,
  CellView,
  Difference,
  Effect,
  Grade,
  SweepSetup,
  SweepView,
  Trial,
} from "./model.js";
import { type Clusters, mean, pairedDifference, passAtK, passHatK, proportion } from "./statistics.js";
import { trialCount } from "./trials.js";

const AXES = ["strategy", "fleet", "drop", "faults"] as const;

export function summarise(setup: SweepSetup, trials: readonly Trial[]): SweepView {
  const { seed, questions, repeats, scoring, cells, baselines } = setup;
  const byCell = groupBy(trials, ({ cell }) => cell);
  const of = ({ cell }: Cell): Trial[] => byCell.get(cell) ?? [];
  const rivals = (cell: Cell, index: number): Cell[] => [
    ...cells.slice(0, index).filter((other) => conditions(other) === conditions(cell)),
    ...baselines.filter((baseline) => baseline.cell === cell.baseline),
  ];
  return {
    seed,
    questions: questions.length,
    repeats,
    scoring,
    simulated: cells
      .flatMap(agentsOf)
      .some(({ model, harness }) => harness !== "recorded" && providerOf(model).kind === "simulated"),
    progress: { total: trialCount(setup), scored: trials.length, errored: trials.length - counted(trials).length },
    cells: cells.map((cell) => cellView(setup, cell, of(cell))),
    baselines: baselines.map((cell) => cellView(setup, cell, of(cell))),
    differences: cells.flatMap((cell, index) =>
      rivals(cell, index).flatMap((rival) => difference(cell, of(cell), rival, of(rival))),
    ),
    effects: cells.flatMap((cell) =>
      controlsOf(cell, cells).flatMap(({ control, ...varied }) =>
        difference(cell, of(cell), control, of(control)).map((row) => ({ ...row, ...varied })),
      ),
    ),
    rescores: setup.rescores ?? null,
  };
}

export function agentsOf({ template, model }: Cell): ModelUse[] {
  return template?.agents ?? [{ model: String(model) }];
}

/** The cells that differ from this one in one thing: no dropout, none of the varied faults, or an earlier fleet. */
function controlsOf(cell: Cell, cells: readonly Cell[]): Array<Pick<Effect, "of" | "against"> & { control: Cell }> {
  const differingIn = (varied: Effect["of"]): Cell[] =>
    cells.filter((other) => AXES.every((axis) => axis === varied || String(other[axis]) === String(cell[axis])));
  const isCommon = (fault: string): boolean => cells.every(({ faults }) => faults.includes(fault));
  const faultless = cell.faults.every(isCommon)
    ? []
    : differingIn("faults").filter(({ faults }) => faults.every(isCommon));
  const whole = cell.drop > 0 ? differingIn("drop").filter(({ drop }) => drop === 0) : [];
  const fleets = differingIn("fleet").filter(({ fork_at }) => fork_at === cell.fork_at);
  const members: Effect["of"] = cell.template ? "fleet" : "model";
  return [
    ...faultless.map((control) => ({ of: "faults" as const, against: control.faults.join(" ") || "none", control })),
    ...whole.map((control) => ({ of: "drop" as const, against: "none", control })),
    ...fleets.slice(0, fleets.indexOf(cell)).map((control) => ({ of: members, against: control.fleet, control })),
  ];
}

export function keyOfCell({ cell, strategy, fleet, drop, faults, model, harness, fork_at }: CellKey): CellKey {
  return { cell, strategy, fleet, drop, faults, ...(model && { model, harness, fork_at }) };
}

function conditions({ fleet, drop, faults, fork_at }: Cell): string {
  return JSON.stringify([fleet, drop, faults, fork_at]);
}

function counted(trials: readonly Trial[]): Trial[] {
  return trials.filter(({ grade }) => grade !== "errored");
}

function point({ grade }: Trial): number {
  return Number(grade === "right");
}

function cellView({ questions, repeats }: SweepSetup, cell: Cell, all: readonly Trial[]): CellView {
  const trials = counted(all);
  const count = (grade: Grade): number => all.filter((trial) => trial.grade === grade).length;
  const average = (figure: (trial: Trial) => number | null): number | null => {
    const known = trials.flatMap((trial) => figure(trial) ?? []);
    return known.length > 0 && known.length === trials.length ? mean(known) : null;
  };
  const tries = byQuestion(trials, point);
  const interval = trials.length > 0 ? proportion(tries) : undefined;
  const fired = trials.flatMap(({ faults_fired }) => faults_fired ?? []);
  return {
    ...keyOfCell(cell),
    agents: agentsOf(cell).length,
    n: trials.length,
    right: count("right"),
    wrong: count("wrong"),
    undecided: count("undecided"),
    errored: count("errored"),
    accuracy: interval?.estimate ?? null,
    ci_low: interval?.low ?? null,
    ci_high: interval?.high ?? null,
    mean_cost_usd: average(({ cost_usd }) => cost_usd),
    mean_tokens: average(({ tokens }) => tokens),
    mean_rounds: average(({ rounds }) => rounds),
    mean_ms: average(({ ms }) => ms),
    ...(!cell.template && {
      mean_steps: average(({ steps }) => steps ?? null),
      repeated_effects: trials.some(({ repeated_effects }) => repeated_effects === null)
        ? null
        : sumBy(trials, ({ repeated_effects }) => repeated_effects ?? 0),
      timed_out: trials.filter(({ timed_out }) => timed_out).length,
      unforked: trials.filter(({ unforked }) => unforked).length,
    }),
    planned_drops: average(({ victims }) => victims.length),
    dropped: average(({ dropped }) => dropped?.length ?? null),
    faults_fired: fired.length < trials.length ? null : fired.reduce(addCounts, noneOf(cell.template?.faults ?? [])),
    ties: trials.some(({ tie }) => tie === undefined) ? null : trials.filter(({ tie }) => tie).length,
    pass_at_k: passAtK(tries, repeats),
    pass_hat_k: passHatK(tries, repeats),
    categories: [...groupBy(trials, ({ question }) => questions[question]?.category)]
      .flatMap(([category, own]) => (category === undefined ? [] : categoryView(category, own)))
      .sort((a, b) => a.category.localeCompare(b.category, "en")),
  };
}

function categoryView(category: string, trials: readonly Trial[]): CategoryView {
  const { estimate, low, high } = proportion(byQuestion(trials, point));
  return {
    category,
    n: trials.length,
    right: trials.filter(point).length,
    accuracy: estimate,
    ci_low: low,
    ci_high: high,
  };
}

function difference(cell: Cell, own: readonly Trial[], rival: Cell, others: readonly Trial[]): Difference[] {
  const place = ({ question, repeat }: Trial): string => `${question} ${repeat}`;
  // A fork that never happened is a copy of its clean run, and no second measurement.
  const measured = (trials: readonly Trial[]): Trial[] => counted(trials).filter(({ unforked }) => !unforked);
  const theirs = new Map(measured(others).map((trial) => [place(trial), point(trial)]));
  const paired = measured(own).filter((trial) => theirs.has(place(trial)));
  if (paired.length === 0) return [];
  const gains = byQuestion(paired, (trial) => point(trial) - Number(theirs.get(place(trial))));
  const { estimate, low, high } = pairedDifference(gains);
  const against = { against: rival.strategy, against_cell: rival.cell };
  return [{ ...keyOfCell(cell), ...against, n: paired.length, difference: estimate, ci_low: low, ci_high: high }];
}

function byQuestion(trials: readonly Trial[], value: (trial: Trial) => number): Clusters {
  return [...groupBy(trials, ({ question }) => question).values()].map((group) => group.map(value));
}
