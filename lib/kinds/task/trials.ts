// The further runs of a gate that show whether its answer can be believed.

/** The code that the gate runs on: the base, the base with the task's tests alone, or all of the task's work. */
export type Subject = "base" | "tests" | "fix";

/**
 * What each question is settled by, after the run that raised it. A proof has the tests fail twice in a row, and also
 * on both sides of a pass, so neither a gate that fails at intervals nor one outage can give it.
 */
const PLANS = {
  base: ["base"],
  red: ["fix", "base"],
  proof: ["tests", "base", "tests", "tests", "fix"],
} as const satisfies Record<string, readonly Subject[]>;

export interface Trials {
  /** Whether the base is steadily green or red, whether the work is the cause of a red gate, or whether it is proved. */
  question: keyof typeof PLANS;
  /** How many have been run. */
  done: number;
  /** Whether the gate has passed on each subject. Every later run on it must agree. */
  passed: Partial<Record<Subject, boolean>>;
  /** The commit that has the tests alone. */
  tests?: string;
  /** What the first run that failed printed. */
  failure?: string;
}

export const SUBJECT_NAMES: Record<Subject, string> = {
  base: "at the base",
  tests: "with the new tests alone",
  fix: "with the fix",
};

/** Undefined once all have been run. */
export function nextSubject({ question, done }: Trials): Subject | undefined {
  return PLANS[question][done];
}
