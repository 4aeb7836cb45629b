import { existsSync, openSync } from "node:fs";
import { expect } from "vitest";
import { isTask } from "../../dist/cli/arguments.js";
import { EventLines } from "../../dist/cli/render/events.js";
import { plain } from "../../dist/cli/render/text.js";
import { call, held, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

test.for([[["help", "run"]], [["run", "-h"]]])("%j shows the command's help", async ([args], { stack }) => {
  expect(await stack.cli(...args)).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("outlast run TASK") });
});

test.for([
  [["service", "nope"], /^outlast: There is no command "service nope"\. `outlast --help`/],
  [["shwo", "last"], /^outlast: There is no command "shwo last"\. Did you mean `outlast show`/],
  [["."], /^outlast: There is no command "\."\. .*A task goes in quotes/],
  [["--json", "ls"], /^outlast: Name a command before --json/],
  [["run"], /^outlast: Missing TASK: What to do.*stdin\. \(see --help\)$/],
  [["send"], /^outlast: Missing RUN: An id.*`last`\. Missing TEXT: What to say/],
])("%j is wrong usage, with its fix", async ([args, message], { stack }) => {
  expect(await stack.cli(...args)).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(message) });
});

test("a task needs no command before it, and a job that does not exist is refused", async ({ stack }) => {
  const model = stack.script([{ text: "Fixed." }]);
  expect(await stack.json("fix the tests", "--model", model)).toMatchObject({
    title: "fix the tests",
    answer: "Fixed.",
  });
  expect(await stack.cli("Go on", "--model", model, { env: { OUTLAST_MODEL_CLASSIFY: model } })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/Unset OUTLAST_MODEL_CLASSIFY.*--judge.*summary and subagent/),
  });
});

test.for([
  [["Fix it"], true],
  [["review it"], true],
  [["list the files"], true],
  [["schedule a meeting"], true],
  [["Hello"], true],
  [["テストを直して"], true],
  [["--model", "sonnet", "--json", "Fix it"], true],
  [["--allow", "npm test"], false],
  [["--json", "ls"], false],
  [["login"], false],
  [["graph:build"], false],
  [["LS"], "ls"],
  [["Stauts"], "service status"],
  [["Version"], "--version"],
  [["Docter"], "doctor"],
  [["undo last"], "undo"],
  [["shwo 3f9a2c41d0 --json"], "show"],
  [["ls --status failed"], "ls"],
  [["servce stop"], "service stop"],
])("%j is a task: %s", ([args, expected]) => {
  if (typeof expected === "boolean") expect(isTask(args)).toBe(expected);
  else expect(() => isTask(args)).toThrow(`Did you mean \`outlast ${expected}\`?`);
});

test("a home that cannot be made is named, with its fix", async ({ stack }) => {
  stack.writeFile("file", "");

  expect((await stack.cli("ls", "--cfg", "file")).stderr).toMatch(/^outlast: .*file\/data cannot be made.*--cfg.*$/);
});

test.skipIf(!existsSync("/dev/full"))("output that cannot be written fails in one line", async ({ stack }) => {
  expect(await stack.cli("ls", "--json", { stdout: openSync("/dev/full", "w") })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^outlast: The output could not be written: ENOSPC.*$/),
  });
});

test("resume names the call that was open, and does not show the past again", async ({ stack }) => {
  const { runs } = stack.outlast;
  const create = { text: "Creating.", calls: [tool("create_file", { path: "b.txt", text: "b" })] };
  const { id } = await runs.start("Go", { model: stack.script([create, { text: "Done." }]) });
  await runs.wait(id);
  await runs.pause(id);
  await runs.approve(id);

  const { stderr } = await stack.cli("resume", id);
  expect(stderr).toContain("✓ create_file b.txt");
  expect(stderr).not.toContain("Creating.");
});

test.skipIf(NO_TMUX)("neither a y typed ahead nor Ctrl-D answers the prompt", async ({ stack }) => {
  const reply = held(call("create_file", { path: "b.txt", text: "b" }));
  stack.model.script([reply, say("Done.")]);
  const user = await terminal(stack, ["run", "Go", "--id", "ahead", "--model", "local/m"]);
  await reply.reached;
  await user.enter("y");
  reply.release();
  await user.shows(/Allow\?.*refuse:\s*$/);
  await user.press("C-d");
  await user.shows("outlast approve ahead 1.1");

  expect((await stack.outlast.runs.get("ahead")).status).toBe("waiting");
  expect((await stack.cli("approve", "ahead")).stderr).toBe("Approved call 1.1: create_file b.txt");
  await user.shows(/Done\..*\[exit 0\]/s);
});

test("show lists a limit on tokens among the others", async ({ stack }) => {
  const { run } = await stack.calls([], { maxSteps: 5, maxTokens: 90_000 });
  expect((await stack.cli("show", run.id)).stdout).toMatch(/Limits +5 steps, 90,000 tokens$/m);
});

test("a result is named for its own run's call, when two runs have a call of that number open", () => {
  const lines = new EventLines(plain);
  for (const run of ["p/1", "p/2"])
    lines.of({
      type: "reply",
      run,
      step: 1,
      parts: [{ type: "call", name: "view_file", args: { path: `${run}.txt` } }],
    });
  const results = ["p/1", "p/2"].map((run) => lines.of({ type: "result", run, call: "1.1", tool: "view_file" }));
  expect(results).toEqual(["✓ view_file p/1.txt", "✓ view_file p/2.txt"]);
});
