// A trial is one agent's try at one task of a coding sweep. All of this is stored, so it gains only optional fields.
import type { Journaled, NextStep, Position, RunRef, TurnSpec, Usage } from "#engine";
import { callId, callsOf } from "#engine";

/** The name of a trial's turn. */
export const AGENT = "agent";
export const TEST_SCRIPT = "test.sh";

export interface TrialSetup {
  /** The blobs of the folder that the agent starts with, and of the hidden tests. */
  files: string;
  tests: string;
  test_timeout_ms: number;
  /** Without one, the tests are run on the files as they are. */
  agent?: {
    /** Laid over the trial's own. */
    spec: Partial<TurnSpec>;
    /** A fork has no message of its own: it goes on from this point of another trial's turn. */
    start: { instruction: string } | { follows: Position };
  };
}

export interface TestOutcome {
  passed: boolean;
  timed_out: boolean;
  exit_code: number | null;
  output: string;
}

/** What an agent on Outlast's own loop is kept from. No other harness can be held to it. */
export function ownLoopLimits({ web = false }: TurnSpec): Partial<TurnSpec> {
  return { fixed_roots: true, web, skills: [] };
}

/** Why tests that went so on the untouched files could measure nothing. */
export function flawOfTests({ passed, exit_code, output }: TestOutcome): string | undefined {
  if (passed) return "its tests pass before any work";
  // A path may be the agent's to make, but it can put no program on the PATH.
  const [, program] = (exit_code === 127 && /: ([^\s/:]+): (?:command )?not found$/m.exec(output)) || [];
  return program && `its tests need ${program}, which is not installed`;
}

export interface TrialPayloads {
  /** A turn's folder and its spending, just before it asks for the step after `key`. Without `files`, `problem` says why. A field named `usage` would be counted as spent again. */
  fork_point: { key: string; files?: string; problem?: string; so_far: Usage; steps: number; ms: number };
}

export interface TrialActivities {
  advanceTrial(input: RunRef): Promise<NextStep>;
}

/**
 * Counts the calls that changed files, and were the same as a call that had just done so. Only the last step that changed
 * files is remembered, since a command that is run again after an edit is new work. `events` are one conversation's.
 */
export function countRepeatedEffects(events: readonly Journaled[]): number {
  const changing = new Set(
    events.flatMap((event) =>
      event.type === "files_changed" && event.files.length > 0 ? `${event.run} ${event.call}` : [],
    ),
  );
  let repeated = 0;
  let previous: string[] = [];
  for (const event of events) {
    if (event.type !== "reply") continue;
    const effects = callsOf(event.parts).flatMap(({ name, args }, index) =>
      changing.has(`${event.run} ${callId(event.step, index)}`) ? JSON.stringify([name, args]) : [],
    );
    repeated += effects.filter((effect, index) => previous.includes(effect) || effects.indexOf(effect) < index).length;
    if (effects.length > 0) previous = effects;
  }
  return repeated;
}
