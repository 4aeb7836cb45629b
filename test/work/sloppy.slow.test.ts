// What agents do with git and with files, besides editing them.
import { expect } from "vitest";
import { call, held, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import {
  agents,
  onceBegun,
  onceLanded,
  promptsOf,
  reachesStates,
  repository,
  startWork,
  statesOf,
  task,
  work,
} from "../support/work.js";

test("the gate sees what the set-up builds from the commit, and not the base's or the agent's", async ({ stack }) => {
  repository(stack, { "source.txt": "good\n", "tests/built.sh": "grep -q good deps/built\n" });
  agents(stack, { "Do a.": ["echo bad > source.txt; echo good, patched > deps/built", "echo very good > source.txt"] });

  const run = await work(stack, [task("a")], { setup: "mkdir -p deps && cp source.txt deps/built" });

  expect([run.status, run.tasks[0].attempts]).toEqual(["completed", 2]);
  expect(promptsOf(stack, "Do a.")[1]).toContain("tests/built.sh failed");
});

test("ignored files land as the agent staged them, and what is left out is named", async ({ stack }) => {
  const git = repository(stack, { "old/kept.local": "x\n", "tracked.txt": "x\n" });
  git("add", "-f", "old/kept.local");
  git("commit", "-qm", "Keep");
  const junk = 'echo A=1 > .env; touch a.orig; truncate -s 101M big; ln -s "$PWD/list.txt" link';
  const staging = "git mv old new; git rm -q --cached tracked.txt; echo tracked.txt >> .gitignore";
  agents(stack, { "Do a.": [`${staging}; touch forced.local stray.local; git add -f forced.local; ${junk}`] });

  const run = await work(stack, [task("a")]);

  expect(git("diff", "--name-status", "--no-renames", "main", run.branch).split("\n")).toEqual([
    "M\t.gitignore",
    "A\tforced.local",
    "A\tnew/kept.local",
    "D\told/kept.local",
    "D\ttracked.txt",
  ]);
  expect(run.tasks[0].left_out).toBe(".env, a.orig, big, link, stray.local, tracked.txt");
});

test("one task cannot weaken a test for the next to break what it tested", async ({ stack }) => {
  const git = repository(stack);
  agents(stack, {
    "Do a.": ["echo true > tests/list.sh"],
    "Do b.": ["touch b"],
    "Do c.": ["echo none > list.txt"],
    "Do d.": ["touch d"],
  });
  const tasks = [task("a"), task("b"), task("c"), task("d", { after: ["c"] })];

  const run = await work(stack, tasks, { parallel: 1 });

  expect(statesOf(run)).toEqual({ a: "landed", b: "landed", c: "held", d: "pending" });
  expect(run.pending_approvals[0].preview).toContain("-grep -qx apples");
  await stack.outlast.runs.approve(run.id);
  await stack.reaches(run.id, "completed");
  expect(git("show", `${run.branch}:list.txt`)).toBe("none");
});

test("a conflict with no markers goes back if the agent overlooks it", async ({ stack }) => {
  const git = repository(stack, { "old.txt": "x\n" });
  agents(stack, {
    "Do a.": [onceBegun(stack, "Do b.", "rm old.txt")],
    "Do b.": [onceLanded(git, "a", "echo y >> old.txt; touch b"), [], "rm old.txt"],
  });

  const run = await work(stack, [task("a"), task("b")]);

  expect(promptsOf(stack, "Do b.")[2]).toContain("Nothing was done about the conflict in old.txt");
  expect(git("diff", "--name-status", "--no-renames", "main", run.branch)).toBe("A\tb\nD\told.txt");
});

test("an agent that resets to the base takes back nothing that has landed", async ({ stack }) => {
  const git = repository(stack);
  agents(stack, { "Do a.": ["echo a > a"], "Do b.": ["git reset -q --hard main; echo b > b"] });

  const run = await work(stack, [task("a"), task("b", { after: ["a"] })]);

  expect([run.status, git("diff", "--name-only", "main", run.branch)]).toEqual(["completed", "a\nb"]);
});

test("a stash outlives the worktree of a task that gives up", async ({ stack }) => {
  const git = repository(stack);
  agents(stack, { "Do a.": [["echo pears >> list.txt; git stash -q", call("give_up", { reason: "Lost." })]] });

  const run = await work(stack, [task("a")]);

  expect(git("show", `refs/outlast/work/${run.id}/a+stash:list.txt`)).toBe("apples\npears");
  expect(git("stash", "list")).toBe("");
});

test("a task whose worktree was removed gets a new one", async ({ stack }) => {
  const git = repository(stack);
  const reply = held(say("Done."));
  agents(stack, { "Do a.": [["touch a", reply], "touch a"] });
  const { id, branch } = await startWork(stack, [task("a")]);
  await reply.reached;

  git("worktree", "remove", "--force", (await stack.outlast.runs.get(`${id}/a`)).workspace.path);
  reply.release();

  await reachesStates(stack, id, { a: "landed" });
  expect(git("diff", "--name-only", "main", branch)).toBe("a");
});
