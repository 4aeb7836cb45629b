import type { NextStep, Progress, RunEvent, TurnSpec } from "#engine";
import { answerText, causeText, chance, isActive, NO_USAGE, parseModel, plainCause } from "#engine";
import { type FaultCounts, faultOf, faultsOf } from "../../lib/kinds/fleet/faults.js";
import {
  type FleetSetup,
  type Outcome,
  PYTHON,
  PYTHON_OFF,
  type RoundResult,
  strategyOptionsOf,
  WENT_DARK,
} from "../../lib/kinds/fleet/model.js";
import { boardOf, type FleetState, faultsFiredIn, fleetState } from "../../lib/kinds/fleet/queries/state.js";
import type { Closing, FleetActivities, FleetOpening, Round } from "../../lib/kinds/fleet/strategy.js";
import { type Attempt, asActivity, halt, type KindWorker } from "../runtime/attempt.js";
import { mustWait, spawn } from "../runtime/children.js";
import { requireSandbox } from "../sandbox/execute.js";
import { runSandboxProblem } from "../sandbox/probe.js";
import type { TurnHooks } from "../turn/hooks.js";
import { queryModel } from "../turn/query-model.js";
import { withUpdates } from "./board-updates.js";
import { applyTimedFaults, callsUntilDrop, dropAgents, seatFaultHooks } from "./faults.js";
import { playInstantSeats } from "./instant-seats.js";
import { announceSeats, nextArrival } from "./outside.js";
import { isInstant, seatsFor, submissionsOf } from "./seats.js";

/** An earlier attempt may still be playing an instant seat, whose end would then wake nobody. */
const RECHECK_MS = 1000;

export const fleet: KindWorker<"fleet"> = {
  activities: (dependencies): FleetActivities => ({
    openFleet: asActivity(dependencies, "fleet", open),
    playRound: asActivity(dependencies, "fleet", playRound),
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
  { closed, outcome }: Closing & { outcome: Outcome },
): Promise<NextStep> {
  const state = await fleetState(store, run);
  const warnings = unfiredNotices(state, await faultsFiredIn(store, run, state));
  const events = [...closingEvents(closed), ...warnings];
  if (events.length > 0) await store.journal.append(run.id, ...events);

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

function closingEvents(closed: Closing["closed"]): RunEvent[] {
  return closed.map((each) => ({ type: "round_closed", key: String(each.round), ...each }));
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
    ...seatFaultHooks(seat),
    async beforeStep({ store, run }) {
      // Its next call would drop it, so no model is paid to write one.
      const isDue = !outside && callsUntilDrop(run, seat) <= 0;
      if (isDue) await halt(store, run, { status: "stopped", why: WENT_DARK });
      return isDue;
    },
    async reply(attempt, question) {
      if (outside) return nextArrival(attempt, outside.silence_ms);
      const reply = await queryModel(attempt, model, { ...question, script });
      return seat.is_recorded ? { ...reply, usage: NO_USAGE } : reply;
    },
    keepsOwnHistory: Boolean(outside),
    callLimit: (run, tool) => ({
      left: callsUntilDrop(run, seat, tool),
      halt: { status: "stopped", why: WENT_DARK },
    }),
    afterTool: (context, result) => withUpdates(context, seat, result),
    finishingTool: seat.finish,
    skipsSandboxCheck: true,
  };
}

async function playRound(
  attempt: Attempt<"fleet">,
  { closed, number, round }: Closing & { number: number; round: Round },
): Promise<Progress<RoundResult>> {
  const { store, run } = attempt;
  const key = String(number);
  if (closed.length > 0) await store.journal.append(run.id, ...closingEvents(closed));
  const ended = await store.journal.find(run.id, "round_ended", key);
  if (ended) return { next: "done", value: { submissions: ended.submissions, alive: ended.alive } };

  const for_ms = await applyTimedFaults(attempt);
  const { children, start: made } = await spawn(store, run.id, `round ${key}`, async () => {
    await dropAgents(attempt, number, (fault) => fault.round !== undefined && fault.round <= number);
    const seats = seatsFor(run, await fleetState(store, run), await boardOf(store, run), number, round);
    const agents = seats.flatMap(({ spec }) => spec.seat?.agent ?? []);
    const candidates = [...(round.candidates ?? [])];
    const { phase } = round;
    await store.journal.append(run.id, { type: "round_started", key, round: number, phase, agents, candidates });
    return seats;
  });
  const start = await playInstantSeats(attempt, made);
  const seats = start.length < made.length ? await store.runs.among(children.map(({ id }) => id)) : children;
  if (mustWait(attempt.lineage, seats)) {
    const mayEndUnseen = seats.some((seat) => isActive(seat) && isInstant(seat.spec));
    return { next: "wait", for_ms: mayEndUnseen ? Math.min(for_ms ?? Infinity, RECHECK_MS) : for_ms, start };
  }

  const state = await fleetState(store, run);
  const dropped = state.agents
    .filter(({ alive }) => !alive)
    .map(({ id, tool_calls }): RunEvent => {
      const by = faultOf(faultsOf(state.setup.faults, id), "drop")?.kind;
      return { type: "dropped", key: id, round: number, after_calls: tool_calls, by };
    });
  const submissions = submissionsOf(state, number).map(({ agent, value, unit, ranking, tasks }) => {
    const lot = chance(state.setup.seed, "tie", value, unit ?? "");
    return { agent, value, unit, lot, ranking, tasks };
  });
  const alive = state.agents.flatMap((agent) => (agent.alive ? agent.id : []));
  await store.journal.append(run.id, ...dropped, { type: "round_ended", key, round: number, submissions, alive });
  // Read back, since an overlapping attempt may have ended the round first.
  return playRound(attempt, { run: run.id, closed: [], number, round });
}

/** Nobody approves a fleet's Python, so it is confined or it is off. Throws if a named sandbox is missing. */
async function checkPython(attempt: Attempt, { tools, agents }: FleetSetup): Promise<void> {
  const { store, run, environment, notice } = attempt;
  if (!tools.includes(PYTHON)) return;
  const asker = { home: store.home, run, env: environment.shell, settings: environment.settings, notice };
  if (run.spec.sandbox !== "auto") return requireSandbox(asker);

  const why = agents.some(({ model }) => parseModel(model).provider !== "mock") && (await runSandboxProblem(asker));
  const fix = "Use --sandbox docker, or --sandbox process to run it unconfined.";
  if (why) await notice(PYTHON_OFF, `${PYTHON} is off: ${why} ${fix}`);
}
