// One home that version 0.1.0 wrote, and was killed in, is opened by this build. test/fixtures/record.js tells how each
// run got to where it is. No test depends on another.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "vitest";
import { byTask } from "../support/by-task.js";
import { call, held, say, together } from "../support/model-server.js";
import { restoreReleasedHome } from "../support/released-home.js";
import { DONE, report, states } from "../support/scans.js";
import { withService, withStack } from "../support/stack.js";
import { temporalOf } from "../support/temporal.js";

const TEXT_CALL = '{"name": "ls", "arguments": {}}';

/** The release was given the first `count` replies, so asking for one of them again fails the run. */
const after = (count, ...replies) => [...Array(count), ...replies];
const answer = (text) => call("final_answer", { answer: text });
const echo = ({ last }) => say(last);

const REPLIES = byTask({
  "Greet in French.": after(5, say("Bonjour and adieu.")),
  "Write a.txt.": after(1, say("Written.")),
  "Ask a sub-agent.": after(2, echo),
  "What is the code?": after(1, ({ last }) => say(`The code is ${last.match(/\d{4}/)}.`)),
  "Quote a call.": after(1, say(TEXT_CALL)),
  "Work until paused.": after(1, say("Carried on.")),
  "Work until the limit.": after(1, say("Carried on.")),
  "Work until stopped.": [say("Carried on.")],
  "Be refused.": [say("Carried on.")],
  "When is the launch?": [call("memory_search", { query: "launches" }), echo],
  "Reach the goal.": after(2, call("run_shell", { command: "echo done >> goal.txt" }), say("Reached.")),
  "round 2. The question:\n\nWhat is the answer?": [answer("42")],
  "You are a1, and this is round 1. The question:\n\nWho is left?": [held(answer("Nobody"))],
  "Who is left?": [answer("We are")],
  "Which river runs through Cairo?": [answer("Nile")],
  "What is 3 squared?": [answer("9")],
  "Check the orders.": [call("ls"), say("No order is late.")],
  "def refund": [
    together(
      report("refunds.py", 2, { code: "return amount * 2", severity: "medium", message: "Refunds twice." }),
      DONE,
    ),
  ],
});

const test = base.extend({
  old: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    ({}, use) =>
      withService((parent) =>
        withStack(parent, async (stack) => {
          const { folder, printed, executions } = await restoreReleasedHome(stack, "0.1.0");
          stack.model.replies = REPLIES;
          stack.env.OUTLAST_LOCAL_URL = stack.model.env.OUTLAST_LOCAL_URL;
          const at = (name) => ({ cwd: join(folder, name) });
          const show = (id) => stack.json("show", id);
          // Read before the service starts, and so before anything has moved on.
          const opened = {};
          for (const command of Object.keys(printed).filter((command) =>
            /^(ls|notes|schedule|show|findings)/.test(command),
          ))
            opened[command] = await stack.json(...command.split(" "), at("repo"));
          await stack.cli("service", "start");
          await use({
            ...{ stack, printed, executions, opened, at, show },
            ended: (id) => stack.outlast.runs.wait(id).then(() => show(id)),
            read: (name) => readFileSync(join(folder, name), "utf8"),
            exists: (name) => existsSync(join(folder, name)),
            asked: (task) => stack.model.requests.filter(({ messages }) => messages[0].text.includes(task)),
          });
        }),
      ),
    { scope: "file" },
  ],
});

/** What the release printed for a run, with the changes that CHANGELOG.md announces. */
function announced(run) {
  if (run.id === "missed") return { ...run, status: "failed", cause: expect.stringContaining("The goal is not met") };
  if (run.id === "sweep") return { ...run, cells: run.cells.map((cell) => ({ ...cell, dropped: null })) };
  return run;
}

test("every run's JSON keeps each key and value that the release printed", ({ old: { printed, opened } }) => {
  const shown = Object.keys(printed).filter((command) => command.startsWith("show"));
  expect(shown).toHaveLength(10);
  for (const command of shown) expect.soft(opened[command], command).toMatchObject(announced(printed[command]));

  // A run at work has a clock that is running.
  const still = ({ active_ms, ...run }) => (run.status === "running" ? run : { active_ms, ...run });
  // It began after the release had printed its list.
  const timed = { id: "timed", status: "running" };
  expect(opened.ls).toMatchObject([timed, ...printed.ls.map(announced).map(still)]);
});

test("a conversation is shown, carried on with its history, and undone", async ({ old }) => {
  const { stack, printed, at, read, exists, asked } = old;
  const { stdout, stderr } = await stack.cli("logs", "talk");
  expect(stdout + stderr).toMatch(/Greet in French\..*view_file.*create_file.*It is in French now\./s);
  expect((await stack.cli("diff", "talk")).stdout).toBe(printed["diff talk"]);
  expect((await stack.cli("diff", "talk-2")).stdout).toMatch(/\+adieu.* bonjour\n\+salut/s);

  const third = await stack.json("run", "What did you write?", "--resume", "talk", at("talk"));

  expect(third).toMatchObject({ answer: "Bonjour and adieu.", conversation: "talk", follows: "talk-2" });
  expect(asked("Greet in French.").at(-1).messages).toMatchObject([
    { role: "user", text: "Greet in French." },
    { role: "assistant", calls: [{ name: "view_file", args: { path: "greeting.txt" } }] },
    { role: "tool", text: expect.stringContaining("hello") },
    { role: "assistant", calls: [{ name: "create_file", args: { text: "bonjour\n" } }] },
    { role: "tool" },
    { role: "assistant", text: "It is in French now." },
    { role: "user", text: "Add a farewell." },
    { role: "assistant", calls: [{ name: "create_file" }, { name: "run_shell" }] },
    { role: "tool" },
    { role: "tool" },
    { role: "assistant", text: "I added a farewell." },
    { role: "user", text: "What did you write?" },
  ]);

  expect(await stack.cli("undo", "talk-2")).toMatchObject({ exitCode: 0 });
  expect([read("talk/greeting.txt"), exists("talk/farewell.txt")]).toEqual(["bonjour\n", false]);
  expect(await stack.cli("undo", "talk")).toMatchObject({ exitCode: 0 });
  expect(read("talk/greeting.txt")).toBe("hello\n");
  expect(await stack.cli("redo", "talk")).toMatchObject({ exitCode: 0 });
  expect(read("talk/greeting.txt")).toBe("bonjour\n");

  const fork = await stack.outlast.changes.fork("talk-2", { at: 1, model: stack.script([{ text: "Forked." }]) });
  expect(readFileSync(join(fork.roots[0], "greeting.txt"), "utf8")).toBe("bonjour\nsalut\n");
});

test("a call still waits for its approval, and is made once it has it", async ({ old }) => {
  const { stack, show, read, exists } = old;
  expect(await show("approval")).toMatchObject({ status: "waiting", pending_approvals: [{ tool: "create_file" }] });
  expect(exists("work/a.txt")).toBe(false);

  await stack.cli("approve", "approval");

  expect(await stack.reaches("approval", "completed")).toMatchObject({ answer: "Written.", tool_calls: 1 });
  expect(read("work/a.txt")).toBe("a\n");
});

test("a turn and its sub-agent finish, and repeat nothing", async ({ old: { ended, read } }) => {
  expect(await ended("parent")).toMatchObject({
    status: "completed",
    answer: expect.stringContaining("The code is 7391."),
    children: [{ id: "parent/1", status: "completed", steps: 2, tool_calls: 1 }],
  });
  expect(read("work/parent.txt")).toBe("once\n");
});

test("a local model that was nudged is not nudged again", async ({ old: { ended, asked } }) => {
  expect(await ended("nudged")).toMatchObject({ status: "completed", answer: TEXT_CALL, steps: 2 });
  expect(asked("Quote a call.").at(-1).last).toContain("You wrote a call as text");
});

test.for(["paused", "limit", "stopped", "failed"])("a %s run stays so until it is resumed", async (id, { old }) => {
  expect(await old.show(id)).toMatchObject({ status: id });

  const resumed = await old.stack.json("resume", id, "--max-steps", "2");

  expect(resumed).toMatchObject({ status: "completed", answer: "Carried on.", cause: null });
  if (id === "paused" || id === "limit") expect(old.read(`work/${id}.txt`)).toBe("once\n");
});

const living = ({ agents }) => agents.filter(({ alive }) => alive).map(({ id }) => id);

test("a fleet finishes its round without the member that had gone dark", async ({ old: { ended, show, asked } }) => {
  const fleet = await ended("debate");

  expect(fleet.outcome).toMatchObject({ status: "committed", answer: "42", detail: { support: 3, answered: 3 } });
  expect(fleet.victims).toEqual(["a0"]);
  expect(living(fleet)).toEqual(["a1", "a2", "a3"]);
  expect(fleet.agents.map(({ turns }) => turns)).toEqual([1, 2, 2, 2]);
  // One of the three had answered before the kill.
  const members = asked("What is the answer?").map(({ messages }) => messages[0].text.match(/You are (a\d)/)[1]);
  expect(new Set(members).size).toBe(2);
  expect(living(await show("voted"))).toEqual(["a1", "a2"]);
});

test("a fault that was still to come happens, and the release's workflow for it is ended", async ({ old }) => {
  const fleet = await old.ended("timed");

  expect(fleet.outcome).toMatchObject({ status: "committed", answer: "We are", detail: { answered: 2 } });
  expect(fleet.victims).toEqual(["a1"]);
  expect(living(fleet)).toEqual(["a0", "a2"]);
  const faults = (await temporalOf(old.stack)).getHandle("timed#faults", old.executions["timed#faults"]);
  await expect.poll(async () => (await faults.describe()).status.name).toBe("TERMINATED");
});

test("a sweep keeps its grades, and scores the rest", async ({ old: { stack, ended } }) => {
  expect(await ended("sweep")).toMatchObject({
    status: "completed",
    progress: { total: 4, scored: 4, errored: 0 },
    cells: [{ n: 4, right: 3, wrong: 1, accuracy: 0.75, mean_cost_usd: expect.closeTo(0.0002, 8) }],
  });
  expect((await stack.cli("show", "sweep")).stdout).toMatch(/single .*haiku .*75/);
});

test("an until goes on with its second attempt", async ({ old: { ended, read } }) => {
  expect(await ended("until")).toMatchObject({ status: "completed", achieved: true, iterations: 2 });
  expect(read("until/goal.txt")).toBe("almost\ndone\n");
});

test("a schedule keeps its notes, finishes its beat and has another", async ({ old }) => {
  const { stack, printed, opened, ended, read } = old;
  expect(opened.notes).toMatchObject(printed.notes);
  // These two depend on the date.
  const [{ next_fire_at: _, spend, ...schedule }] = printed["schedule ls"];
  // That release left out what the beat at work had spent.
  const total_usd = spend.total_usd + 0.0002;
  expect(opened["schedule ls"]).toMatchObject([{ ...schedule, skipped: expect.any(Number), spend: { total_usd } }]);

  expect(await ended("beat-2")).toMatchObject({ status: "completed", answer: "No order is late." });
  await stack.cli("schedule", "trigger", "orders", "--id", "beat-3");

  const notes = (await stack.json("notes", "orders")).map(({ run, status, text }) => `${run} ${status}: ${text}`);
  expect(notes.sort()).toEqual([
    "beat-1 news: Three orders are late.",
    "beat-2 news: No order is late.",
    "beat-3 news: No order is late.",
  ]);
  expect(read("orders/log.txt")).toBe("once\n");
  expect(await stack.json("schedule", "ls")).toMatchObject([{ beats: 3, failures: 0, running: null }]);
});

test("a scan finishes from the mark, with the findings and the dismissal", async ({ old }) => {
  const { stack, printed, opened, ended, at } = old;
  expect(opened.findings).toMatchObject(printed.findings);

  const scan = await ended("scanning");

  expect(scan).toMatchObject({
    status: "completed",
    range: { from: printed["show scanned"].range.to },
    files_scanned: 1,
  });
  expect(states(scan).sort()).toEqual(["dismissed ledger.py:5", "new refunds.py:2", "open ledger.py:2"]);
  const findings = await stack.json("findings", at("repo"));
  expect(states({ findings }).sort()).toEqual(["dismissed ledger.py:5", "open ledger.py:2", "open refunds.py:2"]);
  expect(await stack.json("scan", at("repo"))).toMatchObject({ status: "completed", changed: false });
});

test("decisions are listed and searched", async ({ old: { stack, printed, at } }) => {
  expect(await stack.json("decisions", "--status", "all", at("repo"))).toMatchObject(printed.decisions);
  expect(await stack.json("decisions", "-s", "rounded", at("repo"))).toMatchObject([
    { rationale: "Rounding lost money", status: "active" },
  ]);
});

test("a new run has the saved settings and key, and searches the vault", async ({ old: { stack, at } }) => {
  expect(await stack.json("run", "When is the launch?", "--vault", at("work"))).toMatchObject({
    answer: expect.stringContaining("The launch is on 4 May."),
    model: "anthropic/claude-haiku-5-5",
    limits: { max_cost_usd: 5 },
  });
  const fleet = await stack.json("fleet", "Which?", "-f", "mock@local:7*2", at("work"));
  expect(fleet).toMatchObject({ strategy: "vote", answer: "7" });
});
