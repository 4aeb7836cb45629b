import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { call, held } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

/** Its odd agent is stubborn, so it comes to a ballot. */
const DEADLOCK = ["fleet", "What is the answer?", "-f", "mock@local:42*2,mock@local:41*2,mock@local:40!", "--no-web"];

function save(stack, name, text) {
  const path = join(stack.env.OUTLAST_HOME, name);
  writeFileSync(path, text);
  onTestFinished(() => rmSync(path));
}

test("a fleet prints its answer, a transcript and files that agree with the run", async ({ stack }) => {
  const { stdout, stderr, exitCode } = await stack.cli(
    ...DEADLOCK,
    "--seed",
    "4",
    "-o",
    "rounds=2",
    "--runs-dir",
    "runs",
  );
  expect([stdout, exitCode]).toEqual(["42", 0]);
  expect(stderr).toMatch(/Round 1 · research.*claims 42.*Round 2 · revise.*challenges c.*votes k1.*Committed 42/s);

  const [name] = readdirSync(join(stack.dir, "runs"));
  expect(name).toMatch(/^\d{8}-\d{6}-blackboard$/);
  const read = (file) => readFileSync(join(stack.dir, "runs", name, file), "utf8");
  const events = read("events.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const of = (kind) => events.filter((event) => event.kind === kind);
  const run = await stack.outlast.runs.get("last");
  const total = (field) => run.agents.reduce((sum, agent) => sum + agent[field], 0);

  expect(new Set(events.map((event) => Object.keys(event).join()))).toEqual(new Set(["kind,agent,round,data,t"]));
  expect(JSON.parse(read("result.json"))).toEqual({ id: run.id, ...events[0].data, ...events.at(-1).data });
  expect(events.at(-1).data).toMatchObject({ outcome: run.outcome, agents: run.agents, total_tokens: total("tokens") });
  expect(of("turn_finished").map(({ data }) => data.status)).toEqual(Array(total("turns")).fill("finished"));
  expect([of("tool_called").length, of("tool_returned").length]).toEqual([total("tool_calls"), total("tool_calls")]);
  expect(of("round_closed").map(({ data }) => data.decision)).toEqual(["revise", "no_quorum", "no_quorum"]);
  expect(of("claim_posted").map(({ data }) => data.claim_id)).toEqual([...Array(10).keys()].map((n) => `c${n + 1}`));

  expect(stderr).toContain((await stack.cli("logs", "last")).stdout);
  expect((await stack.cli("logs", "last", "--plain")).stdout.split("\n")).toHaveLength(events.length);
  expect((await stack.cli("show", "last")).stdout).toMatch(/Outcome +Committed 42.*a4 +mock@local:40! +3 /s);
});

test("flags win over the [fleet] table, a victim drops once, and --no-save keeps nothing", async ({ stack }) => {
  save(stack, "config.toml", '[fleet]\nfleet = "mock@local:7*3"\nseed = 1\ndrop = 1\noptions = { rounds = 2 }\n');
  const flags = ["-s", "vote", "--drop-after", "0", "--max-cost", "0", "--plain", "--no-save", "--json"];
  const { stdout, stderr } = await stack.cli("fleet", "Which?", ...flags);
  const run = JSON.parse(stdout);
  expect(run).toMatchObject({ answer: "7", strategy: "vote", seed: 1, outcome: { detail: { answered: 2 } } });
  expect(stderr.match(/a\d +agent_dropped.*/g)).toEqual([`${run.victims[0]}  agent_dropped {"after_calls":0}`]);
  expect((await stack.outlast.runs.list()).map(({ id }) => id)).not.toContain(run.id);

  await stack.outlast.fleets.start("Which?", { id: "earlier", strategy: "vote" });
  await stack.cli("fleet", "Which?", "--id", "earlier", "--no-save");
  expect(await stack.outlast.runs.get("earlier")).toMatchObject({ status: "completed" });
});

test("a fleet at its cost limit carries on under a higher one", async ({ stack }) => {
  save(stack, "prices.toml", '["local/m"]\ninput_per_mtok = 1000\noutput_per_mtok = 1000\n');
  stack.model.script([call("nothing", {}), call("final_answer", { answer: "9", rationale: "Sure." })]);
  const first = await stack.cli("fleet", "Which?\x1b[2J", "-s", "single", "-f", "local/m", "--max-cost", "0.001");
  expect(first.exitCode).toBe(3);
  expect(first.stderr).toContain("Which?\\x1b[2J");
  expect(first.stderr).toMatch(/the fleet has spent .*outlast resume/s);

  const second = await stack.cli("resume", "last", "--max-cost", "100");
  expect(second.stdout).toBe("9");
  expect(second.stderr).toContain("answers 9  Sure.");
  expect(second.stderr).not.toContain("Round 1");
  expect((await stack.cli("prices", "-f", "local/m*3", "--md")).stdout.split("\n").slice(2)).toEqual([
    expect.stringContaining("| local/m | $1000 |"),
  ]);
});

test.skipIf(NO_TMUX)("the status says what each agent is doing, and Ctrl-C clears it", async ({ stack }) => {
  stack.model.script([held(call("final_answer", { answer: "9" }))]);
  const { shows, press, screen } = await terminal(stack, [
    "fleet",
    "Which?",
    "-s",
    "vote",
    "-f",
    "mock@local:9,local/m",
  ]);
  await shows(/a0 │ ◆ answers 9.*round 1 answer · 2 agents · 680 tokens.*a1 thinking · a0 idle/s);
  await press("C-c");
  await shows("[exit 130]");
  expect(await screen()).not.toContain("thinking");
});

test.for([
  [["-o", "rounds"], "-o rounds is not KEY=VALUE"],
  [["--drop", "half"], 'not "half"'],
  [["--no-save", "--detach"], "--no-save"],
  [["--runs-dir", join(process.execPath, "runs")], "not a folder that can be written"],
])("fleet %j is wrong usage", async ([flags, message], { stack }) => {
  expect(await stack.cli("fleet", "Which?", ...flags)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(message),
  });
});

test("list shows the strategies with their defaults, and the tools", async ({ stack }) => {
  expect((await stack.cli("list")).stdout).toMatch(/STRATEGIES.*-o fallback=plurality.*TOOLS.*post_claim/s);
  expect((await stack.cli("list", "tools", { env: { GEMINI_API_KEY: "" } })).stdout).toContain("web_search is off");
  expect((await stack.cli("list", "tools", { env: { GEMINI_API_KEY: "k" } })).stdout).toContain("uses Gemini");
  expect((await stack.json("list", "strategies")).map(({ name }) => name)).toContain("debate");
});
