import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, httpError, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const OPTIONS = { model: "local/m", context: 100_000, approve: "auto", sandbox: "process" };

test("show draws the tree and what each run waits for, and export holds all of it", async ({ stack }) => {
  const { runs, records } = stack.outlast;
  const answer = "```\n<img src=x> \u001b[2J";
  const scripts = {
    Lead: [
      call("set_plan", { title: "Ship", items: ["Ask"] }),
      call("run_shell", { command: "seq 9000; for i in {1..1200}; do [ -e go ] && break; sleep .05; done" }),
      call("delegate_search", { questions: ["Help"] }),
      say(answer),
    ],
    Help: [call("create_file", { path: "a.txt", text: "a" }), say("Made.")],
  };
  const reply = ({ messages, position }) => scripts[messages[0].text.includes("Lead") ? "Lead" : "Help"][position];
  stack.model.script(Array(4).fill(reply));
  const { id } = await runs.start("Lead", { ...OPTIONS, approve: "ask", subagentWrites: true });
  expect((await runs.wait(id)).status).toBe("waiting");
  await runs.approve(id);
  expect((await records.tree(id)).waiting_for).toMatchObject({ kind: "command", call: "2.1" });
  stack.writeFile("go", "");
  await runs.wait(id);

  const tree = await stack.json("show", id);
  expect(tree).toMatchObject({ waiting_for: { kind: "children" }, children: [{ waiting_for: { kind: "approval" } }] });
  expect((await stack.cli("show", id)).stdout).toMatch(
    /1 run under it.*\[ \] 1\. Ask.*└─ .* waiting .*waits for approval of create_file/s,
  );
  await expect(records.remove(id)).rejects.toThrow(`outlast stop ${id}`);
  await expect(records.remove(tree.children[0].id)).rejects.toThrow("is a part of");
  await runs.approve(id);
  await stack.reaches(id, "completed");

  expect((await stack.json("export", id, "--out", "out")).files).toHaveLength(3);
  const events = stack
    .readFile("out/events.jsonl")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(events.map(({ run }) => run))).toEqual(new Set([id, tree.children[0].id]));
  expect(events.find((event) => event.type === "result" && event.call === "2.1").text.split("\n")).toHaveLength(9000);
  expect(stack.readFile("out/transcript.md")).toContain("````text\n```\n<img src=x> \\x1b[2J\n````\n");
  await records.export(id, "out");
  await expect(records.export(id, ".")).rejects.toThrow("holds other files");
  await expect(records.export(id, "go")).rejects.toThrow("is not a folder");
});

test("show gives the cause of a provider's retry", async ({ stack }) => {
  stack.model.script([httpError(429, { message: "Slow down" }, { "retry-after": "50" })]);
  const { id } = await stack.outlast.runs.start("Go.", OPTIONS);
  await expect
    .poll(async () => (await stack.outlast.records.tree(id)).waiting_for)
    .toMatchObject({ kind: "retry", cause: expect.stringContaining("Slow down") });
});

test("rm and gc free the space, and spare what is open or continued", async ({ fresh }) => {
  const { runs, records } = fresh.outlast;
  const turn = async (id, options = {}) => {
    await runs.start("Go.", { id, model: fresh.script([{ text: id }]), ...options });
    return runs.wait(id);
  };
  fresh.writeFile("big.pdf", randomBytes(3_000_000).fill("%PDF-1.7", 0, 8));
  await turn("first", { attach: ["big.pdf"] });
  await turn("second", { resume: "first" });
  await turn("other", { attach: ["big.pdf"] });
  const stored = () =>
    ["store.db", "store.db-wal"].reduce((sum, name) => sum + statSync(join(fresh.home, "data", name)).size, 0);

  expect(await fresh.cli("rm", "first")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/second.*--followers/),
  });
  expect((await fresh.json("rm", "first", "--followers")).removed).toEqual(["second", "first"]);
  expect(statSync((await records.export("other", "out")).files.at(-1)).size).toBe(3_000_000);
  expect((await fresh.cli("rm", "other")).stdout).toMatch(/Removed 1 run, and freed/);
  expect(stored()).toBeLessThan(300_000);

  expect(await turn("first")).toMatchObject({ answer: "first", steps: 1 });
  await turn("old");
  await turn("open", { resume: "first", model: fresh.script([{ calls: [tool("create_file", { path: "a" })] }]) });
  const folder = join(fresh.home, "state/environments");
  writeFileSync(join(folder, "crashed.json"), "{}");
  for (const name of ["crashed.json", "open.json"]) utimesSync(join(folder, name), 1, 1);

  mkdirSync(join(fresh.home, "data/checkpoints/a"), { recursive: true });
  const dead = spawnSync("true").pid;
  const halfWritten = [`checkpoints/a/HEAD~${dead}`, `reserve~${dead}`, `reserve~${process.pid}`].map((name) =>
    join(fresh.home, "data", `${name}~0123abcd`),
  );
  for (const path of halfWritten) writeFileSync(path, "");

  await expect(records.collect({ olderThan: "30" })).rejects.toThrow("such as 30d");
  expect(await fresh.json("gc", "--older-than", "0s", "--dry-run")).toMatchObject({
    removed: ["old"],
    freed_bytes: null,
  });
  expect(existsSync(join(folder, "crashed.json"))).toBe(true);
  expect((await records.collect({ olderThan: "1d" })).removed).toEqual([]);
  expect(readdirSync(folder)).toContain("open.json");
  expect(existsSync(join(folder, "crashed.json"))).toBe(false);
  expect(halfWritten.map(existsSync)).toEqual([false, false, true]);
  await records.collect({ olderThan: "0s" });
  expect((await runs.list()).map(({ id }) => id)).toEqual(["open", "first"]);
});
