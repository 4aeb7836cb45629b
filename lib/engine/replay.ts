import type { Run } from "./run.js";

const PREFIX = "replay/";

/** The topic of the notice, on the top run, that holds a replay's first departure. */
export const DEPARTURE_TOPIC = "replay";

/** A place where a replay differs from its recording. */
export interface Departure {
  /** The run that differs, which may be under the replay. */
  run: string;
  /** The step whose call it is. It is 0 for the task, and null for a gate. */
  step: number | null;
  call: string | null;
  tool: string | null;
  /** A few lines of each side, from the first that differs. */
  expected: string;
  actual: string;
}

export function replayModel(recording: string): string {
  return PREFIX + recording;
}

/** The run that a `replay/` model names. */
export function recordingOf(model: string): string | undefined {
  return model.startsWith(PREFIX) ? model.slice(PREFIX.length) : undefined;
}

/** Another loop's calls are to its own tools, which Outlast cannot run. */
export function ranOnHarness({ spec, launches }: Run): boolean {
  return Boolean(launches || spec.harness || spec.model.startsWith("harness/"));
}
