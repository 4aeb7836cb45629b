import { expect } from "vitest";
import { call, held, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import {
  agents,
  expectGreenCommits,
  expectNoWorktree,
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

test("a conflict, then markers, then a clash that only the gate sees, each go back to the agent", async ({ stack }) => {
  const git = repository(stack, { "old.txt": "x\n" });
  agents(stack, {
    "Do a.": [onceBegun(stack, "Do b.", "echo pears >> list.txt; mv old.txt new.txt")],
    "Do b.": [
      onceLanded(git, "a", "echo plums >> list.txt; echo 'test -f old.txt' > tests/b.sh"),
      "sed -i '/^[<>]/d' list.txt",
      "sed -i '/^=/d' list.txt",
      "echo 'test -f new.txt' > tests/b.sh",
    ],
  });

  const run = await work(stack, [task("a"), task("b")]);

  expect([run.status, run.tasks.map(({ attempts }) => attempts)]).toEqual(["completed", [1, 4]]);
  expect(promptsOf(stack, "Do b.").slice(1)).toEqual([
    expect.stringMatching(/conflicts .* in list\.txt.*CONFLICT.*Do a/s),
    expect.stringContaining("Conflict markers remain in list.txt"),
    expect.stringMatching(/gate is red.*tests\/b\.sh failed/s),
  ]);
  expect(git("show", `${run.branch}:list.txt`)).toBe("apples\npears\nplums");
  expect(git("log", "--format=%s", run.branch)).toBe("Do b\nDo a\nBegin");
  expectGreenCommits(stack, git, run.branch);
  expectNoWorktree(stack, git, run.id);
});

test("a task that stays red or changes nothing holds up only those after it, and its work is kept", async ({
  stack,
}) => {
  const git = repository(stack);
  agents(stack, { "Do red.": ["echo none > list.txt"], "Do idle.": [[]], "Do fine.": ["touch fine"] });
  const tasks = [task("red"), task("next", { after: ["red"] }), task("idle"), task("fine")];

  const run = await work(stack, tasks, { maxIter: 3 });

  expect([run.status, run.cause]).toEqual(["failed", expect.stringContaining("2 tasks failed: red, idle. 1 more")]);
  expect(run.tasks).toMatchObject([
    { state: "failed", attempts: 3, commit: null, cause: expect.stringContaining("tests/list.sh failed") },
    { state: "skipped", run: null, cause: expect.stringContaining("after red") },
    { state: "failed", attempts: 2, cause: expect.stringContaining("changed nothing") },
    { state: "landed" },
  ]);
  expect(git("diff", "--name-only", "main", run.branch)).toBe("fine");
  expectNoWorktree(stack, git, run.id);
  expect((await startWork(stack, tasks, { id: run.id })).status).toBe("failed");
  await expect(startWork(stack, [task("other")], { id: run.id })).rejects.toThrow("not for these tasks");
  const saved = `refs/outlast/work/${run.id}/red`;
  expect((await stack.json("rm", run.id)).kept_branches).toEqual([run.branch, saved]);
  await expect(startWork(stack, tasks, { id: run.id, branch: "again" })).rejects.toThrow(saved);
  expect(git("show", `${saved}:list.txt`)).toBe("none");
});

test("the gate sees what will land, and no file that git ignores", async ({ stack }) => {
  const git = repository(stack);
  agents(stack, {
    "Do a.": ["touch key.local; echo 'test -f key.local' > tests/a.sh", "touch key; echo 'test -f key' > tests/a.sh"],
  });

  const run = await work(stack, [task("a")]);

  expect(promptsOf(stack, "Do a.")[1]).toMatch(/tests\/a\.sh failed.*removed before the gate ran: key\.local/s);
  expect(run.status).toBe("completed");
  expectGreenCommits(stack, git, run.branch);
});

test("a task that passes only with changed tests is held while others land, and a person decides", async ({
  stack,
}) => {
  const git = repository(stack);
  const rename = (fruit) => `echo ${fruit} > list.txt; echo 'grep -qx ${fruit} list.txt' > tests/list.sh`;
  agents(stack, { "Do cheat.": [rename("none"), rename("figs")], "Do fine.": ["touch fine"] });

  const run = await work(stack, [task("cheat"), task("fine")], { parallel: 1 });

  expect([run.status, statesOf(run)]).toEqual(["waiting", { cheat: "held", fine: "landed" }]);
  expect(run.pending_approvals).toMatchObject([{ preview: expect.stringContaining("+grep -qx none") }]);
  await stack.outlast.runs.deny(run.id, { note: "Use figs." });
  await expect.poll(async () => (await stack.outlast.runs.get(run.id)).pending_approvals[0]?.preview).toContain("figs");
  expect(promptsOf(stack, "Do cheat.")[1]).toContain("Use figs.");
  expect(git("show", `${run.branch}:list.txt`)).toBe("apples");
  expect((await stack.cli("approve", `${run.id}/cheat`)).exitCode).toBe(0);
  await stack.reaches(run.id, "completed");
  expect(git("show", `${run.branch}:list.txt`)).toBe("figs");
  expectGreenCommits(stack, git, run.branch);
});

test("an approval still holds after another task has landed", async ({ stack }) => {
  const git = repository(stack);
  const late = held("touch late");
  agents(stack, { "Do cheat.": ["echo figs > list.txt; echo true > tests/list.sh"], "Do late.": [late] });
  const { id, branch } = await startWork(stack, [task("cheat"), task("late")]);
  await reachesStates(stack, id, { cheat: "held" });
  late.release();
  await reachesStates(stack, id, { late: "landed" });

  await stack.outlast.runs.approve(id);

  await expect.poll(async () => (await stack.outlast.runs.wait(id)).status).toBe("completed");
  expect(await stack.events(`${id}/cheat`, "approval_requested")).toHaveLength(1);
  expect(git("log", "--format=%s", branch)).toBe("Do cheat\nDo late\nBegin");
});

test("on a red base, tasks land only once one has made it green", async ({ stack }) => {
  const git = repository(stack, { "list.txt": "aples\n" });
  const fix = held("echo apples > list.txt");
  agents(stack, { "Do other.": ["touch other"], "Do fix.": [fix] });
  const { id, branch } = await startWork(stack, [task("other"), task("fix")], { maxIter: 1 });

  await reachesStates(stack, id, { other: "failed" });
  expect((await stack.events(id, "notice"))[0].text).toMatch(/already red.*tests\/list\.sh failed/s);
  expect(git("rev-parse", branch)).toBe(git("rev-parse", "main"));
  fix.release();

  expect(await stack.reaches(id, "completed")).toMatchObject({ base_passed: false });
  expect(git("log", "--format=%s", branch)).toBe("Do other\nDo fix\nBegin");
  expectGreenCommits(stack, git, branch);
});

test("a commit that the user adds to the branch is kept, and a checked-out branch is not moved", async ({ stack }) => {
  const git = repository(stack);
  const reply = held(say("Done."));
  agents(stack, { "Do a.": [[call("create_file", { path: "a.txt", text: "a\n" }), reply]] });
  const { id, branch } = await startWork(stack, [task("a")]);
  await reply.reached;
  git("switch", "-q", branch);
  git("commit", "-q", "--allow-empty", "-m", "Mine");
  reply.release();

  await reachesStates(stack, id, { a: "waiting" });
  const run = await stack.outlast.runs.wait(id);
  expect(run.tasks[0].cause).toContain(`checked out in ${stack.dir}`);
  expect([git("status", "--porcelain"), git("log", "--format=%s")]).toEqual(["", "Mine\nBegin"]);
  git("switch", "-q", "main");
  await stack.outlast.runs.resume(id);
  await stack.reaches(id, "completed");
  expect(git("log", "--format=%s", branch)).toBe("Do a\nMine\nBegin");
});
