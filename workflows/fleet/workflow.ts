import { ActivityFailure } from "@temporalio/workflow";
import { messageOf, type RunRef } from "#engine";
import type { Matching } from "../../lib/kinds/fleet/answers/match.js";
import { checkStrategyOutput, evaluateStrategy } from "../../lib/kinds/fleet/own-strategy.js";
import type { Closing, Fleet, FleetActivities, Outcome } from "../../lib/kinds/fleet/strategy.js";
import { drive, isUnwinding, localActivities, type RunContext } from "../drive.js";
import { STRATEGIES } from "./strategies/index.js";

const MAX_ROUNDS = 100;

const { openFleet, playRound, concludeFleet } = localActivities<FleetActivities>();

/** Runs a strategy over rounds of child turns. A journaled round returns its stored result. */
export function fleet(input: RunRef | null): Promise<void> {
  return drive(input, async (self) => {
    const { run } = self;
    const { strategy: name, code, options, agents, matching } = await self.until(() => openFleet({ run }));

    const closed: Closing["closed"] = [];
    let outcome: Outcome;
    try {
      const strategy = code ? evaluateStrategy(code) : STRATEGIES.find((known) => known.name === name);
      if (!strategy) throw new Error(`There is no strategy named ${name}.`);
      outcome = await strategy.run(fleetOf(self, closed, agents, matching), options);
      checkStrategyOutput("result", outcome);
    } catch (error) {
      if (isUnwinding(error) || error instanceof ActivityFailure) throw error;
      outcome = { status: "error", answer: null, unit: null, detail: { reason: messageOf(error) } };
    }
    return self.until(() => concludeFleet({ run, closed, outcome }));
  });
}

function fleetOf(
  { run, until }: RunContext,
  closed: Closing["closed"],
  agents: string[],
  matching: Matching | undefined,
): Fleet {
  let alive = agents;
  let last = { round: 0, phase: "" };
  return {
    alive: () => [...alive],
    async round(round) {
      checkStrategyOutput("round", round);
      const number = last.round + 1;
      if (number > MAX_ROUNDS) throw new Error(`The strategy asked for more than ${MAX_ROUNDS} rounds.`);
      last = { round: number, phase: round.phase };
      const unsaved = closed.splice(0);
      const result = await until(() => playRound({ run, closed: unsaved, number, round }));
      alive = result.alive;
      return result.submissions.map((submission) => ({ ...submission, matching }));
    },
    async close(decision, clusters, detail = {}) {
      checkStrategyOutput("close", { decision, clusters, detail });
      // A copy, since the strategy may go on to change what it passed.
      closed.push(JSON.parse(JSON.stringify({ ...last, decision, clusters, detail })));
    },
  };
}
