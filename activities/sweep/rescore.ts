import type { NextStep, RunEvent } from "#engine";
import { ledgerOf, rescoredBy } from "../../lib/kinds/sweep/queries/ledger.js";
import { type Attempt, isUninterrupted } from "../runtime/attempt.js";
import { mustWait, type Spawned } from "../runtime/children.js";
import { gradingOf } from "./score.js";

/** How many grades by a rule go in one write. A command's is written at once, since it may be slow to get. */
const BATCH = 200;

/** Grades the next few of the other sweep's trials with this one's scorer. Undefined once none is left. */
export async function rescore(attempt: Attempt<"sweep">, other: string): Promise<NextStep | undefined> {
  const { store, run, lineage } = attempt;
  const source = await rescoredBy(store, run, other);
  const ledger = await ledgerOf(store, run);
  const { setup, seq } = ledger;
  const done = new Set(ledger.trials().map(({ trial }) => trial));
  const left = (await ledgerOf(store, source)).trials().filter(({ trial }) => !done.has(trial));
  if (left.length === 0) return undefined;

  const { by } = setup.scoring;
  const events: RunEvent[] = [];
  const judging: Spawned[] = [];
  for (const trial of left.slice(0, by === "judge" ? setup.concurrency : by === "command" ? 1 : BATCH)) {
    const fleet = await store.runs.get(trial.run, "fleet");
    // A retry needs another judge, and so does one that a stop cut short. At a limit, a new one pauses unpaid.
    for (let tries = 1; ; tries++) {
      const name = `t${trial.trial}${tries > 1 ? `.${tries}` : ""}`;
      // One that an overlapping attempt has just scored keeps its name, so that it is not scored twice.
      if (((await store.journal.find(run.id, "trial_scored", name))?.seq ?? Infinity) <= seq) continue;
      const graded = await gradingOf(attempt, setup, { trial: trial.trial, name }, fleet);
      if ("children" in graded) judging.push(graded);
      else if (graded.last !== fleet && graded.last.status === "stopped" && graded.last.created_at < run.resumed_at)
        continue;
      else events.push({ type: "trial_scored", key: name, scored: { ...trial, ...graded.grading } });
      break;
    }
  }
  await store.journal.decide(run.id, (now) => (isUninterrupted(now, run) ? events : []));
  const start = judging.flatMap((each) => each.start);
  const judges = judging.flatMap(({ children }) => children);
  return { next: events.length === 0 && mustWait(lineage, judges) ? "wait" : "continue", start };
}
