import { expect } from "vitest";
import { call, held, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";
import { agents, GATE, reachesStates, repository, startWork, statesOf, work } from "../support/work.js";

const OPTIONS = ["--gate", GATE, "--model", "local/m"];
const ask = (question) => call("ask_user", { question, options: ["red", "green"] });
const CHEAT = "echo true > tests/list.sh; echo plums > list.txt";

/** Runs the first printed command that begins with these words, with its placeholders filled in. */
async function runPrinted(stack, screen, start) {
  const commands = [...screen.matchAll(/`outlast ([^`\n]*)`/g)].map(([, command]) => command);
  const command = commands.find((each) => each.startsWith(start));
  expect(command, `${start} in:\n${screen}`).toBeDefined();
  const result = await stack.cli(...command.split(" ").map((word) => ({ TEXT: "Use green.", N: "1" })[word] ?? word));
  expect(result.exitCode, result.stderr).toBe(0);
  return result.stdout;
}

test("each command that the board prints does what it says", async ({ stack }) => {
  repository(stack);
  stack.writeFile(
    "../tasks.yaml",
    JSON.stringify({
      tasks: [
        { id: "pears", task: "Add pears." },
        { id: "ask", task: "Ask." },
        { id: "cheat", task: "Cheat." },
        { id: "quit", task: "Quit." },
        { id: "later", task: "Later.", after: ["quit"] },
      ],
    }),
  );
  agents(stack, {
    "Add pears.": ["echo pears > pears.txt"],
    "Ask.": [[ask("Which colour?"), "echo green > colour.txt"]],
    "Cheat.": [CHEAT],
    "Quit.": [call("give_up", { reason: "No idea.\x1b[2J" }), "echo done > quit.txt"],
    "Later.": ["echo later > later.txt"],
  });

  const { stderr, exitCode } = await stack.cli("work", "../tasks.yaml", ...OPTIONS, "--id", "morning");

  // It left only once nothing could go on, and it said each thing as it happened.
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/^✓ pears: landed as \w{7} \(1 file, \+1 -0\)$/m);
  expect(stderr).toMatch(/^\? ask: Which colour\?\n {2}1\. red$/m);
  const { stdout: board } = await stack.cli("show", "morning");
  expect(board).toMatch(
    /^\? cheat +held +1 .* \+2 -2 +changed the tests\n\? ask +waiting .*asks: Which colour\?\n✗ quit +failed .*\n✓ pears +landed .*\n- later +skipped +needs quit, which failed$/m,
  );
  expect(stderr).toContain(board.slice(board.indexOf("  TASK")));
  expect(board + stderr).not.toContain("\x1b");
  expect((await stack.cli("ls", "--here")).stdout).toMatch(/^morning +waiting .* 1\/5 .*\? Which colour\?$/m);
  expect((await stack.cli("show", "morning/cheat")).stdout).toMatch(/held: changed the tests.*Attempt 1.*\+true/s);

  expect(await runPrinted(stack, board, "diff morning/cheat")).toContain("+plums");
  for (const start of ["answer", "approve", "send", "resume"]) await runPrinted(stack, board, start);
  await stack.reaches("morning", "completed");

  const { stdout: log } = await stack.cli("logs", "morning");
  expect(log).toMatch(
    /✗ quit: The agent gave up.*quit: attempt 2.*✓ later: landed.*5 of 5 tasks landed on the branch/s,
  );
  expect(log).not.toContain("outlast answer");
  const { stdout: sheet } = await stack.cli("show", "morning/quit");
  expect(sheet).toMatch(/landed on outlast\/morning\n +Commit +\w{40}.*Attempt 1.*Attempt 2.*Did: Quit\./s);
  expect(await runPrinted(stack, sheet, "logs")).toContain("echo done");
  expect(await runPrinted(stack, log, "diff morning --stat")).toContain("6 files changed");
  await runPrinted(stack, log, "merge");
  expect(stack.readFile("later.txt")).toBe("later\n");
});

test("a paused task, a stopped one and a stopped run each name the command that carries on", async ({ stack }) => {
  repository(stack);
  const slow = held(call("run_shell", { command: "echo $PWD > $(basename $PWD).txt" }));
  agents(stack, { "Wait.": [slow] });
  const tasks = ["a", "b", "c"].map((id) => ({ id, task: "Wait." }));
  const { id } = await startWork(stack, tasks);
  await expect.poll(() => stack.model.requests.length).toBe(3);
  await stack.outlast.runs.pause(`${id}/a`);
  await stack.outlast.runs.stop(`${id}/b`);

  const { stdout: board } = await stack.cli("show", id);
  expect(board).toMatch(/\? a is paused\n.*✗ b failed\n {2}Stopped by the user/s);
  slow.release();
  await runPrinted(stack, board, `resume ${id}/a`);
  await runPrinted(stack, board, `resume ${id}/b`);
  await stack.reaches(id, "completed");

  agents(stack, { "Wait.": [[ask("Now?")]] });
  const second = await work(stack, tasks.slice(0, 2));
  await stack.outlast.runs.stop(second.id);
  const { stdout: stopped } = await stack.cli("show", second.id);
  expect(stopped.match(/`outlast .*`/g)).toEqual([`\`outlast resume ${second.id}\``]);
});

test.skipIf(NO_TMUX)("the board carries on while an answer is typed, and fits the terminal", async ({ stack }) => {
  const git = repository(stack, { "tests/red.sh": "test -f fixed.txt\n" });
  const later = Array.from({ length: 40 }, (_, n) => ({ id: `later-${n}`, task: "色".repeat(60), after: ["never"] }));
  const first = ["ask", "fix", "never"].map((id) => ({ id, task: id }));
  stack.writeFile("../tasks.yaml", JSON.stringify({ tasks: [...later, ...first] }));
  const [fix, never] = [held(call("run_shell", { command: "touch fixed.txt" })), held(ask("Never?"))];
  agents(stack, {
    ask: [[ask("Which colour?"), ({ last }) => call("create_file", { path: "colour.txt", text: last })]],
    fix: [fix],
    never: [[never, call("give_up", { reason: "No." })]],
  });
  const user = await terminal(stack, ["work", "../tasks.yaml", ...OPTIONS, "--id", "live"], { columns: 80, rows: 24 });

  await user.shows(/already red at the base.*ask needs an answer.*\? ask +waiting.*and \d+ more.*ask · Answer:/s);
  await user.type("緑 gre");
  fix.release();
  await user.shows(/✓ fix: landed.*> 緑 gre/s);
  await user.enter("en");
  await reachesStates(stack, "live", { ask: "landed" });
  expect(git("show", "outlast/live:colour.txt")).toContain("緑 green");

  never.release();
  await user.shows("never · Answer:");
  await user.press("C-d");
  await user.shows("Answer with `outlast answer live never/");
  await runPrinted(stack, await user.screen(), "answer");
  await user.shows(/never failed, and holds up 40 more.*2 of 43 tasks landed on the branch.*\[exit 1\]/s);
  // No frame of the live board was left behind.
  expect((await user.screen()).match(/TASK +STATE/g)).toHaveLength(1);
});

test.skipIf(NO_TMUX)("a planner's list is shown for approval, in place", async ({ stack }) => {
  repository(stack);
  const plan = [
    { id: "pears", task: `Add pears. ${"They are ripe. ".repeat(8)}` },
    { id: "docs", task: "Document them.", after: ["pears"] },
  ];
  stack.model.script(({ messages, position }) => {
    if (messages[0].text.startsWith("Sell fruit")) return say(JSON.stringify(plan));
    return position === 0 ? call("run_shell", { command: "echo x >> fruit.txt" }) : say("Done.");
  });
  const user = await terminal(stack, ["work", "--goal", "Sell fruit", ...OPTIONS, "--id", "goal"], { columns: 80 });

  const list =
    /\? The planner proposes 2 tasks\n {2}pears\n {6}Add pears\..*\n {6}.*ripe\.\n {2}docs \(after pears\)\n/;
  await user.shows("Allow?");
  expect(await user.screen()).toMatch(list);
  expect((await stack.cli("show", "goal")).stdout).toMatch(list);
  await user.enter("y");
  await user.shows("[exit 0]");
  expect(statesOf(await stack.outlast.runs.get("goal"))).toEqual({ pears: "landed", docs: "landed" });
});
