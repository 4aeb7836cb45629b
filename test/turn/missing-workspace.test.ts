import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const OPTIONS = { model: "local/m", context: 100_000, approve: "auto", sandbox: "process" };
const SLOW = "echo ran >> log; for i in {1..1200}; do [ -e go ] && break; sleep .05; done; echo ended";

function workspaceOf(stack) {
  const moved = `${stack.dir}-moved`;
  return {
    move: () => renameSync(stack.dir, moved),
    async moveInCommand() {
      await expect.poll(() => existsSync(stack.path("log"))).toBe(true);
      renameSync(stack.dir, moved);
      writeFileSync(join(moved, "go"), "");
    },
    /** Checks that the run has paused for it, puts it back and resumes. */
    async restore(id) {
      const paused = await stack.outlast.runs.wait(id);
      expect(paused).toMatchObject({ status: "paused", cause: expect.stringContaining(`${stack.dir} is gone`) });
      expect(paused.cause).toContain(`outlast resume ${id}\``);
      expect(existsSync(stack.dir)).toBe(false);
      renameSync(moved, stack.dir);
      await stack.outlast.runs.resume(id);
    },
  };
}

test("a run pauses while its folder is gone, before an edit, a read or a command and during one", async ({ stack }) => {
  const workspace = workspaceOf(stack);
  const calls = [
    call("create_file", { path: "src/a.txt", text: "a" }),
    call("view_file", { path: "src/a.txt" }),
    call("run_shell", { command: "cat src/a.txt" }),
  ];
  const moving = (reply) => () => {
    workspace.move();
    return reply;
  };
  stack.model.script([...calls.map(moving), call("run_shell", { command: SLOW }), say("Done.")]);
  const { id } = await stack.outlast.runs.start("Go.", OPTIONS);
  for (const _ of calls) await workspace.restore(id);
  await workspace.moveInCommand();
  await workspace.restore(id);

  expect((await stack.outlast.runs.wait(id)).status).toBe("completed");
  const results = await stack.events(id, "result");
  expect(results.map(({ error }) => error)).toEqual([false, false, false, false]);
  expect([results[3].text, stack.readFile("log")]).toEqual([expect.stringContaining("ended"), "ran\n"]);
  expect((await stack.outlast.changes.diff(id)).files).toContainEqual({ path: "src/a.txt", status: "added" });
});

test("so does a tree whose sub-agent finds it gone, and a gate, but not a question about a run", async ({ stack }) => {
  const workspace = workspaceOf(stack);
  const look = () => {
    workspace.move();
    return call("ls", {});
  };
  const replies = [call("delegate_search", { questions: ["What is here?"] }), look, say("Nothing."), say("Done.")];
  stack.model.script(() => replies.shift());
  const { id } = await stack.outlast.runs.start("Go.", OPTIONS);
  await workspace.restore(id);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed", answer: "Done." });

  const until = await stack.outlast.patterns.start({ pattern: "until", subject: "Pass.", gate: SLOW }, OPTIONS);
  await workspace.moveInCommand();
  await workspace.restore(until.id);
  expect(await stack.outlast.runs.wait(until.id)).toMatchObject({ status: "completed", achieved: true });
  expect(stack.readFile("log")).toBe("ran\n");

  workspace.move();
  replies.push(call("search_run", { query: "here" }), say("It looked."));
  const question = await stack.outlast.followUps.ask(id, "What did it do?");
  expect(await stack.outlast.runs.wait(question.id)).toMatchObject({ status: "completed", answer: "It looked." });
});
