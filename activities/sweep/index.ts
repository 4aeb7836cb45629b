import { setTimeout as sleep } from "node:timers/promises";
import { type Halt, limitReached, type NextStep, parseModel, plainCause, type Run, rootOf } from "#engine";
import type { Ledger } from "../../lib/kinds/sweep/ledger.js";
import { fleetOf, type SweepActivities, type SweepSetup } from "../../lib/kinds/sweep/model.js";
import { ledgerOf } from "../../lib/kinds/sweep/queries/ledger.js";
import { type Attempt, asActivity, halt, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, type Spawned, spawn } from "../runtime/children.js";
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
  const pending: Spawned[] = [];
  for (const tried of [...open.values()]) pending.push(await score(attempt, setup, tried));

  const limit = limitReached(lineage, "step", Date.now());
  for (let next = (await ledger()).next(); next && !limit; next = (await ledger()).next()) {
    const child = { ...fleetFor(run, setup, next.trial), name: next.name };
    pending.push(await spawn(store, run.id, next.name, async () => [child]));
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

function ending({ id }: Run, ledger: Ledger): Halt {
  const result = ledger.view();
  const { errored, total } = result.progress;
  const example = ledger.trials().find(({ grade }) => grade === "errored");
  const why =
    example && plainCause(`${errored} of ${total} runs errored, such as ${example.run}: ${example.cause}`, id, "retry");
  return { status: errored === total ? "failed" : "completed", why, result };
}

/** A slot that is not used soon, as after a pause, expires. Otherwise a resume would send them all at once. */
const HELD_MS = 5000;

/** When the next request may go, for each sweep and provider. */
const freeAt = new Map<string, number>();
const admitted = new Set<string>();

/**
 * Spaces a sweep's requests to a provider evenly. True if the run had to wait, in which case it may have been paused
 * or run out of money meanwhile: it must look again, and is then let through.
 */
async function waitedForRate({ run, signal }: Attempt): Promise<boolean> {
  const { rates, model } = run.spec;
  const { provider } = parseModel(model);
  const perMinute = rates?.[provider];
  if (!perMinute || admitted.delete(run.id)) return false;

  const queue = `${rootOf(run.id)} ${provider}`;
  const now = Date.now();
  const at = Math.max(now, freeAt.get(queue) ?? 0);
  freeAt.set(queue, at + 60_000 / perMinute);
  if (at === now) return false;
  await sleep(at - now, undefined, { signal });
  admitted.add(run.id);
  setTimeout(() => admitted.delete(run.id), HELD_MS).unref();
  return true;
}
