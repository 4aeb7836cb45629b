import { causeText, plainCause } from "../../lib/engine/causes.js";
import type { NextStep, Progress, RunRef } from "../../lib/engine/contract.js";
import type { RunEvent } from "../../lib/engine/events.js";
import type { TurnSpec } from "../../lib/engine/spec.js";
import { answerText } from "../../lib/engine/text.js";
import type { FleetActivities, FleetOpening } from "../../lib/kinds/fleet/contract.js";
import type { FaultCounts } from "../../lib/kinds/fleet/fired.js";
import { type Outcome, strategyOptionsOf, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import { type FleetState, faultsFiredIn, fleetState } from "../../lib/kinds/fleet/queries/state.js";
import { type Attempt, asActivity, halt } from "../runtime/attempt.js";
import type { KindWorker } from "../runtime/kind.js";
import type { TurnHooks } from "../turn/hooks.js";
import { queryModel } from "../turn/query-model.js";
import { withUpdates } from "./board-updates.js";
import { callsUntilDrop, injectModelFault, injectToolFault } from "./faults.js";
import { announceSeats, nextArrival } from "./outside.js";
import { checkPython } from "./python.js";
import { playRound } from "./rounds.js";

export const fleet: KindWorker<"fleet"> = {
  activities: (dependencies): FleetActivities => ({
    openFleet: asActivity(dependencies, "fleet", open),
    playRound: asActivity(dependencies, "fleet", playRound),
    closeRound: asActivity(dependencies, "fleet", async ({ store }, { run, ...closed }) => {
      await store.journal.append(run, { type: "round_closed", key: String(closed.round), ...closed });
      return { next: "done", value: null };
    }),
    concludeFleet: asActivity(dependencies, "fleet", conclude),
  }),
  turnHooks,
};

async function open(attempt: Attempt<"fleet">): Promise<Progress<FleetOpening>> {
  const setup = await attempt.store.journal.setupOf(attempt.run);
  await checkPython(attempt, setup);
  await announceSeats(attempt, setup);
  const { strategy, source, agents, matching } = setup;
  const options = strategyOptionsOf(setup);
  const ids = agents.map(({ id }) => id);
  return { next: "done", value: { strategy, code: source?.code, options, agents: ids, matching } };
}

async function conclude(
  { store, run }: Attempt<"fleet">,
  { outcome }: RunRef & { outcome: Outcome },
): Promise<NextStep> {
  const state = await fleetState(store, run);
  const warnings = unfiredNotices(state, await faultsFiredIn(store, run, state));
  if (warnings.length > 0) await store.journal.append(run.id, ...warnings);

  const result = { outcome };
  if (outcome.status === "committed") {
    const answer = answerText({ value: String(outcome.answer), unit: outcome.unit ?? undefined });
    return halt(store, run, { status: "completed", answer, result });
  }
  const failure = state.seats.find(({ status }) => status === "failed");
  const example = failure ? ` ${failure.spec.seat?.agent} failed: ${causeText(failure.why)}` : limitNote(state);
  const why = plainCause(`The fleet has no answer: ${String(outcome.detail.reason).replace(/\.$/, "")}.${example}`);
  return halt(store, run, { status: "failed", why, result });
}

/** Names an agent's limit, if one kept it from answering. */
function limitNote({ agents, seats, setup }: FleetState): string {
  const spent = agents.find(({ over_budget }) => over_budget);
  if (spent) return ` ${spent.id} reached --max-agent-cost.`;
  const busy = seats.find(({ submission, tool_calls }) => !submission && tool_calls >= setup.max_calls);
  return busy ? ` ${busy.spec.seat?.agent} reached --max-calls.` : "";
}

/** An experiment whose fault never happened measures nothing, and should say so. */
function unfiredNotices({ setup, agents }: FleetState, fired: FaultCounts | null): RunEvent[] {
  return setup.faults.flatMap(({ kind, victims, agents: chosen }, index): RunEvent[] => {
    const drops = kind === "drop" || kind === "dark";
    const spared = agents.filter(({ id, alive, turns }) => victims.includes(id) && (drops ? alive : turns === 0));
    const notice = (text: string): RunEvent[] => [{ type: "notice", topic: `fault ${index}`, text }];
    if (victims.length === 0)
      return notice(`The ${kind} fault chose nobody: ${chosen} of ${agents.length} rounds to 0.`);
    if (spared.length === 0 || chosen === undefined)
      return fired?.[kind] === 0 ? notice(`The ${kind} fault never fired.`) : [];
    const fix =
      kind === "drop" && agents.some((agent) => spared.includes(agent) && agent.turns > 0)
        ? " Lower --drop-after."
        : "";
    return notice(`${spared.map(({ id }) => id).join(", ")} never reached the ${kind} fault.${fix}`);
  });
}

/** What makes a turn one member's turn in one round. */
function turnHooks({ seat, model }: TurnSpec): TurnHooks | undefined {
  if (!seat) return undefined;
  const { outside, script } = seat;
  return {
    beforeModel: (attempt) => injectModelFault(attempt, seat),
    reply: (attempt, question) =>
      outside ? nextArrival(attempt, outside.silence_ms) : queryModel(attempt, model, { ...question, script }),
    keepsOwnHistory: Boolean(outside),
    callLimit: (run, tool) => ({
      left: callsUntilDrop(run, seat, tool),
      halt: { status: "stopped", why: WENT_DARK },
    }),
    beforeTool: (context, tool) => injectToolFault(context, seat, tool),
    afterTool: (context, result) => withUpdates(context, seat, result),
    finishingTool: seat.finish,
    skipsSandboxCheck: true,
  };
}
