import { parse } from "csv-parse/sync";
import { expect } from "vitest";
import { call, held, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const FILE =
  "question;answer;category;ann;bob;cy\nA half?;0,5;sums;0,5;1/2;7\nTen?;10;sums;;10,2;10,2\nA river?;Nile;places;Nile;;\n";
const FLEET = "recorded@local:ann,recorded@local:bob,recorded@local:cy";

test("recorded members vote as the file says, and another scorer changes only the marks", async ({ stack }) => {
  stack.writeFile("q.csv", FILE);
  const sweep = await stack.json("sweep", "q.csv", "-s", "vote", "-f", FLEET, "--out", "out");
  expect(sweep).toMatchObject({
    simulated: false,
    cells: [
      {
        n: 3,
        right: 2,
        mean_tokens: 0,
        categories: [
          { category: "places", accuracy: 1 },
          { category: "sums", accuracy: 0.5 },
        ],
      },
    ],
    baselines: [{ right: 2, undecided: 1, errored: 0 }],
  });
  const rows = parse(stack.readFile("out/trials.csv"), { columns: true, bom: true }).filter(
    ({ cell }) => cell === "c1",
  );
  expect(rows.map(({ a0, a1, a2 }) => `${a0}|${a1}|${a2}`)).toEqual(["0.5|1/2|7", "|10.2|10.2", "Nile||"]);
  expect(stack.readFile("out/categories.csv")).toMatch(/^c1,.*,sums,2,1,0.5,/m);

  const loose = await stack.json("rescore", sweep.id, "--tolerance", "0.05");
  expect(loose).toMatchObject({
    status: "completed",
    rescores: sweep.id,
    cells: [{ right: 3 }],
    baselines: [{ undecided: 1 }],
  });
  expect((await stack.outlast.runs.get(sweep.id)).cells).toEqual(sweep.cells);
  const { stdout } = await stack.cli("rescore", loose.id, "--scorer", 'command:test "$OUTLAST_ANSWER" = Nile');
  expect(stdout).toMatch(new RegExp(`^vote .* 33\\.3% .*answers of ${sweep.id}`, "ms"));

  const { sweeps, fleets } = stack.outlast;
  await expect(sweeps.rescore(sweep.id, { scorer: "number" })).rejects.toThrow('question 3, "Nile", is not a number');
  await expect(sweeps.start("q.csv", { fleet: "recorded@local:dee*2" })).rejects.toThrow('There is no column "dee"');
  await expect(fleets.start("What?", { fleet: FLEET })).rejects.toThrow("needs `outlast sweep`");
});

test("a victim costs no call, effects are paired, and a judge that is stopped or fails is asked again", async ({
  stack,
}) => {
  const { sweeps, runs } = stack.outlast;
  stack.writeFile("q.csv", "question,answer,old\nTen?,10,9\n");
  stack.model.script([call("final_answer", { answer: "10" })]);
  const design = {
    strategy: "single",
    fleet: ["local/m", "recorded@local:old"],
    drop: [0, 1],
    dropAfter: 0,
    baseline: false,
  };
  const sweep = await runs.wait((await sweeps.start("q.csv", { ...design, varyFault: ["none", "liar:answer=3"] })).id);
  expect(stack.model.requests).toHaveLength(2);
  expect(
    sweep.effects
      .filter(({ difference }) => difference !== 0)
      .map(({ of, cell, against_cell, difference }) => [of, cell, against_cell, difference]),
  ).toEqual([
    ["drop", "c2", "c1", -1],
    ["faults", "c3", "c1", -1],
    ["fleet", "c5", "c1", -1],
  ]);
  expect([sweep.effects.length, sweep.cells[0].pass_hat_k]).toEqual([12, [1]]);

  const first = held(say("CORRECT"));
  stack.model.script([first]);
  const { id } = await sweeps.rescore(sweep.id, { judge: "local/judge", concurrency: 1 });
  await first.reached;
  await runs.stop(id);
  await runs.wait(id);
  first.release();
  stack.model.requests.length = 0;
  stack.model.script(() => (stack.model.requests.length === 1 ? httpError(400) : say("CORRECT")));
  await runs.resume(id);
  expect((await runs.wait(id)).progress).toEqual({ total: 8, scored: 8, errored: 1 });
  await sweeps.retry(id);
  expect((await runs.wait(id)).cells.map(({ right }) => right)).toEqual([1, 0, 1, 0, 1, 0, 1, 0]);
  expect(stack.model.requests.map(({ model }) => model)).toEqual(Array(5).fill("judge"));
});
