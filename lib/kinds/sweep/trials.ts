// How a sweep's trials are numbered, and what each is given.
import { chance } from "#engine";
import { planFaults } from "../fleet/faults.js";
import { type FleetSetup, strategyOptionsOf } from "../fleet/model.js";
import type { Cell, SweepQuestion, SweepSetup, SweepSize, Trial } from "./model.js";
import { askedText, matchingOf } from "./scoring.js";

export interface TrialInputs extends Pick<Trial, "question" | "repeat"> {
  cell: Cell;
  asked: SweepQuestion;
  /** The trial that it is a fork of. */
  forks?: number;
}

const numbered = new WeakMap<SweepSetup, TrialInputs[]>();

export function sizeOf({ cells, baselines, questions, repeats }: SweepSetup): SweepSize {
  return { cells: cells.length, baselines: baselines.length, questions: questions.length, repeats };
}

export function trialCount({ cells, baselines, questions, repeats }: SweepSetup): number {
  return (cells.length + baselines.length) * questions.length * repeats;
}

export function inputsOf(sweep: SweepSetup, trial: number): TrialInputs {
  const all = numbered.get(sweep) ?? numberTrials(sweep);
  numbered.set(sweep, all);
  const inputs = all[trial];
  if (!inputs) throw new RangeError(`The sweep has no trial ${trial}.`);
  return inputs;
}

/**
 * Cells change fastest and repeats slowest, so a sweep cut short is balanced and has seen the most questions. What an
 * extension adds comes after all that was there, so no trial changes its number.
 */
function numberTrials(sweep: SweepSetup): TrialInputs[] {
  const all: TrialInputs[] = [];
  const sources = new Map<string, number>();
  const forked = new Set(sweep.cells.map(({ forks }) => forks));
  let before: SweepSize = { cells: 0, baselines: 0, questions: 0, repeats: 0 };
  for (const size of [...(sweep.earlier ?? []), sizeOf(sweep)]) {
    const cellsFrom = (cell: number, baseline: number): Cell[] => [
      ...sweep.cells.slice(cell, size.cells),
      ...sweep.baselines.slice(baseline, size.baselines),
    ];
    for (let repeat = 0; repeat < size.repeats; repeat++) {
      for (const [question, asked] of sweep.questions.slice(0, size.questions).entries()) {
        const isOld = repeat < before.repeats && question < before.questions;
        for (const cell of isOld ? cellsFrom(before.cells, before.baselines) : cellsFrom(0, 0)) {
          if (forked.has(cell.cell)) sources.set(`${cell.cell} ${question} ${repeat}`, all.length);
          all.push({ cell, question, repeat, asked, forks: sources.get(`${cell.forks} ${question} ${repeat}`) });
        }
      }
    }
    before = size;
  }
  return all;
}

/** It leaves the cell out, so that every cell meets the same victims and the same draws. */
export function seedOf(sweep: SweepSetup, trial: number): number {
  const { question, repeat } = inputsOf(sweep, trial);
  return Math.floor(chance(sweep.seed, question, repeat) * 2 ** 31);
}

export function fleetOf(sweep: SweepSetup, trial: number): FleetSetup {
  const { cell, asked } = inputsOf(sweep, trial);
  const { template } = cell;
  if (!template) throw new RangeError(`Trial ${trial} has no fleet.`);
  const seed = seedOf(sweep, trial);
  const ids = template.agents.map(({ id }) => id);
  const faults = planFaults(template.faults, ids, seed);
  const matching = matchingOf(sweep.scoring, asked);
  const options = strategyOptionsOf(template);
  const { answer: expected, recorded } = asked;
  return { ...template, options, question: askedText(asked), expected, recorded, matching, seed, faults };
}
