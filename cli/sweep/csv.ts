import type { SweepView, TrialView } from "../../lib/kinds/sweep/model.js";
import { csv } from "../report/csv.js";
import { isBaseline } from "./wording.js";

const KEY = ["cell", "strategy", "fleet", "drop", "faults"] as const;
const INTERVAL = ["ci_low", "ci_high"] as const;
const MEANS = ["mean_cost_usd", "mean_tokens", "mean_rounds", "mean_ms"] as const;
const FIRED = ["planned_drops", "faults_fired", "ties"] as const;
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
  const cells = [...sweep.cells, ...sweep.baselines].map((row) => ({ ...row, baseline: isBaseline(sweep, row.cell) }));
  const grades = ["right", "wrong", "undecided", "errored"] as const;
  const asked = ["question", "repeat", "question_text", "expected", "answer", "grade", "cause"] as const;
  const spent = ["cost_usd", "tokens", "rounds", "ms"] as const;
  return {
    "cells.csv": table(cells, [
      ...KEY,
      "baseline",
      "agents",
      "dropped",
      "n",
      "accuracy",
      ...INTERVAL,
      ...grades,
      ...MEANS,
      ...FIRED,
    ]),
    "differences.csv": table(sweep.differences, [...KEY, "against", "against_cell", "n", "difference", ...INTERVAL]),
    "trials.csv": table(trials, [
      "trial",
      ...KEY,
      ...asked,
      "run",
      "seed",
      "victims",
      ...spent,
      "dropped",
      "faults_fired",
      "tie",
      "question_id",
      "category",
    ]),
  };
}
