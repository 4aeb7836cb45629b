import { chance } from "../../engine/random.js";
import { planFaults } from "../fleet/faults.js";
import { type FleetSetup, strategyOptionsOf } from "../fleet/model.js";
import type { Cell, SweepQuestion, SweepSetup, Trial } from "./model.js";
import { askedText, matchingOf } from "./scoring.js";

interface TrialInputs extends Pick<Trial, "question" | "repeat"> {
  cell: Cell;
  asked: SweepQuestion;
}

export function trialCount({ cells, baselines, questions, repeats }: SweepSetup): number {
  return (cells.length + baselines.length) * questions.length * repeats;
}

/** Cells change fastest and repeats slowest, so a sweep cut short is balanced and has seen the most questions. */
export function inputsOf({ cells, baselines, questions }: SweepSetup, trial: number): TrialInputs {
  const all = [...cells, ...baselines];
  const row = Math.floor(trial / all.length);
  const question = row % questions.length;
  const [cell, asked] = [all[trial % all.length], questions[question]];
  if (!cell || !asked) throw new RangeError(`The sweep has no trial ${trial}.`);
  return { cell, question, repeat: Math.floor(row / questions.length), asked };
}

/** The seed leaves the cell out, so that every cell meets the same victims and the same noisy draws. */
export function fleetOf(sweep: SweepSetup, trial: number): FleetSetup {
  const { cell, question, repeat, asked } = inputsOf(sweep, trial);
  const { template } = cell;
  const seed = Math.floor(chance(sweep.seed, question, repeat) * 2 ** 31);
  const ids = template.agents.map(({ id }) => id);
  const faults = planFaults(template.faults, ids, seed);
  const matching = matchingOf(sweep.scoring, asked);
  const options = strategyOptionsOf(template);
  return { ...template, options, question: askedText(asked), expected: asked.answer, matching, seed, faults };
}
