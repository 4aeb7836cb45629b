import { groupBy, providerOf } from "#engine";
import { addCounts, noneOf } from "../fleet/faults.js";
import {
  type Cell,
  type CellKey,
  type CellView,
  type Difference,
  type Grade,
  type SweepSetup,
  type SweepView,
  type Trial,
  trialCount,
} from "./model.js";
import { type Clusters, mean, pairedDifference, proportion } from "./statistics.js";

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
    simulated: cells.some(({ template }) =>
      template.agents.some(({ model }) => providerOf(model).kind === "simulated"),
    ),
    progress: { total: trialCount(setup), scored: trials.length, errored: trials.length - counted(trials).length },
    cells: cells.map((cell) => cellView(cell, of(cell))),
    baselines: baselines.map((cell) => cellView(cell, of(cell))),
    differences: cells.flatMap((cell, index) =>
      rivals(cell, index).flatMap((rival) => difference(cell, of(cell), rival, of(rival))),
    ),
  };
}

export function keyOfCell({ cell, strategy, fleet, drop, faults }: CellKey): CellKey {
  return { cell, strategy, fleet, drop, faults };
}

function conditions({ fleet, drop, faults }: Cell): string {
  return JSON.stringify([fleet, drop, faults]);
}

function counted(trials: readonly Trial[]): Trial[] {
  return trials.filter(({ grade }) => grade !== "errored");
}

function point({ grade }: Trial): number {
  return Number(grade === "right");
}

function cellView(cell: Cell, all: readonly Trial[]): CellView {
  const trials = counted(all);
  const count = (grade: Grade): number => all.filter((trial) => trial.grade === grade).length;
  const average = (figure: (trial: Trial) => number | null): number | null => {
    const known = trials.flatMap((trial) => figure(trial) ?? []);
    return known.length > 0 && known.length === trials.length ? mean(known) : null;
  };
  const interval = trials.length > 0 ? proportion(byQuestion(trials, point)) : undefined;
  const fired = trials.flatMap(({ faults_fired }) => faults_fired ?? []);
  return {
    ...keyOfCell(cell),
    agents: cell.template.agents.length,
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
    planned_drops: average(({ victims }) => victims.length),
    dropped: average(({ dropped }) => dropped?.length ?? null),
    faults_fired: fired.length < trials.length ? null : fired.reduce(addCounts, noneOf(cell.template.faults)),
    ties: trials.some(({ tie }) => tie === undefined) ? null : trials.filter(({ tie }) => tie).length,
  };
}

function difference(cell: Cell, own: readonly Trial[], rival: Cell, others: readonly Trial[]): Difference[] {
  const place = ({ question, repeat }: Trial): string => `${question} ${repeat}`;
  const theirs = new Map(counted(others).map((trial) => [place(trial), point(trial)]));
  const paired = counted(own).filter((trial) => theirs.has(place(trial)));
  if (paired.length === 0) return [];
  const gains = byQuestion(paired, (trial) => point(trial) - Number(theirs.get(place(trial))));
  const { estimate, low, high } = pairedDifference(gains);
  const against = { against: rival.strategy, against_cell: rival.cell };
  return [{ ...keyOfCell(cell), ...against, n: paired.length, difference: estimate, ci_low: low, ci_high: high }];
}

function byQuestion(trials: readonly Trial[], value: (trial: Trial) => number): Clusters {
  return [...groupBy(trials, ({ question }) => question).values()].map((group) => group.map(value));
}
