import type { Progress, RunRef, Snapshot, TurnSpec } from "#engine";
import type { Text, Unfilled } from "./text.js";
import type { Grammar, REVIEW_VERDICTS } from "./verdicts.js";

export interface CheckResult {
  ok: boolean;
  evidence: string;
}

export const DEFAULT_ATTEMPTS = 5;

export interface GateResult {
  ok: boolean;
  output: string;
}

export interface Gate {
  command: string;
  timeout_ms: number;
  /** Globs for files that count as its tests, besides the usual ones. */
  protect: string[];
  /** If a restart of the machine cuts it off, it is run again without asking. */
  repeatable?: boolean;
  /** A failure with the original tests is run again, in case the gate is flaky. */
  rechecks?: boolean;
}

/**
 * `weakened` passes only with changed tests, and `accepted` is that with a person's consent. `outdated` is no verdict:
 * the files changed while the person decided.
 */
export type GateVerdict = "green" | "red" | "weakened" | "accepted" | "outdated";

/** A root's tests and the gate's configuration, before any agent's work. Names are in Latin-1, as a checkpoint's are. */
export interface RootRecord {
  root: string;
  /** Without it, nothing is known of the root. */
  snapshot?: Snapshot;
  /** The files that the gate's command names. */
  scripts: string[];
  /** For the files that could not be copied, enough to tell that they have changed. */
  stamps: Array<[name: string, stamp: string]>;
}

/** The verdict of an attempt whose agent gave up. */
export const GAVE_UP = "gave up";

/** The verdict of an attempt that changed nothing, and whose calls nobody was there to approve. */
export const REFUSED = "refused";

export interface UntilResult {
  achieved: boolean;
  /** The attempts made. It is 0 if the goal had been met already. */
  iterations: number;
  /** The last attempt's own account of itself. */
  report: string | null;
  /** What the gate printed last, or the evidence of the last check. */
  last_gate: GateResult;
}

export interface SecondOpinion {
  mine: string;
  theirs: string;
  /** Compared as text, without regard to case, spacing or a closing full stop. */
  differs: boolean;
}

export interface Review {
  passed: boolean;
  verdict: (typeof REVIEW_VERDICTS)[number];
  findings: string;
  changes: string;
}

export interface Refinement {
  approved: boolean;
  iterations: number;
  report: string;
  reviews: Review[];
}

export interface Challenge {
  survived: boolean;
  /** `ruling` is null where the defender conceded. */
  rounds: Array<{ attack: string; defense: string; ruling: string | null }>;
  summary: string;
}

export interface Debate {
  transcript: Array<{ round: number; a: string; b: string }>;
  /** The judge's list of what is still disputed, which names no winner. Null without a judge. */
  digest: string | null;
}

export interface PatternResults {
  gate: GateResult;
  check: CheckResult;
  until: UntilResult;
  second_opinion: SecondOpinion;
  review: Review;
  refine: Refinement;
  challenge: Challenge;
  debate: Debate;
}

export type PatternName = keyof PatternResults;

/** What a pattern that has come to its end adds to its run's view. */
export interface PatternView extends Partial<Pick<UntilResult, "achieved" | "iterations">> {
  pattern: PatternName;
  /** Null for a pattern that has no verdict. */
  passed: boolean | null;
  result: PatternResults[PatternName];
}

/** `self` has the pattern's own spec. */
export type Role = "self" | "other" | "judge";

/** `account` is what the author of a reviewed subject said of it. */
export type Given = "subject" | "gate" | "condition" | "account";

export interface PatternSetup {
  pattern: PatternName;
  /** The most iterations or rounds. With 0, the work is judged and not attempted. */
  count: number;
  given: Partial<Record<Given, string>>;
  gate_timeout_ms: number;
  protect?: string[];
  /** The run whose verdict this one checks again. */
  rechecks?: string;
  cast: Partial<Record<Role, TurnSpec>>;
  /** The last turn of what each one remembers. */
  contexts: Partial<Record<Role, string>>;
}

export interface PatternPayloads {
  /** `key` is the step's number. `turn` is the child that took it, unless it was the gate. */
  stepped: { key: string; label: string; turn?: string; verdict?: string; fields: Record<string, string> };
  /** `key` is `start`, or a task's step. `from` is the run that made the record, if this one carries on its work. */
  tests_recorded: { key: string; roots: RootRecord[]; from?: string };
  /** Of an `until` or a refinement, besides those that it has had. */
  attempts_added: { attempts: number };
  /**
   * A named script has been given this run's result. `id` is the call's first run, and `call` its name apart from its
   * context. `files` is a fingerprint of `roots` at that moment, and verdicts from before `since` are of other files.
   */
  returned: { id: string; call: string; roots: string[]; files?: string; since: number };
}

export interface PatternOpening {
  pattern: PatternName;
  count: number;
  /** Which of the optional inputs and roles there are. */
  present: Array<Given | Role>;
  needsSetup?: boolean;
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
  setUpPattern(input: RunRef): Promise<Progress<true>>;
  /** Begins the turns, as the steps from `step` on, if they are new. It is done once all have answered. */
  takeTurns(input: RunRef & { step: number; asks: Ask[] }): Promise<Progress<Taken[]>>;
  runGate(input: RunRef & { step: number }): Promise<Progress<GateVerdict>>;
  /** Gives how many attempts a person has added. Unless that is 0, it is the step of that number. */
  takeAddedAttempts(input: RunRef & { step: number }): Promise<Progress<number>>;
  concludePattern(input: RunRef & { ending: AnyEnding }): Promise<Progress<never>>;
}
