import { existsSync } from "node:fs";
import { execa } from "execa";
import { expect } from "vitest";
import { answer } from "../support/fleet.js";
import { held, say } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

test.skipIf(NO_TMUX)("Runs puts a waiting approval first, and it is answered there", async ({ stack }) => {
  const { runs } = stack.outlast;
  const create = tool("create_file", { path: "a.txt", text: "日本語\t\x1b[2J\n" });
  await runs.wait(
    (await runs.start("Write it", { model: stack.script([{ calls: [create] }, { text: "Written." }]) })).id,
  );
  const { id } = await runs.get("last");
  await runs.wait((await runs.start("Newer", { model: stack.script([{ text: "Over." }]) })).id);
  const user = await terminal(stack, ["app"], { columns: 80, rows: 24 });
  await user.shows(/❯ approval .*Write it/);

  await user.press("2");
  await user.shows(/TASK\n❯ waiting +turn .*Write it +\? create_file a\.txt\n +completed +turn .*Newer/);
  await user.press("Enter");
  await user.shows(/1 \+ 日本語 +\\x1b\[2J.*Allow create_file a\.txt.*ctrl\+y approve/s);
  await user.press("go on", "C-y");
  await user.shows(/Written\..*completed/s);
  expect(await stack.events(id, "approval_decided")).toMatchObject([{ approved: true, note: "go on" }]);
  await user.press("C-t");
  await user.shows(/Files 1.*a\.txt +\+1 -0/s);
});

test.skipIf(NO_TMUX)("the inbox clears a failure, and a run is read, undone and merged there", async ({ stack }) => {
  stack.writeFile("a.txt", "one\n");
  const git = (...args) =>
    execa("git", ["-c", "user.name=A", "-c", "user.email=a@b.test", ...args], { cwd: stack.dir });
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Begin"]]) await git(...args);
  const create = (path) => tool("create_file", { path, text: "new\n" });
  await stack.calls([create("apart.txt")], { worktree: true, id: "apart" });
  await stack.calls([create("here.txt"), tool("give_up", { reason: "No way on." })], { id: "here" });
  const user = await terminal(stack, ["app"], { columns: 80, rows: 24 });
  await user.shows(/1 thing needs you.*❯ failed .*No way on/s);

  await user.press("d");
  await user.shows(/here\.txt new file\n 1 \+ new/);
  await user.press("q", "u");
  await user.shows(/Undo run here\?.*here\.txt/s);
  expect(existsSync(stack.path("here.txt"))).toBe(true);
  await user.press("y");
  await user.shows("Undid 1 file.");
  expect(existsSync(stack.path("here.txt"))).toBe(false);
  await user.press("x");
  await user.shows(/Nothing needs you.*❯ completed/s);
  await user.press("m");
  await user.shows(/Merge outlast\/apart.*apart\.txt/s);
  await user.press("y");
  await user.shows("Merged outlast/apart");
  expect(stack.readFile("apart.txt")).toBe("new\n");
});

test.skipIf(NO_TMUX)("the app takes a huge paste, outlasts its service, and stops on Esc", async ({ stack }) => {
  const reply = held(answer("7"));
  stack.model.script([reply]);
  await stack.outlast.settings.save({
    fleet: { strategy: "single", fleet: "local/m", web: false, context: 2_000_000 },
  });
  const user = await terminal(stack, ["app"], { columns: 80, rows: 24 });
  await user.shows("1 Inbox");
  await user.press("4", "s");
  await user.paste("\x1b[31m 1 MB of text\n".repeat(55_000));
  await user.shows("[paste #1");
  await user.press("Enter");
  await reply.reached;
  expect((await stack.outlast.runs.get("last")).question.split("\n")).toHaveLength(55_000);
  await user.shows(/> \\x1b\[31m.*a0 thinking/s);

  await stack.kill("worker");
  await user.shows("A new worker has taken over");
  await stack.outlast.runs.pause("last");
  await user.shows(/ paused ·/);
  await user.enter("/resume");
  await user.shows("The fleet was resumed.");
  await user.press("Escape");
  await user.shows(/ stopped ·/);
  reply.release();
});

test.skipIf(NO_TMUX)("fleet --dashboard leaves its last frame and the answer", async ({ stack }) => {
  const args = ["fleet", "Which?", "-s", "vote", "-f", "mock@local:42*2", "--no-web", "--dashboard", "--no-followup"];
  const user = await terminal(stack, args, { columns: 80, rows: 24 });

  await user.shows(/╭─ Agents.*a1 mock@local:42 → 42.*\n42\n.*\[exit 0\]/s);
  expect(await stack.cli(...args)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("needs a terminal") });
});

test.skipIf(NO_TMUX)("sweep --dashboard shows the fleets at work, and ends with the table", async ({ stack }) => {
  const reply = held(answer("42"));
  stack.model.script([reply]);
  stack.writeFile("q.csv", "question,answer\nWhich?,42\n");
  const args = "sweep q.csv -s single -f local/m --no-baseline --no-web --dashboard".split(" ");
  const user = await terminal(stack, args, { columns: 100, rows: 24 });
  await reply.reached;
  await user.shows(/Sub-agents.*q close the dashboard/s);
  reply.release();
  await user.shows(/ACCURACY.*100\.0%.*\[exit 0\]/s);
});

test.skipIf(NO_TMUX)("Setup keeps the digits of a strategy's text option as text", async ({ stack }) => {
  stack.writeFile(
    "../../home/strategies/coded.ts",
    `import { z } from "zod";
    import { defineStrategy } from "outlast/strategy";
    export default defineStrategy({ name: "coded", summary: "", options: z.object({ code: z.string() }), run() {} });`,
  );
  await stack.outlast.settings.save({ fleet: { strategy: "coded", web: false } });
  const user = await terminal(stack, ["app"], { columns: 80, rows: 24 });
  await user.shows("1 Inbox");
  await user.press("4");
  await user.shows("The option code of coded is wrong");
  await user.press("Down", "Enter");
  await user.enter("007");
  await user.shows(/Ready · coded.*code +007/s);
});

test.skipIf(NO_TMUX)("a sweep opens at its table, a turn is steered, and a fleet is rerun", async ({ stack }) => {
  const { runs, sweeps, settings } = stack.outlast;
  const fleet = "mock@local:42*2";
  await settings.save({ fleet: { strategy: "vote", fleet, web: false } });
  stack.writeFile("q.csv", "question,answer\nWhich?,42\n");
  await runs.wait((await sweeps.start("q.csv", { strategy: ["vote"], fleet: [fleet], web: false })).id);
  const user = await terminal(stack, ["app", "--theme", "dracula"], { columns: 80, rows: 24 });
  await user.shows("1 Inbox");
  await user.press("2", "Enter");
  await user.shows(/ACCURACY.*100\.0%.*means per\s+run\./s);

  const reply = held(say("Going."));
  stack.model.script([reply, say("Faster now.")]);
  await runs.start("Go", { model: "local/m" });
  await reply.reached;
  await user.press("2", "Home", "Enter");
  await user.shows("Type to steer it");
  await user.enter("Faster");
  await user.shows(/❯ Faster\n.*Type to steer it/s);
  reply.release();
  await user.shows("Faster now.");

  await user.press("4", "s");
  await user.enter("How long?");
  await user.shows(/Committed 42.*completed/s);
  await user.press("Up");
  await user.shows(/─\n ❯ How long\?/);
  await user.press("Up");
  await user.shows(/─\n ❯ Faster/);
  await user.press("C-c");
  // Long enough that the run does not fit the screen.
  await user.enter(`/rerun in metres${", please".repeat(40)}`);
  await expect.poll(async () => (await runs.get("last")).question).toMatch(/How long\?.*in metres/s);
  const { id } = await runs.wait("last");
  // Until the screen holds all of the run, there may be nothing to scroll.
  await user.shows(new RegExp(`${id} completed`));
  await user.type("\x1b[<64;5;5M".repeat(9));
  await user.shows(/> How long\?.*more: page down/s);
});
