import type { Run, RunEvent } from "#engine";
import type { Store } from "../../../store/store.js";
import { checkpointsOf } from "../../../system/checkpoints/history.js";
import type { PatternSetup } from "../model.js";

/** Undefined for any other run. */
export async function untilSetup({ journal }: Store, run: Run): Promise<PatternSetup | undefined> {
  const setup = run.kind === "pattern" ? await journal.setupOf(run) : undefined;
  return setup?.pattern === "until" ? setup : undefined;
}

export function hasMissed(run: Run): boolean {
  return run.kind === "pattern" && run.status === "failed" && run.result?.passed === false;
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
