import { expect } from "vitest";
import { UsageError } from "../../dist/lib/engine/errors.js";
import { play } from "../support/fleet.js";
import { test } from "../support/pooled-stack.js";

test("in the keyless quickstart, a 2-2 split is no quorum until the odd agent changes its mind", async ({ stack }) => {
  const run = await play(stack, { fleet: "mock@local:42*2,mock@local:41*2,mock@local:40", seed: 4 });
  expect(run).toMatchObject({ kind: "fleet", status: "completed", answer: "42" });
  expect(run.outcome.detail).toMatchObject({ decided_by: "quorum", round: 2, support: 3 });
});

test.for(["single", "vote", "blackboard", "debate", "coordinator"])("%s commits", async (strategy, { stack }) => {
  const run = await play(stack, { strategy, fleet: "mock@local:42*3,mock@local:41" });
  expect(run.outcome).toMatchObject({ status: "committed", answer: "42" });
});

test("a timer takes an agent out in mid-turn, and the others carry on", async ({ stack }) => {
  const faults = ["dark:agents=1,after=1s", "slow:agents=3,delay=3s"];
  const starting = stack.outlast.fleets.start("What?", { strategy: "vote", fleet: "mock@local:42*3", faults });
  const run = await stack.outlast.runs.wait((await starting).id);
  expect(run.agents.filter(({ alive }) => !alive).map(({ id }) => id)).toEqual(run.victims);
  expect(run.outcome.detail).toMatchObject({ answered: 2 });
});

test("a 2-2 split goes by the seed, whoever is listed or finishes first, or fails if told to", async ({ stack }) => {
  const split = { fleet: "mock@local:41*2,mock@local:42*2", options: { rounds: 1 } };
  const slowed = await play(stack, { ...split, faults: ["slow:agents=2,delay=0.1s"], seed: 5 });
  expect(slowed.faults[0].victims).toEqual(["a0", "a1"]);
  expect(slowed.outcome).toMatchObject({ answer: "42", detail: { decided_by: "ballot_borda_fallback", tie: true } });
  const strict = await play(stack, { ...split, options: { rounds: 1, ballot: false, fallback: "fail" } });
  expect(strict).toMatchObject({ status: "failed", outcome: { status: "failed", answer: null } });
});

test("a mock coordinator merges its workers' answers, and has a successor", async ({ stack }) => {
  const options = { strategy: "coordinator", fleet: "mock@local:41,mock@local:42*2" };
  expect((await play(stack, options)).outcome).toMatchObject({ answer: "42", detail: { coordinator: "a0" } });
  const headless = await play(stack, { ...options, faults: ["dark:round=3"], seed: 0 });
  expect(headless).toMatchObject({ victims: ["a0"], outcome: { answer: "42", detail: { coordinator: "a1" } } });
});

test.for([
  [{ fleet: "mock@local:42,mock@local:41*0" }, '"mock@local:41*0" has the count "0"'],
  [{ fleet: "mock@local:42*two" }, 'the count "two"'],
  [{ fleet: "mock@local:42,," }, "a part with no model"],
  [{ fleet: "mock@local*2" }, "is not harness@backend:model"],
  [{ fleet: "mock@mars:42*2" }, "mock@mars"],
  [{ fleet: "mock@local:42*200,mock@local:41" }, "201 agents, and the most is 200"],
  [{ fleet: "mock@local:42" }, "needs at least 2 agents"],
  [{ strategy: "duel" }, 'no strategy named "duel"'],
  [{ options: { round: "2" } }, 'no option "round". Its options are: rounds,'],
  [{ options: { quorum: "1.5" } }, "option quorum of blackboard"],
  [{ options: { fallback: "pray" } }, "option fallback"],
  [{ drop: -0.5 }, "must be a fraction"],
  [{ dropAfter: 1.5 }, "whole number"],
  [{ maxCalls: 0 }, "1 or more"],
  [{ maxAgentCost: "lots" }, '"lots"'],
  [{ faults: ["flood"] }, '"flood" is not one of dark,'],
  [{ faults: ["dark"] }, "either round=N or after=TIME"],
  [{ faults: ["lost-message"] }, "rate: is needed"],
  [{ faults: ["tool-error:rate=2"] }, "rate: must be from 0 to 1"],
  [{ faults: ["slow:delay=soon"] }, "delay: must be a duration"],
  [{ faults: ["slow:agent=1"] }, '"agent"'],
])("%j is refused before anything runs", async ([options, cause], { stack }) => {
  const error = await stack.outlast.fleets.start("What?", options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(cause);
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
});
