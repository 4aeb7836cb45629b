import { parseModel, type Run, type TurnSpec } from "#engine";
import type { Board } from "../../lib/kinds/fleet/board.js";
import { type Brief, finishOf, seatSystem, seatTask, toolsOf } from "../../lib/kinds/fleet/briefs.js";
import { faultOf, faultsOf } from "../../lib/kinds/fleet/faults.js";
import { recordedColumn, silenceOf } from "../../lib/kinds/fleet/members.js";
import { mockOf, mockTurn, silentTurn } from "../../lib/kinds/fleet/mock.js";
import { type FullSubmission, type Seat, seatLimits, seatName } from "../../lib/kinds/fleet/model.js";
import type { FleetState } from "../../lib/kinds/fleet/queries/state.js";
import type { Round } from "../../lib/kinds/fleet/strategy.js";
import { noisyAnswer, parseNoisy } from "../../lib/kinds/sweep/noisy.js";
import { harnessOfMember } from "../harnesses/index.js";
import type { Child } from "../runtime/children.js";

/** One turn for each of the round's agents that is alive and has money left. */
export function seatsFor(fleet: Run, state: FleetState, board: Board, number: number, round: Round): Child[] {
  const { setup } = state;
  const finish = finishOf(round);
  const playing = state.agents.filter(
    ({ id, alive, over_budget }) => alive && !over_budget && (round.agents?.includes(id) ?? true),
  );
  const answers = submissionsOf(state, round.answersOf);
  // Tasks that were handed out stay valid when their author is dropped.
  const tasks = state.seats.flatMap(({ spec, submission }) =>
    spec.seat?.round === round.tasksOf ? (submission?.assigned ?? []) : [],
  );

  return playing.map(({ id: agent, tool_calls, cost_usd }, index): Child => {
    const member = setup.agents.find(({ id }) => id === agent);
    const model = member?.model ?? "";
    const silence_ms = member && silenceOf(member);
    const seat: Seat = {
      agent,
      round: number,
      phase: round.phase,
      finish,
      seed: setup.seed,
      version: board.version,
      ballot: finish === "cast_vote" ? round.candidates?.map(({ id }) => id) : undefined,
      calls_before: tool_calls,
      peer_updates: setup.peer_updates,
      faults: faultsOf(setup.faults, agent),
      is_recorded: member?.harness === "recorded" || undefined,
      outside: silence_ms ? { silence_ms } : undefined,
    };
    const own = tasks.filter((_, task) => task % playing.length === index);
    const brief = { question: setup.question, agent, number, round, entries: board.seenBy(seat), answers, tasks: own };
    const spec: TurnSpec = {
      ...fleet.spec,
      model,
      harness: harnessOfMember(member)?.name,
      notify: undefined,
      system: seatSystem(finish, setup.max_calls, seat.faults),
      tools: toolsOf(finish, seat.outside ? [] : setup.tools),
      seat: { ...seat, tasks: own.length > 0 ? own : undefined, script: scriptFor(model, seat, brief, state) },
      limits: seatLimits(setup, cost_usd ?? 0),
    };
    return { name: seatName(number, agent), task: seatTask(brief), spec, instant: isInstant(spec) };
  });
}

export function isInstant({ seat }: TurnSpec): boolean {
  return seat?.script !== undefined && !faultOf(seat.faults, "slow");
}

/** In fleet order, and only of the agents that are alive. */
export function submissionsOf({ seats, agents }: FleetState, round: number | undefined): FullSubmission[] {
  const turns = seats.filter(({ spec }) => spec.seat?.round === round);
  return agents.flatMap(({ id, alive }) => {
    const submission = turns.find(({ spec }) => spec.seat?.agent === id)?.submission;
    return alive && submission ? submission : [];
  });
}

function scriptFor(model: string, seat: Seat, brief: Brief, { seats, setup }: FleetState): Seat["script"] {
  const { provider, id } = parseModel(model);
  if (provider !== "mock") return undefined;
  const lie = faultOf(seat.faults, "liar")?.answer;
  const member = setup.agents.find((agent) => agent.id === seat.agent);
  const column = member && recordedColumn(member);
  if (column && !lie) {
    const [, answer] = Object.entries(setup.recorded ?? {}).find(([name]) => name === column) ?? [];
    return answer ? mockTurn({ answer, stubborn: true }, brief) : silentTurn(brief);
  }
  const mock =
    member?.harness === "noisy"
      ? { answer: noisyAnswer(parseNoisy(id), seat.seed, seat.agent, setup.expected), stubborn: false }
      : mockOf(id);
  const said = seats.findLast(({ submission }) => submission?.agent === seat.agent && submission.value)?.submission;
  return mockTurn(lie ? { answer: lie, stubborn: true } : { ...mock, answer: said?.value ?? mock.answer }, brief);
}
