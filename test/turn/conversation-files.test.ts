import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { git } from "../support/folders.js";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const OPTIONS = { context: 100_000, approve: "auto", sandbox: "process" };
const edit = (oldText, newText) => tool("replace_text", { path: "a.txt", edits: [{ oldText, newText }] });

async function turn(stack, task, calls, options = {}) {
  const model = stack.script([...calls.map((one) => ({ calls: [one] })), { text: "Done." }]);
  const { id } = await stack.outlast.runs.start(task, { ...OPTIONS, model, ...options });
  return stack.outlast.runs.wait(id);
}

test("a fork of a turn that only read has that step's plan and files, and its export stops there", async ({
  stack,
}) => {
  const { runs, changes, records } = stack.outlast;
  stack.writeFile("a.txt", "one\n");
  const plan = (title) => tool("set_plan", { title, items: ["Look"] });
  const first = await turn(stack, "Look.", [plan("Early"), plan("Late")]);
  const second = await turn(stack, "Mend.", [edit("one", "two")], { resume: first.id });
  expect(stack.readFile("a.txt")).toBe("two\n");
  expect((await stack.cli("show", second.id)).stdout).toContain("a.txt");
  await runs.wait((await runs.compact("last")).id);
  expect(await changes.diff("last")).toMatchObject({ id: second.id, files: [{ path: "a.txt" }] });
  await records.export(second.id, "all");
  expect(stack.readFile("all/transcript.md")).toMatch(/Look\..*Late.*Mend\./s);

  stack.model.script([say("Forked."), say("Forked.")]);
  const { id } = await changes.fork(first.id, { at: 1, to: "copy", model: "local/m" });
  expect(await runs.wait(id)).toMatchObject({ status: "completed", plan: { title: "Early" } });
  expect(stack.readFile("copy/a.txt")).toBe("one\n");
  await records.export(id, "part");
  expect(stack.readFile("part/transcript.md")).toMatch(/Look\..*Early.*Forked\./s);
  expect(stack.readFile("part/transcript.md")).not.toContain("Late");
});

test("rm frees a merged worktree with its branch and checkpoints, and names one that holds work", async ({ fresh }) => {
  fresh.writeFile("a.txt", "one\n");
  for (const args of [
    ["init", "-q"],
    ["add", "-A"],
    ["commit", "-qm", "First"],
  ])
    git(fresh.dir, ...args);
  const merged = await turn(fresh, "Mend.", [edit("one", "two")], { id: "merged", worktree: true });
  const dirty = await turn(fresh, "Mend.", [edit("one", "three")], { id: "dirty", worktree: true });
  git(merged.workspace.path, "commit", "-qam", "Second");
  git(fresh.dir, "merge", "outlast/merged");

  expect(await fresh.json("rm", "merged")).toMatchObject({ removed: ["merged"], kept: [] });
  expect(existsSync(merged.workspace.path)).toBe(false);
  expect(git(fresh.dir, "branch", "--list", "outlast/*")).toBe("+ outlast/dirty");
  expect((await fresh.json("gc", "--older-than", "0s")).kept).toEqual([dirty.workspace.path]);
  expect(readFileSync(join(dirty.workspace.path, "a.txt"), "utf8")).toBe("three\n");
  expect(readdirSync(join(fresh.home, "data/checkpoints"))).toEqual([]);
});

test("polling a quiet command waits for it, and is not taken for a loop", async ({ stack }) => {
  const poll = ({ messages, last }) => {
    if (last.includes("no new output")) writeFileSync(stack.path("go"), "");
    if (last.includes("Exit status")) return say(last);
    return call("shell_output", { run_id: JSON.stringify(messages).match(/cmd_\w+/)[0] });
  };
  const command = "for i in {1..1200}; do [ -e go ] && break; sleep .05; done; echo built";
  stack.model.script([call("run_shell_bg", { command }), ...Array(12).fill(poll)]);
  const { id } = await stack.outlast.runs.start("Build.", { ...OPTIONS, model: "local/m" });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed", answer: "Exit status 0.\nbuilt" });
});
