// How a person steers an `until`.
import { UsageError } from "../../../engine/errors.js";
import type { RunEvent } from "../../../engine/events.js";
import { parseOptions } from "../../../engine/options.js";
import { hasEnded, type Run } from "../../../engine/run.js";
import type { Store } from "../../../store/store.js";
import type { Writer } from "../../../store/writer.js";
import { checkpointsOf } from "../../../system/checkpoints/history.js";
import type { PatternSetup } from "../model.js";
import { termsSchema, USUAL_ATTEMPTS } from "./patterns.js";

export interface AttemptOptions {
  /** Of an `until`: this many more attempts. One that has missed its goal gets, by default, as many as it began with. */
  maxIter?: number;
}

/** Undefined for any other run. */
export async function untilSetup({ journal }: Store, run: Run): Promise<PatternSetup | undefined> {
  const setup = run.kind === "pattern" ? await journal.setupOf<PatternSetup>(run.id) : undefined;
  return setup?.pattern === "until" ? setup : undefined;
}

export function hasMissed({ status, result }: Run): boolean {
  return status === "failed" && result?.achieved === false;
}

/** Checks the options of a `resume`, and gives the events that they come to for the run as it then stands. */
export async function addedAttempts(store: Store, seen: Run, asked: AttemptOptions): Promise<(run: Run) => RunEvent[]> {
  const { maxIter } = parseOptions(termsSchema.pick({ maxIter: true }), asked);
  const setup = await untilSetup(store, seen);
  if (!setup && maxIter) throw new UsageError(`--max-iter is for an until, and run ${seen.id} is not one.`);
  return (run) => {
    const attempts = maxIter ?? (hasMissed(run) && (setup?.count || USUAL_ATTEMPTS));
    return attempts ? [{ type: "attempts_added", attempts }] : [];
  };
}

/** Who is given a hint: the attempt that has yet to finish, or else the run, which keeps it for those to come. */
export async function readerOfHint({ runs }: Writer, run: Run): Promise<Run> {
  const last = await runs.find(`${run.id}/${run.children}`);
  const carriesOn = last && (!hasEnded(last) || (last.status !== "completed" && !last.gave_up));
  return carriesOn && !last.spec.no_edits ? last : run;
}

/** For a run that takes up this one's work, so that a change to the tests is not taken for how they always were. */
export async function inheritedRecord(store: Store, run: Run, roots = run.spec.roots): Promise<RunEvent[]> {
  const [record] = await store.journal.all(run.id, "tests_recorded");
  // A run that an earlier release began has no record, but its first checkpoint holds the same.
  const [first] = await checkpointsOf(store, run.id);
  if (!record?.from && !first) return [];
  const inherited = run.spec.roots.map((root, index) => ({
    scripts: [],
    stamps: [],
    ...(record?.roots[index] ?? { snapshot: first?.snapshots.find((snapshot) => snapshot.root === root) }),
    root: roots[index] ?? root,
  }));
  return [{ type: "tests_recorded", key: "start", roots: inherited, from: run.id }];
}
