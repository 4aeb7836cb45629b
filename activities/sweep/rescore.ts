import { limitReached, type NextStep, OutlastError, type RunEvent } from "#engine";
import { ledgerOf } from "../../lib/kinds/sweep/queries/ledger.js";
import { type Attempt, halt, isUninterrupted } from "../runtime/attempt.js";
import { mustWait, type Spawned } from "../runtime/children.js";
import { markOf } from "./score.js";

/** How many marks by a rule go in one write. A command's is written at once, since it may be slow to get. */
const BATCH = 200;

/** Marks the next few of the other sweep's trials with this one's scorer. Undefined once none is left. */
export async function rescore(attempt: Attempt<"sweep">, other: string): Promise<NextStep | undefined> {
  const { store, run, lineage } = attempt;
  const source = await store.runs.find(other);
  if (!source) throw new OutlastError(`Sweep ${other} has been removed, and its answers with it.`);
  const ledger = await ledgerOf(store, run);
  const { setup } = ledger;
  const done = new Set(ledger.trials().map(({ trial }) => trial));
  const left = (await ledgerOf(store, source)).trials().filter(({ trial }) => !done.has(trial));
  if (left.length === 0) return undefined;
  const limit = limitReached(lineage, "step", Date.now());
  if (limit) return halt(store, run, limit);

  const retries = (await store.journal.all(run.id, "errored_reopened")).length;
  const { by } = setup.scoring;
  const events: RunEvent[] = [];
  const judging: Spawned[] = [];
  for (const trial of left.slice(0, by === "judge" ? setup.concurrency : by === "command" ? 1 : BATCH)) {
    const fleet = await store.runs.get(trial.run, "fleet");
    // A judge that a stop cut short gave no verdict, so after a resume another is asked.
    for (let tries = 1; ; tries++) {
      const name = `t${trial.trial}${retries > 0 || tries > 1 ? `.${retries}.${tries}` : ""}`;
      const marked = await markOf(attempt, setup, { trial: trial.trial, name }, fleet);
      if ("children" in marked) judging.push(marked);
      else if (marked.last !== fleet && marked.last.status === "stopped" && marked.last.created_at < run.resumed_at)
        continue;
      else events.push({ type: "trial_scored", key: name, scored: { ...trial, ...marked.mark } });
      break;
    }
  }
  await store.journal.decide(run.id, (now) => (isUninterrupted(now, run) ? events : []));
  const start = judging.flatMap((each) => each.start);
  const judges = judging.flatMap(({ children }) => children);
  return { next: events.length === 0 && mustWait(lineage, judges) ? "wait" : "continue", start };
}
