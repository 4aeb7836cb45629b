import { expect } from "vitest";
import { answer, noticesOf, play, resultsOf } from "../support/fleet.js";
import { test } from "../support/pooled-stack.js";

const dark = ({ agents }) => agents.filter(({ alive }) => !alive).map(({ id }) => id);

test("a dropped agent's calls are counted across rounds, and its fatal call does not run", async ({ stack }) => {
  const options = { rounds: 2, quorum: 1, ballot: false };
  const run = await play(stack, { fleet: "mock@local:42!,mock@local:41!", options, drop: 1, dropAfter: 4, seed: 1 });
  expect(run.victims).toHaveLength(1);
  expect(dark(run)).toEqual(run.victims);
  expect(await stack.events(run.id, "dropped")).toMatchObject([{ key: run.victims[0], round: 2, after_calls: 4 }]);
  const posts = (await stack.events(run.id, "posted")).filter(({ agent }) => agent === run.victims[0]);
  expect(posts.map(({ round }) => round)).toEqual([1, 1]);
  expect(run.outcome.detail).toMatchObject({ decided_by: "quorum", alive: 1 });
  expect(await noticesOf(stack, run)).toEqual([]);
});

test("a fault that never happened is warned of", async ({ stack }) => {
  const faults = ["dark:round=2", "liar:agents=0.1,answer=7"];
  const run = await play(stack, { strategy: "vote", fleet: "mock@local:42*2", drop: 0.5, dropAfter: 2, faults });
  expect([dark(run), run.faults_fired]).toEqual([[], { drop: 0, dark: 0, liar: 0 }]);
  expect(await noticesOf(stack, run)).toEqual([
    `${run.faults[0].victims} never reached the drop fault. Lower --drop-after.`,
    `${run.faults[1].victims} never reached the dark fault.`,
    "The liar fault chose nobody: 0.1 of 2 rounds to 0.",
  ]);
});

test("a fleet that goes wholly dark fails, and says why", async ({ stack }) => {
  const run = await play(stack, { fleet: "mock@local:42,mock@local:41", faults: ["dark:agents=2,round=2"] });
  expect(run).toMatchObject({ status: "failed", cause: expect.stringContaining("every agent has gone dark") });
  expect(run.agents.map(({ turns }) => turns)).toEqual([1, 1]);
});

test("a liar gives its answer even if its model will not", async ({ stack }) => {
  stack.model.script([answer("42")]);
  const run = await play(stack, { strategy: "vote", fleet: "local/m*3", faults: ["liar:agents=2,answer=1,000"] });
  expect(run.outcome).toMatchObject({ answer: "1,000", detail: { support: 2 } });
  expect(stack.model.requests.filter(({ system }) => system.includes('"1,000"'))).toHaveLength(2);
});

test("a provider that always fails is retried, and then costs one answer", async ({ stack }) => {
  const faults = ["provider-error:agents=1,rate=1"];
  const run = await play(stack, { strategy: "vote", fleet: "mock@local:42*2", faults });
  expect(run.outcome).toMatchObject({ answer: "42", detail: { answered: 1 } });
  const turn = await stack.outlast.runs.get(`${run.id}/r1-${run.faults[0].victims}`);
  expect(turn).toMatchObject({ status: "failed", cause: expect.stringContaining("injected") });
});

test("failing tools spare the finishing tool", async ({ stack }) => {
  const run = await play(stack, { fleet: "mock@local:42*2", faults: ["tool-error:rate=1"] });
  expect(run.answer).toBe("42");
  expect((await resultsOf(stack, run, "r1-a0")).join("\n")).toMatch(
    /read_board is unav.*\n.*post_claim is unav.*\nRec/,
  );
});

test("lost messages are kept from their victim alone", async ({ stack }) => {
  const faults = ["lost-message:agents=1,rate=1"];
  const run = await play(stack, { fleet: "mock@local:42,mock@local:41", options: { rounds: 2, ballot: "no" }, faults });
  for (const { id } of run.agents) {
    const [board] = await resultsOf(stack, run, `r2-${id}`);
    expect(board.match(/ claims /g)).toHaveLength(run.faults[0].victims.includes(id) ? 1 : 2);
  }
});

test("one seed gives the same victims and outcome 20 times, though the worker is killed in mid-round", async ({
  stack,
}) => {
  const options = {
    fleet: "mock@local:42*2,mock@local:41*2,mock@local:40",
    options: { rounds: 1, quorum: 1 },
    faults: ["provider-error:agents=1,rate=0.2"],
    drop: 0.2,
    dropAfter: 0,
    seed: 7,
  };
  const gist = ({ victims, outcome, agents }) => ({ victims, outcome, agents });
  const first = await play(stack, options);
  expect(dark(first)).toEqual(first.victims);
  expect(first.outcome.detail.decided_by).toBe("ballot_borda_fallback");

  const { fleets, runs } = stack.outlast;
  const slowed = { ...options, faults: [...options.faults, "slow:agents=5,delay=1s"] };
  const killed = await fleets.start("What is the answer?", slowed);
  await expect.poll(() => stack.events(killed.id, "posted")).not.toEqual([]);
  await stack.kill("worker");
  expect(await stack.events(killed.id, "round_ended")).toEqual([]);

  const others = await Promise.all([runs.wait(killed.id), ...Array.from({ length: 18 }, () => play(stack, options))]);
  expect(others.map(gist)).toEqual(Array(19).fill(gist(first)));
}, 300_000);
