import { setTimeout as sleep } from "node:timers/promises";
import { type Halt, limitReached, type NextStep, parseModel, plainCause, type Run, rootOf } from "#engine";
import type { Ledger } from "../../lib/kinds/sweep/ledger.js";
import type { SweepActivities, SweepSetup } from "../../lib/kinds/sweep/model.js";
import { ledgerOf } from "../../lib/kinds/sweep/queries/ledger.js";
import { reserveRequest } from "../../lib/kinds/sweep/queries/rates.js";
import { fleetOf } from "../../lib/kinds/sweep/trials.js";
import { type Attempt, asActivity, halt, isUninterrupted, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, type Spawned, spawn } from "../runtime/children.js";
import { checkTaskTests, codingTrial, scoreCoding } from "./coding.js";
import { rescore } from "./rescore.js";
import { score } from "./score.js";

export const sweep: KindWorker<"sweep"> = {
  activities: (dependencies): SweepActivities => ({ advanceSweep: asActivity(dependencies, "sweep", advance) }),
  turnHooks: ({ rates }) => rates && { beforeStep: waitedForRate },
  // Every later trial would be lost in the same way, and it may be an outage that began before the sweep did.
  failsAsWhole: true,
};

async function advance(attempt: Attempt<"sweep">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const ledger = (): Promise<Ledger> => ledgerOf(store, run);
  const { setup, open } = await ledger();
  if (setup.rescores) {
    const next = await rescore(attempt, setup.rescores);
    return (
      next ?? halt(store, run, ending(run, await ledger(), await ledgerOf(store, await store.runs.get(setup.rescores))))
    );
  }
  const isCoding = setup.scoring.by === "tests";
  const checking = isCoding && (await checkTaskTests(attempt, await ledger()));
  if (checking) return checking;
  const pending: Spawned[] = [];
  for (const tried of [...open.values()])
    pending.push(await (isCoding ? scoreCoding(attempt, await ledger(), tried) : score(attempt, setup, tried)));

  const limit = limitReached(lineage, "step", Date.now());
  for (let next = (await ledger()).next(); next && !limit; next = (await ledger()).next()) {
    const { trial, name } = next;
    const children = isCoding
      ? await codingTrial(attempt, await ledger(), next)
      : [{ ...fleetFor(run, setup, trial), name }];
    pending.push(await spawn(store, run.id, name, async () => children));
    if (children.length === 0) await scoreCoding(attempt, await ledger(), next);
  }
  const awaited = pending.flatMap(({ children }) => children);
  if (mustWait(lineage, awaited)) return { next: "wait", start: pending.flatMap(({ start }) => start) };

  const now = await ledger();
  // An overlapping attempt has begun trials that this one is not waiting for.
  if (now.open.size > 0) return { next: "continue" };
  if (!now.next()) return halt(store, run, ending(run, now));
  return limit ? halt(store, run, limit) : { next: "continue" };
}

function fleetFor({ spec }: Run, sweep: SweepSetup, trial: number): Child {
  const setup = fleetOf(sweep, trial);
  const model = String(setup.agents[0]?.model);
  const limits = { max_wall_ms: sweep.trial_wall_ms };
  const assignment = { kind: "fleet", setup } as const;
  return { assignment, task: setup.question, spec: { ...spec, model, limits, notify: undefined } };
}

/** `source` is the sweep that this one scores again. What errored there must be retried there. */
function ending(run: Run, ledger: Ledger, source?: Ledger): Halt {
  const result = ledger.view();
  const { errored, scored: total } = result.progress;
  const example = ledger.trials().find(({ grade }) => grade === "errored");
  const isInherited = source?.trials().some(({ trial, cause }) => trial === example?.trial && cause === example.cause);
  const id = (isInherited && ledger.setup.rescores) || run.id;
  const why =
    example && plainCause(`${errored} of ${total} runs errored, such as ${example.run}: ${example.cause}`, id, "retry");
  return { status: errored === total ? "failed" : "completed", why, result };
}

/** A slot that is not used soon, as when the worker was frozen, expires. Otherwise all would be sent at once. */
const HELD_MS = 5000;

/**
 * Spaces a sweep's requests to a provider evenly, across all workers. True if the step must begin again, because the run
 * was paused, changed or out of money by the time that its slot came.
 */
async function waitedForRate({ store, run, signal }: Attempt): Promise<boolean> {
  const { rates, model } = run.spec;
  const { provider } = parseModel(model);
  const perMinute = rates?.[provider];
  if (!perMinute) return false;

  const at = await reserveRequest(store, rootOf(run.id), provider, 60_000 / perMinute);
  const wait = at - Date.now();
  if (wait <= 0) return false;
  await sleep(wait, undefined, { signal });
  const lineage = await store.runs.lineage(run.id);
  const isSame = isUninterrupted(lineage[0], run) && lineage[0].spec.model === model;
  return !isSame || Date.now() - at > HELD_MS || limitReached(lineage, "step", Date.now()) !== undefined;
}
