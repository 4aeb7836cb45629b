import type { SweepView, TrialView } from "../../lib/kinds/sweep/model.js";
import { csv } from "../report/csv.js";
import { categoryRows, cellsOf, isBaseline, isCoding } from "./wording.js";

const INTERVAL = ["ci_low", "ci_high"] as const;
const GRADES = ["right", "wrong", "undecided", "errored"] as const;

const OF_QUESTIONS = {
  key: ["cell", "strategy", "fleet", "drop", "faults"],
  cells: [
    ...(["baseline", "agents", "dropped", "n", "accuracy", ...INTERVAL, ...GRADES] as const),
    ...(["mean_cost_usd", "mean_tokens", "mean_rounds", "mean_ms", "planned_drops", "faults_fired", "ties"] as const),
  ],
  trials: [
    ...([
      "question",
      "repeat",
      "question_text",
      "expected",
      "answer",
      "grade",
      "cause",
      "run",
      "seed",
      "victims",
    ] as const),
    ...(["cost_usd", "tokens", "rounds", "ms", "dropped", "faults_fired", "tie", "question_id", "category"] as const),
  ],
} as const;

const OF_TASKS = {
  key: ["cell", "harness", "model", "faults", "fork_at"],
  cells: [
    ...(["n", "accuracy", ...INTERVAL, "right", "wrong", "errored", "timed_out", "unforked"] as const),
    ...(["mean_cost_usd", "mean_tokens", "mean_steps", "mean_ms", "repeated_effects", "faults_fired"] as const),
  ],
  trials: [
    ...([
      "question",
      "question_id",
      "category",
      "repeat",
      "grade",
      "cause",
      "run",
      "seed",
      "timed_out",
      "unforked",
    ] as const),
    ...(["cost_usd", "tokens", "steps", "ms", "repeated_effects", "faults_fired"] as const),
  ],
} as const;

/** On every row, because a CSV file may be shared without its page. */
const CAVEATS = ["simulated", "scoring"] as const;

export function sweepCsvs(sweep: SweepView, trials: readonly TrialView[]): Record<string, string> {
  const rules = "rules" in sweep.scoring && sweep.scoring.rules ? Object.keys(sweep.scoring.rules) : [sweep.scoring.by];
  const scoring = sweep.scoring.by === "judge" ? "model-judged" : rules.join(" ");
  const table = <Row extends { faults: string[] }>(rows: readonly Row[], names: Array<keyof Row & string>): string =>
    csv(
      rows.map((row) => ({ ...row, faults: row.faults.join(" "), simulated: sweep.simulated, scoring })),
      [...names, ...CAVEATS],
    );
  const cells = cellsOf(sweep).map((row) => ({ ...row, baseline: isBaseline(sweep, row.cell) }));
  const { key, ...own } = isCoding(sweep) ? OF_TASKS : OF_QUESTIONS;
  const most = isCoding(sweep) ? 0 : Math.max(...cells.map(({ agents }) => agents));
  const agents = Array.from({ length: most }, (_, index) => `a${index}` as const);
  const answered = trials.map((trial): TrialView & Record<`a${number}`, string | null | undefined> =>
    Object.assign(Object.fromEntries(agents.map((id, index) => [id, trial.answers?.[index]])), trial),
  );
  const passes = cells.flatMap((cell) =>
    cell.pass_at_k.map((pass_at_k, index) => ({
      ...cell,
      k: index + 1,
      pass_at_k,
      pass_hat_k: cell.pass_hat_k[index],
    })),
  );
  const categories = categoryRows(sweep);
  const paired = ["against", "against_cell", "n", "difference", ...INTERVAL] as const;
  return {
    ...(sweep.effects.length > 0 && { "effects.csv": table(sweep.effects, [...key, "of", ...paired]) }),
    ...(sweep.repeats > 1 && { "passes.csv": table(passes, [...key, "k", "pass_at_k", "pass_hat_k"]) }),
    ...(categories.length > 0 && {
      "categories.csv": table(categories, [...key, "category", "n", "right", "accuracy", ...INTERVAL]),
    }),
    "cells.csv": table(cells, [...key, ...own.cells]),
    "differences.csv": table(sweep.differences, [...key, ...paired]),
    "trials.csv": table(answered, ["trial", ...key, ...own.trials, ...agents]),
  };
}
