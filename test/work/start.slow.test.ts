import { expect } from "vitest";
import { standInGitHub } from "../support/github.js";
import { call, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { agents, expectNoWorktree, GATE, repository } from "../support/work.js";

const FLAGS = ["--gate", GATE, "--model", "local/m"];
const yaml = (...tasks) => JSON.stringify({ tasks: tasks.map(([id, ...after]) => ({ id, task: `Do ${id}.`, after })) });

test("bad input is named before any model is called, and leaves no branch", async ({ stack }) => {
  agents(stack, {});
  const refusal = async (input, ...flags) => {
    const { exitCode, stderr } = await stack.cli("work", "-", ...FLAGS, ...flags, { input });
    return `${exitCode} ${stderr}`;
  };
  expect(await refusal(yaml(["a"]))).toMatch(/^2 .*needs a git repository/s);
  const git = repository(stack);
  git("worktree", "add", "-q", "-b", "busy", "../busy");

  expect(await refusal(yaml(["a", "b"], ["b", "a"]))).toMatch(/^2 .*a.*b.*a/s);
  expect(await refusal(yaml(["a", "nowhere"]))).toMatch(/^2 .*nowhere/s);
  expect(await refusal(yaml(...Array.from({ length: 501 }, (_, n) => [`t${n}`])))).toMatch(/^2 .*500/s);
  expect(await refusal(yaml(["a"]), "--branch", "busy")).toMatch(/^2 .*checked out in .*busy/s);
  expect(await refusal(yaml(["a"]), "--base", "v9")).toMatch(/^2 .*"v9" is not a commit/s);
  git("worktree", "remove", "../busy");
  const run = await stack.json("work", "-", ...FLAGS, "--setup", "echo no such package; false", { input: yaml(["a"]) });

  expect([run.status, run.cause]).toEqual(["failed", expect.stringMatching(/set-up failed.*no such package/s)]);
  const typo = await stack.json("work", "-", "--gate", "pytestt -q", "--model", "local/m", { input: yaml(["a"]) });
  expect([typo.status, typo.cause]).toEqual(["failed", expect.stringContaining("pytestt, which is not on PATH")]);
  expect(stack.model.requests).toEqual([]);
  expect(git("branch", "--format=%(refname:short)")).toBe("busy\nmain");
  expectNoWorktree(stack, git, run.id);
});

test("a planner cannot write, and nothing starts until a person approves its list", async ({ stack }) => {
  const git = repository(stack);
  const list = (...tasks) => say(`Here:\n\`\`\`json\n${yaml(...tasks)}\n\`\`\``);
  const plans = [
    call("run_shell", { command: "touch planned" }),
    list(["a", "a"]),
    list(["a"], ["x"]),
    list(["a"], ["b", "a"]),
  ];
  stack.model.script(({ messages: [{ text }], position }) => {
    const id = /^Do (\w)\./.exec(text)?.[1];
    return id ? [call("run_shell", { command: `touch ${id}` }), say("Done.")][position] : plans[position];
  });

  const { id, ...run } = await stack.json("work", "--goal", "Make two files.", ...FLAGS, "--approve", "auto");

  expect(run).toMatchObject({
    status: "waiting",
    tasks: [],
    pending_approvals: [{ preview: expect.stringContaining("Do x.") }],
  });
  await stack.outlast.runs.deny(id, { note: "Not x." });
  await expect.poll(async () => (await stack.outlast.runs.get(id)).pending_approvals[0]?.preview).toContain("Do b.");
  expect(stack.model.requests.at(-1).last).toContain("Not x.");
  await stack.outlast.runs.approve(id);
  await stack.reaches(id, "completed");
  expect([git("diff", "--name-only", "main", run.branch), git("status", "--porcelain")]).toEqual(["a\nb", ""]);
  expectNoWorktree(stack, git, id);
});

test("--pr pushes the branch and says which tasks are on it", async ({ stack }) => {
  const git = repository(stack);
  const github = standInGitHub(stack.dir, stack.outside);
  agents(stack, { "Do a.": ["touch a"], "Do b.": [call("give_up", { reason: "No." })] });

  const run = await stack.json("work", "-", ...FLAGS, "--pr", {
    input: yaml(["a"], ["b"]),
    env: { PATH: github.PATH },
  });

  expect(run.status).toBe("failed");
  expect(github.requests()).toMatchObject([
    {
      url: run.pull_request,
      head: run.branch,
      base: "main",
      title: "Do a",
      body: expect.stringMatching(/\[x\] Do a.*\[ \] Do b/s),
    },
  ]);
  expect(git("-C", github.remote, "rev-parse", run.branch)).toBe(run.tasks[0].commit);
});

test("a planner reads the base, and leaves nothing when its list is refused", async ({ stack }) => {
  const git = repository(stack);
  stack.writeFile("list.txt", "quinces\n");
  git("commit", "-qam", "Later");
  stack.model.script([call("view_file", { path: "list.txt" }), say(yaml(["a"]))]);

  const { id } = await stack.json("work", "--goal", "Go.", "--base", "HEAD^", ...FLAGS);
  await stack.outlast.runs.deny(id);

  expect(stack.model.requests[1].last).toContain("apples");
  await stack.reaches(id, "failed");
  await expect.poll(() => git("worktree", "list").split("\n")).toHaveLength(1);
});
