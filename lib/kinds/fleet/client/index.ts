import type { Limits, Run, RunEvent } from "#engine";
import { causeText, given, keptTotal, OutlastError, parseOptions, sumBy, UsageError } from "#engine";
import type { KindClient, ResumeOptions, ResumePlan } from "../../../client/kind.js";
import { fetchModels } from "../../../client/local-model.js";
import { hasModelSettings } from "../../../client/model-settings.js";
import type { Session } from "../../../client/session.js";
import { checkModel } from "../../../client/spec.js";
import type { Store } from "../../../store/store.js";
import { victimsOf } from "../faults.js";
import { type Outcome, seatLimits } from "../model.js";
import { fleetOptionsSchema } from "../options.js";
import { faultsFiredIn, fleetState } from "../queries/state.js";
import { fleetFiles } from "./export.js";

export const fleet: KindClient<"fleet"> = {
  async view(store, run) {
    const state = await fleetState(store, run);
    const { agents } = state;
    const { question, strategy, options, seed, faults } = state.setup;
    const stopped: Outcome = { status: "stopped", answer: null, unit: null, detail: { reason: causeText(run.why) } };
    const outcome = run.result?.outcome ?? (run.status === "stopped" || run.status === "limit" ? stopped : null);
    const ids = agents.map(({ id }) => id);
    const faults_fired = await faultsFiredIn(store, run, state);
    return {
      question,
      strategy,
      options,
      outcome,
      agents,
      seed,
      victims: victimsOf(faults, ids),
      faults,
      faults_fired,
    };
  },
  resume,
  exportFiles: fleetFiles,
};

const agentLimitsSchema = fleetOptionsSchema.pick({ maxCalls: true, maxAgentCost: true });

/** Makes paused turns of those that a stop of the whole fleet cut short, so that its round is played to the end. */
async function reopenSeats({ journal }: Store, { id, status }: Run): Promise<void> {
  if (status !== "stopped") return;
  await journal.transact(async (writer) => {
    const fleet = await writer.runs.get(id);
    const seats = await writer.runs.below(id);
    if (seats.some(({ stopping }) => stopping))
      throw new OutlastError(`Run ${id} is stopping. Resume it once it has stopped.`);
    // `resumed_at` is also when a run was asked to stop.
    for (const seat of seats.filter((turn) => turn.status === "stopped" && turn.resumed_at >= fleet.resumed_at))
      await writer.append(seat, { type: "halted", status: "paused", why: fleet.why ?? undefined });
  });
}

/** Checks every member against the new limits. */
async function resume(
  session: Session,
  run: Run<"fleet">,
  { maxCalls, maxAgentCost, model, fallbackModel, ...others }: ResumeOptions,
  { max_cost_usd }: Limits,
): Promise<ResumePlan> {
  if (model || fallbackModel || hasModelSettings(others))
    throw new UsageError(
      `Run ${run.id} is a fleet, whose members keep their models and settings. It can be given new limits.`,
    );
  const chosen = parseOptions(agentLimitsSchema, { maxCalls, maxAgentCost });
  const limits: Limits = given({ max_calls: chosen.maxCalls, max_agent_cost_usd: chosen.maxAgentCost });
  const isChanged = Object.keys(limits).length > 0;
  if (run.status === "failed" && run.result)
    throw new UsageError(`Fleet ${run.id} has played all its rounds, so there is nothing to resume. Start another.`);

  const store = await session.store();
  const state = await fleetState(store, run);
  const setup = { ...state.setup, ...limits };
  const spec = { ...run.spec, limits: { max_cost_usd: max_cost_usd ?? setup.max_agent_cost_usd } };
  for (const member of new Set(setup.agents.map((agent) => agent.model)))
    await checkModel(session, session.environment().settings, { ...spec, model: member });
  await fetchModels(session, run.spec, { kind: "fleet", setup });

  const below = ({ id, spec: { seat } }: Run): RunEvent[] => {
    const earlier = state.seats.filter((turn) => turn.id !== id && turn.spec.seat?.agent === seat?.agent);
    const spent = sumBy(earlier, (turn) => keptTotal(turn).cost_usd ?? 0);
    return isChanged ? [{ type: "configured", changes: { limits: seatLimits(setup, spent) } }] : [];
  };
  return { takes: ["maxCalls", "maxAgentCost"], limits, below, prepare: () => reopenSeats(store, run) };
}
