import type { Progress, RunRef } from "../../engine/contract.js";
import type { GateVerdict, Given, PatternName, PatternResults, Role } from "./model.js";
import type { Text, Unfilled } from "./text.js";
import type { Grammar } from "./verdicts.js";

export interface PatternOpening {
  pattern: PatternName;
  count: number;
  /** Which of the optional inputs and roles there are. */
  present: Array<Given | Role>;
}

/** One child turn. */
export interface Ask {
  by: Role;
  label: string;
  prompt: Text;
  /** `run` adds commands, and no edits, to `read`. */
  may: "read" | "run" | "write";
  /** What the turn remembers: an earlier step's conversation, or its agent's context. By default, nothing. */
  after?: number | "context";
  grammar?: Grammar;
  /** It is given the user's hints, and if its agent gives up, that is its verdict. */
  isAttempt?: boolean;
}

/** All that a workflow learns of a step. */
export interface Taken {
  verdict?: string;
  /** Equal for answers that differ only in case, spacing and a closing full stop. */
  fingerprint: string;
}

export interface Ending<Name extends PatternName> {
  passed: boolean | null;
  answer: Text;
  result: Unfilled<PatternResults[Name]>;
}

export type AnyEnding = { [Name in PatternName]: Ending<Name> }[PatternName];

/** Each may be repeated. All but `runGate` are local activities, whose inputs Temporal does not record. */
export interface PatternActivities {
  openPattern(input: RunRef): Promise<Progress<PatternOpening>>;
  /** Begins the turns, as the steps from `step` on, if they are new. It is done once all have answered. */
  takeTurns(input: RunRef & { step: number; asks: Ask[] }): Promise<Progress<Taken[]>>;
  runGate(input: RunRef & { step: number }): Promise<Progress<GateVerdict>>;
  /** Gives how many attempts a person has added. Unless that is 0, it is the step of that number. */
  takeAddedAttempts(input: RunRef & { step: number }): Promise<Progress<number>>;
  concludePattern(input: RunRef & { ending: AnyEnding }): Promise<Progress<never>>;
}
