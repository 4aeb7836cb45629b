import { groupBy, NO_TOKENS, parseModel, tokensIn } from "#engine";
import type { Home } from "../../../system/home.js";
import { modelFacts } from "../../../system/prices.js";
import type { CellKey, CellView, Scoring, SweepQuestion, SweepSetup } from "../model.js";
import { acceptedAnswers, askedText } from "../scoring.js";
import { mean } from "../statistics.js";
import { agentsOf, keyOfCell } from "../summary.js";
import { inputsOf, trialCount } from "../trials.js";

/** A guess at what a run takes. Only a pilot can tell what agents will really do with a question. */
const ASSUMED = { calls_per_turn: 3, input_tokens_per_call: 3000, output_tokens_per_call: 300, rounds: 3 };
const ASSUMED_OF_CODING = { calls_per_turn: 15, input_tokens_per_call: 12_000, output_tokens_per_call: 400, rounds: 1 };
const JUDGE_TOKENS = { input: 200, output: 10 };

/** A cost is null when a price is unknown. */
export interface SweepEstimate {
  runs: number;
  questions: number;
  repeats: number;
  /** With the judge's. */
  estimated_cost_usd: number | null;
  /** The baselines come last. */
  cells: Array<CellKey & { runs: number; estimated_cost_usd: number | null; measured: boolean }>;
  /** `rounds` is for strategies other than `single` and `vote`, which have one. */
  assumed: typeof ASSUMED;
  scoring: Scoring;
  /** The first question as an agent gets it, with each answer that is right. */
  example: { question: string; expected: string[] };
}

/** Of the trials from `first` on. A cell that has been `measured` costs what it has cost so far. */
export async function estimateSweep(
  home: Home,
  setup: SweepSetup,
  first = 0,
  measured: readonly CellView[] = [],
): Promise<SweepEstimate> {
  const { questions, repeats, scoring } = setup;
  const assumed = scoring.by === "tests" ? ASSUMED_OF_CODING : ASSUMED;
  const trials = Array.from({ length: trialCount(setup) - first }, (_, index) => inputsOf(setup, first + index));
  const byCell = groupBy(trials, ({ cell }) => cell);
  const asked = tokensIn(mean(questions.map((question) => askedText(question).length)));
  const callCost = async (model: string, input: number, output_tokens: number): Promise<number> => {
    const { price } = await modelFacts(home, parseModel(model));
    return price?.cost({ ...NO_TOKENS, input_tokens: input + asked, output_tokens }) ?? Number.NaN;
  };
  const known = (usd: number): number | null => (Number.isNaN(usd) ? null : usd);

  const cells: SweepEstimate["cells"] = [];
  const judging = scoring.by === "judge" ? await callCost(scoring.model, JUDGE_TOKENS.input, JUDGE_TOKENS.output) : 0;
  let total = judging * trials.length;
  for (const cell of [...setup.cells, ...setup.baselines]) {
    const runs = byCell.get(cell)?.length ?? 0;
    if (runs === 0) continue;
    const agents = agentsOf(cell).slice(0, cell.strategy === "single" ? 1 : undefined);
    const rounds = cell.strategy === "single" || cell.strategy === "vote" ? 1 : assumed.rounds;
    let cost = 0;
    for (const model of new Set(agents.map((agent) => agent.model))) {
      const { length } = agents.filter((agent) => agent.model === model);
      const calls = length * rounds * assumed.calls_per_turn * runs;
      cost += calls * (await callCost(model, assumed.input_tokens_per_call, assumed.output_tokens_per_call));
    }
    const mean_cost = measured.find((each) => each.cell === cell.cell)?.mean_cost_usd ?? undefined;
    if (mean_cost !== undefined) cost = mean_cost * runs;
    cells.push({ ...keyOfCell(cell), runs, estimated_cost_usd: known(cost), measured: mean_cost !== undefined });
    total += cost;
  }
  const counts = { runs: trials.length, questions: questions.length, repeats };
  const shown = questions[0] as SweepQuestion;
  const example = { question: askedText(shown), expected: shown.task ? [] : acceptedAnswers(shown) };
  return { ...counts, estimated_cost_usd: known(total), cells, assumed, scoring, example };
}
