// All that a strategy may import. It is published as `outlast/strategy`.

import type { z } from "zod";
import type { Fields, Progress, RunRef } from "#engine";
import type { Answer, Candidate, Matching } from "./answers/match.js";
import type { FinishingTool, FleetPayloads, Outcome, RoundResult, Submission } from "./model.js";

export { z } from "zod";
export type { Answer } from "./answers/match.js";
export { type Candidate, cluster, isSameAnswer, USUAL_TOLERANCE } from "./answers/match.js";
export { borda, firstChoices, leaderOf, quorumOf } from "./consensus.js";
export type { Outcome, Submission } from "./model.js";

export interface Round {
  /** `answer`, `research`, `revise` and `ballot` each have their own instructions and tools. Any other is as `answer`. */
  phase: string;
  /** By default, all that are alive. */
  agents?: readonly string[];
  /** In place of the phase's own. */
  instructions?: string;
  finish?: FinishingTool;
  /** Shown with their support and evidence. In a ballot, they are what is ranked. */
  candidates?: readonly Candidate[];
  /** Shows what the agents submitted in that round, with their reasons. */
  answersOf?: number;
  /** Deals out the tasks that were assigned in that round. */
  tasksOf?: number;
}

/** A strategy's whole view of the world. It owns the agents' turns, the faults, the budget and the record. */
export interface Fleet {
  /** In fleet order, as of the last round's end. */
  alive(): string[];
  /** Gives each agent one turn, side by side. Rounds are numbered from 1. */
  round(round: Round): Promise<Submission[]>;
  /** Records the last round's outcome, for the transcript. */
  close(decision: string, clusters: readonly Candidate[], detail?: Fields): Promise<void>;
}

export interface Strategy<Options extends z.ZodObject = z.ZodObject> {
  name: string;
  summary: string;
  minAgents?: number;
  options: Options;
  /** Workflow code: it is run again from the top after a crash, and must make the same calls. */
  run(fleet: Fleet, options: z.output<Options>): Promise<Outcome>;
}

export function defineStrategy<Options extends z.ZodObject>(strategy: Strategy<Options>): Strategy<Options> {
  return strategy;
}

export function committed({ value, unit }: Answer, detail: Fields = {}): Outcome {
  return { status: "committed", answer: value, unit: unit ?? null, detail };
}

export function undecided(reason: string, detail: Fields = {}): Outcome {
  return { status: "failed", answer: null, unit: null, detail: { reason, ...detail } };
}

export function noAnswer(reason = "no agent answered"): Outcome {
  return { status: "no_answer", answer: null, unit: null, detail: { reason } };
}

export interface FleetOpening {
  strategy: string;
  /** A user's own strategy. */
  code?: string;
  options: Fields;
  agents: string[];
  matching?: Matching;
}

/** The decisions that the strategy has made since its last activity. The next one journals them first. */
export interface Closing extends RunRef {
  closed: Array<Omit<FleetPayloads["round_closed"], "key">>;
}

/** These are local activities, whose inputs Temporal does not record. Each may be repeated. */
export interface FleetActivities {
  openFleet(input: RunRef): Promise<Progress<FleetOpening>>;
  /** Begins the round if it is new, and is done once every turn in it has ended. */
  playRound(input: Closing & { number: number; round: Round }): Promise<Progress<RoundResult>>;
  concludeFleet(input: Closing & { outcome: Outcome }): Promise<Progress<never>>;
}
