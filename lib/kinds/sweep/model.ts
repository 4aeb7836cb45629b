// What a sweep keeps in the journal, and how it is shown. All of it is stored, so it gains only optional fields.
import type { Fields, NextStep, RunRef } from "#engine";
import type { Rule } from "../fleet/answers/match.js";
import type { FaultCounts } from "../fleet/faults.js";
import type { FleetSetup } from "../fleet/model.js";

/** What a coding cell's `harness` is called when it is Outlast's. */
export const OWN_LOOP = "outlast";

/** A coding task's folders, as blobs, and its own time limits. */
export interface TaskFiles {
  files: string;
  tests: string;
  test_timeout_ms?: number;
  wall_ms?: number;
}

/** A question, or a coding task, whose `question` is its instruction and whose `id` is its folder's name. */
export interface SweepQuestion {
  question: string;
  /** The right answer, without any worked solution. With `choices`, it is a letter. */
  answer: string;
  /** Other answers that are right too. */
  also?: string[];
  choices?: string[];
  /** As the file gives them. */
  id?: string;
  category?: string;
  /** Where it is not the sweep's. */
  rule?: Rule;
  /** By column, the answers of the `recorded` members that have one. */
  recorded?: Record<string, string>;
  task?: TaskFiles;
}

/** One combination of what a sweep varies, as the user wrote it. */
export interface CellKey {
  /** `c1`, `c2`, … for cells, and `b1`, `b2`, … for baselines. */
  cell: string;
  strategy: string;
  fleet: string;
  /** As `--drop` reads it: a count, or below 1 a fraction. */
  drop: number;
  faults: string[];
  /** Of a coding cell, whose `strategy` is its harness again, and whose `fleet` is its model as typed. */
  model?: string;
  harness?: string;
  /** Its trials are forks of clean ones, after so many steps. */
  fork_at?: number;
}

export interface RuleScoring {
  by: Rule;
  tolerance?: number;
  /** It was chosen from the expected answers. */
  auto?: boolean;
  /** How many questions have each rule, where they differ. `by` is then the commonest. */
  rules?: Partial<Record<Rule, number>>;
}

export type Scoring =
  | RuleScoring
  | { by: "judge"; model: string }
  | { by: "command"; command: string }
  | { by: "tests" }
  // As 0.1.0 stored them. What is left of such a sweep is scored as by `auto`.
  | { by: "match" }
  | { by: "tolerance"; tolerance: number };

export interface Cell extends CellKey {
  /** The id of the baseline that it is compared with. */
  baseline?: string;
  /** Each trial gives it a question, a seed and that seed's victims. A coding cell has none. */
  template?: FleetSetup;
  /** The id of the cell whose trials it forks. */
  forks?: string;
}

export type SweepSize = Record<"cells" | "baselines" | "questions" | "repeats", number>;

export interface SweepSetup {
  questions: SweepQuestion[];
  cells: Cell[];
  baselines: Cell[];
  repeats: number;
  seed: number;
  scoring: Scoring;
  concurrency: number;
  /** The most working time of one fleet, or of one coding agent. */
  trial_wall_ms?: number | null;
  trial_steps?: number | null;
  test_timeout_ms?: number;
  /** The path of its questions, and its options as they were typed, for an extension to add to. */
  asked?: { source: string; options: Fields };
  /** Its size before each extension. */
  earlier?: SweepSize[];
  request?: Record<string, string>;
  /** No fleet is run. The answers are those of this other sweep's trials. */
  rescores?: string;
}

export interface SweepPayloads {
  /** `key` is the fleet's name. */
  trial_scored: { key: string; scored: Trial };
  /** A stop of the sweep cut this fleet or its judge short, so the trial is run afresh. */
  trial_voided: { key: string; trial: number };
  /** The trials that have errored so far are run again. */
  errored_reopened: Record<never, never>;
  /** One task's tests have run on its untouched files. `flaw` is why the task would measure nothing. */
  task_checked: { key: string; flaw?: string };
  /** The tests of the first `key` tasks fail before any work. */
  tasks_checked: { key: string };
  /** It takes the place of the setup. `key` counts the extensions before it. */
  sweep_extended: { key: string; setup: SweepSetup };
  /** The setup is again the last one whose tasks were all checked. */
  extension_withdrawn: Record<never, never>;
}

/** `undecided`: the fleet gave no answer, which counts against accuracy. `errored`: it could not be run or judged. */
export type Grade = "right" | "wrong" | "undecided" | "errored";

/** One fleet's run on one question, or one agent's on one task, scored. */
export interface Trial {
  /** Its place in the sweep, from 0. A retried trial keeps it. */
  trial: number;
  cell: string;
  /** An index into the sweep's questions. */
  question: number;
  /** From 0. */
  repeat: number;
  /** The fleet's id. */
  run: string;
  seed: number;
  /** The agents that were chosen to be dropped. */
  victims: string[];
  /** Those that were. This and the next two are missing from a trial that was scored before they were counted. */
  dropped?: string[];
  faults_fired?: FaultCounts;
  /** Whether the seed chose its answer from among equals. */
  tie?: boolean;
  grade: Grade;
  answer: string | null;
  /** What each agent last answered, in fleet order. Missing from a trial that was scored before they were kept. */
  answers?: Array<string | null>;
  /** Why it is undecided or errored. */
  cause?: string;
  /** The fleet's own, without a judge's. Null when a price is unknown. */
  cost_usd: number | null;
  tokens: number;
  rounds: number;
  ms: number;
  /** Of a coding trial. A harness's repeated effects are not known. */
  steps?: number;
  repeated_effects?: number | null;
  timed_out?: true;
  /** Its clean run ended before the step to fork at, so this is that run's result. */
  unforked?: true;
}

/** As `sweeps.trials` gives it: with its cell, and its question's texts. */
export interface TrialView extends Trial, CellKey {
  question_text: string;
  expected: string;
  question_id: string | null;
  category: string | null;
}

export interface CellView extends CellKey {
  agents: number;
  /** Right, wrong and undecided trials. Errored ones are left out of this and of every figure below. */
  n: number;
  right: number;
  wrong: number;
  undecided: number;
  errored: number;
  /** With its 95% Wilson interval, clustered by question. Null while `n` is 0, as the means are. */
  accuracy: number | null;
  ci_low: number | null;
  ci_high: number | null;
  mean_cost_usd: number | null;
  mean_tokens: number | null;
  mean_rounds: number | null;
  mean_ms: number | null;
  /** Of a coding cell. All but the first are summed over its trials. */
  mean_steps?: number | null;
  repeated_effects?: number | null;
  timed_out?: number;
  unforked?: number;
  /** The mean number of agents that were chosen to be dropped, and of those that were. */
  planned_drops: number | null;
  dropped: number | null;
  /** Summed over the trials, as `ties` is. Null if any trial's is unknown. */
  faults_fired: FaultCounts | null;
  ties: number | null;
  /** For k from 1 to the repeats: that some, or all, of k tries at a question are right. Null while none has had k. */
  pass_at_k: Array<number | null>;
  pass_hat_k: Array<number | null>;
  /** By name. Empty unless questions have categories. */
  categories: CategoryView[];
}

export interface CategoryView {
  category: string;
  n: number;
  right: number;
  accuracy: number;
  ci_low: number;
  ci_high: number;
}

/** `strategy`'s accuracy less `against`'s, on the questions and repeats that both were scored on. */
export interface Difference extends CellKey {
  against: string;
  against_cell: string;
  /** How many pairs. */
  n: number;
  difference: number;
  ci_low: number;
  ci_high: number;
}

/** A difference between two cells in which only `of` differs. `against` is its value in the other. */
export interface Effect extends Difference {
  of: "faults" | "drop" | "fleet" | "model";
}

/** What a sweep adds to a run's view. */
export interface SweepView {
  seed: number;
  questions: number;
  repeats: number;
  scoring: Scoring;
  /** Some members are mocks or noisy voters, whose results test Outlast and not any model. */
  simulated: boolean;
  /** `scored` counts errored trials too. */
  progress: { total: number; scored: number; errored: number };
  cells: CellView[];
  /** A single agent with no faults, for each kind of member that leads a fleet. */
  baselines: CellView[];
  /** Between strategies under the same conditions, and of each cell against its baseline. */
  differences: Difference[];
  /** Of each cell against the one that lacks only its dropout or its varied faults, and against each earlier fleet. */
  effects: Effect[];
  /** The sweep whose answers these are, if they were only scored again. */
  rescores: string | null;
}

export interface SweepActivities {
  /** Scores the fleets that have ended, and makes others to take their places. */
  advanceSweep(input: RunRef): Promise<NextStep>;
}
