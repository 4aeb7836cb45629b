import { Flags, type Interfaces } from "@oclif/core";
import { type SweepOptions, UsageError } from "../../lib/client/index.js";
import { asOptions, LIMIT, REPEATED, without } from "../flags/run.js";
import { AXES, dropOf, sharedFleetFlags, sharedFleetOptions } from "../fleet/flags.js";

const SCORING = { helpGroup: "SCORING" };
const CODING = { helpGroup: "CODING" };

export const sweepFlags = {
  strategy: Flags.string({ ...AXES.strategy, ...REPEATED }),
  fleet: Flags.string({ ...AXES.fleet, ...REPEATED }),
  drop: Flags.string({ ...AXES.drop, ...REPEATED, delimiter: "," }),
  ...sharedFleetFlags,
  "vary-fault": Flags.string({
    ...REPEATED,
    helpGroup: "FAULT",
    description: "A fault that has cells of its own, or none. A --fault is in every cell.",
    helpValue: "FAULT",
  }),
  repeats: Flags.integer({ description: "How often each cell is asked each question: 1.", helpValue: "N" }),
  limit: Flags.integer({ description: "Only the first so many questions.", helpValue: "N" }),
  baseline: Flags.boolean({ allowNo: true, description: "Also ask each fleet's first member alone. On by default." }),
  "question-column": Flags.string({ ...SCORING, description: "The column with the questions.", helpValue: "NAME" }),
  "answer-column": Flags.string({ ...SCORING, description: "The column with the right answers.", helpValue: "NAME" }),
  "choices-column": Flags.string({
    ...SCORING,
    description: "The column with the options, or none. Found by itself when named options or choices.",
    helpValue: "NAME",
  }),
  scorer: Flags.string({
    ...SCORING,
    description:
      "exact, choice, number, math, judge or command:CMD. By default auto, which goes by the expected answers.",
    helpValue: "SCORER",
  }),
  tolerance: Flags.string({
    ...SCORING,
    description: "A number within this share of the right one is right, as in 0.01.",
    helpValue: "SHARE",
  }),
  judge: Flags.string({ ...SCORING, description: "Have this model mark the answers.", helpValue: "MODEL" }),
  concurrency: Flags.integer({
    ...LIMIT,
    description: "The most runs at work at once: 4 by default, 64 at most.",
    helpValue: "N",
  }),
  rate: Flags.string({
    ...REPEATED,
    ...LIMIT,
    description: "The most requests a minute to a provider, as in anthropic=50.",
    helpValue: "PROVIDER=N",
  }),
  "max-trial-wall": Flags.string({
    ...LIMIT,
    description: "The most time for one fleet or coding agent: 15m, or no limit under --rate.",
    helpValue: "TIME",
  }),
  model: Flags.string({
    ...CODING,
    ...REPEATED,
    char: "m",
    description: "A model that has cells of its own.",
    helpValue: "MODEL",
  }),
  harness: Flags.string({
    ...CODING,
    ...REPEATED,
    description: "A harness that has cells of its own, or outlast for Outlast's loop.",
    helpValue: "NAME",
  }),
  "fork-at": Flags.string({
    ...CODING,
    ...REPEATED,
    delimiter: ",",
    description: "Inject each --vary-fault into a fork of the clean run after this step.",
    helpValue: "STEP",
  }),
  "max-trial-steps": Flags.string({ ...CODING, description: "The most steps of one agent: 100.", helpValue: "N" }),
  "test-timeout": Flags.string({
    ...CODING,
    description: "Tests that take longer count as failed. By default the task's own, or 2m.",
    helpValue: "TIME",
  }),
};

export function sweepOptions(flags: Interfaces.InferredFlags<typeof sweepFlags>): SweepOptions {
  return {
    ...asOptions(without(sweepFlags, "option", "fault", "detach"), flags),
    ...sharedFleetOptions(flags),
    drop: flags.drop?.map(dropOf),
    forkAt: flags["fork-at"]?.map((step) => Number(step.trim() || Number.NaN)),
    tolerance: toleranceOf(flags.tolerance),
    rate: flags.rate && Object.fromEntries(flags.rate.map(rateOf)),
  };
}

export function toleranceOf(typed: string | undefined): number | undefined {
  return typed === undefined ? undefined : Number(typed.trim() || Number.NaN);
}

function rateOf(typed: string): [string, number] {
  const [, provider, perMinute] = /^\s*(\w+)\s*=(.+)$/.exec(typed) ?? [];
  if (!provider) throw new UsageError(`--rate ${typed} is not PROVIDER=N, as in anthropic=50.`);
  return [provider, Number(perMinute)];
}
