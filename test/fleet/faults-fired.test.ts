import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect } from "vitest";
import { sweepTable } from "../../dist/cli/sweep/wording.js";
import { summarise } from "../../dist/lib/kinds/sweep/summary.js";
import { noticesOf, play } from "../support/fleet.js";
import { test } from "../support/pooled-stack.js";

const QUIET = ["--no-baseline", "--no-python", "--seed", "1"];

test("a sweep counts the agents that went dark, and shows a fault that never fired", async ({ stack }) => {
  stack.writeFile("q.csv", "question,answer\nWhich?,42\n");
  const flags = ["q.csv", "-s", "vote", "-f", "mock@local:42*5", "--drop", "4", ...QUIET];
  const [fired, idle] = await Promise.all([
    stack.json("sweep", ...flags),
    stack.cli("sweep", ...flags, "--drop-after", "2", "--id", "idle", "--out", "out"),
  ]);

  expect(fired.cells).toMatchObject([{ drop: 4, dropped: 4, faults_fired: { drop: 4 }, ties: 0, accuracy: 1 }]);
  expect(idle.stdout).toContain("0 of 5 (4 planned)");
  expect(idle.stdout + idle.stderr).not.toContain("baseline");
  expect(idle.stdout + idle.stderr).toContain("The drop fault never fired in 1 cell (vote)");
  expect(parse(stack.readFile("out/cells.csv"), { columns: true, bom: true })).toMatchObject([
    { drop: "4", dropped: "0", faults_fired: "drop=0" },
  ]);
  expect(stack.readFile("out/dropout.svg")).toContain("Never fired in some cells: drop");

  const other = await stack.cli("sweep", ...flags, "--drop-after", "0", "--id", "idle");
  expect([other.exitCode, other.stderr]).toEqual([2, expect.stringContaining("differs in --drop-after")]);
  expect(await stack.json("sweep", ...flags, "--drop-after", "2", "--id", "idle")).toMatchObject({ id: "idle" });
});

test("each kind of fault is counted as it fires", async ({ stack }) => {
  const vote = (...faults) => play(stack, { strategy: "vote", fleet: "mock@local:42*3", faults, python: false });
  const board = (...faults) =>
    play(stack, {
      fleet: "mock@local:42!,mock@local:41!",
      options: { rounds: 2, ballot: false },
      faults,
      python: false,
    });
  const [lying, failing, idle, broken, deaf] = await Promise.all([
    vote("liar:agents=2,answer=7", "slow:delay=1ms"),
    vote("provider-error:agents=1,rate=1"),
    vote("tool-error:rate=1", "lost-message:rate=1"),
    board("tool-error:agents=1,rate=1"),
    board("lost-message:agents=1,rate=1"),
  ]);

  expect(lying.faults_fired).toEqual({ liar: 2, slow: 1 });
  expect(failing.faults_fired).toEqual({ "provider-error": 9 });
  expect(idle.faults_fired).toEqual({ "tool-error": 0, "lost-message": 0 });
  expect(await noticesOf(stack, idle)).toContain("The tool-error fault never fired.");
  const failed = [];
  for await (const { text } of stack.outlast.runs.events(broken.id, { tree: true }))
    if (text?.includes("is unavailable")) failed.push(text);
  expect([failed.length > 0, broken.faults_fired]).toEqual([true, { "tool-error": failed.length }]);
  // The other agent's claim and proposal of the first round.
  expect(deaf.faults_fired).toEqual({ "lost-message": 2 });
});

test("trials that were scored before faults were counted are not said to have dropped anyone", () => {
  const template = { agents: [{ model: "local/m" }, { model: "local/m" }], faults: [{ kind: "drop" }] };
  const cells = [{ cell: "c1", strategy: "vote", fleet: "m*2", drop: 1, faults: [], template }];
  const setup = { seed: 1, questions: [{}], repeats: 1, scoring: { by: "match" }, cells, baselines: [] };
  const trial = { cell: "c1", question: 0, victims: ["a0"], grade: "right", cost_usd: 0, tokens: 1, rounds: 1, ms: 1 };
  const view = summarise(setup, [trial]);

  expect(view.cells).toMatchObject([{ dropped: null, planned_drops: 1, faults_fired: null, ties: null }]);
  expect(sweepTable(view, (_, text) => text)).toContain("– of 2 (1 planned)");
});

test("a sweep uses the saved [fleet] table, under its flags", async ({ fresh }) => {
  mkdirSync(fresh.home, { recursive: true });
  const table = '[fleet]\nstrategy = "vote"\nfleet = "mock@local:7*3"\ndrop = 1\nmax_wall = "5m"\nmax_cost = "auto"\n';
  writeFileSync(join(fresh.home, "config.toml"), table);
  fresh.writeFile("q.csv", "question,answer\nWhich?,7\n");
  const planned = async (...flags) =>
    (await fresh.json("sweep", "q.csv", "--dry-run", "--no-baseline", ...flags)).cells;

  expect(await planned()).toMatchObject([{ strategy: "vote", fleet: "mock@local:7*3", drop: 1 }]);
  expect(await planned("-s", "debate", "--drop", "0")).toMatchObject([{ strategy: "debate", drop: 0 }]);
});

test("the seed breaks a tie, whoever is listed first, and ties are counted", async ({ stack }) => {
  stack.writeFile("q.csv", "question,answer\nWhich?,42\n");
  const fleets = ["-f", "mock@local:42,mock@local:41", "-f", "mock@local:41,mock@local:42"];
  const { id, cells } = await stack.json("sweep", "q.csv", "-s", "vote", ...fleets, "--repeats", "4", ...QUIET);
  const trials = await stack.outlast.sweeps.trials(id);
  const answers = (cell) => trials.filter((trial) => trial.cell === cell).map(({ answer }) => answer);

  expect(answers("c1")).toEqual(answers("c2"));
  expect(new Set(answers("c1"))).toEqual(new Set(["41", "42"]));
  expect(cells).toMatchObject([{ ties: 4 }, { ties: 4 }]);
});
