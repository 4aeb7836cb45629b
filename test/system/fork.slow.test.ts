import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { sh } from "../support/folders.js";
import { call, say } from "../support/model-server.js";
import { NO_SANDBOX, test, tool } from "../support/pooled-stack.js";

const shell = (command) => tool("run_shell", { command });

function repository(stack, more = "", cwd = stack.dir) {
  const init = "git init -qb main; git config user.name T; git config user.email t@example.com; echo 0 > n";
  sh(stack, `${init}\n${more}\ngit add -A; git commit -qm First`, cwd);
}

/** A scripted model goes on from the step that a conversation has reached. */
async function fork(stack, run, at, commands = [], options = {}) {
  const replies = [...Array(at).fill({ text: "" }), ...commands.map((command) => ({ calls: [shell(command)] }))];
  const model = stack.script([...replies, { text: "Forked." }]);
  const { id } = await stack.outlast.changes.fork(run.id, { at, model, ...options });
  const forked = await stack.outlast.runs.wait(id);
  return { ...forked, outputs: (await stack.events(id, "result")).map(({ text }) => text) };
}

test("a fork in a repository is a worktree at that step's commit, with its uncommitted files", async ({ stack }) => {
  repository(
    stack,
    `mkdir -p old node_modules/dep; echo x > old/gone; echo fixture > test.pem; echo node_modules > .gitignore
    echo 'module.exports = 42' > node_modules/dep/index.js`,
  );
  const steps = [
    "echo 1 > n; git commit -qam Second; echo 2 > n; rm -r old; echo new > 'é b'",
    "sleep 1; echo 3 > n; git add -A; git commit -qm Third",
  ];
  const { run } = await stack.calls([...steps.slice(0, 1), "sleep 1", ...steps.slice(1)].map(shell));
  const forked = await fork(stack, run, 2, [
    "git log --format=%s; git -c core.quotePath=false status --porcelain; cat n; ls -d old; node -p 'require(`dep`)'",
    "git add -A; git commit -qm Forked; git branch --show-current",
  ]);
  const { path, branch } = forked.workspace;
  expect(forked.workspace).toMatchObject({ repository: stack.dir, branch: `outlast/${forked.id}` });
  expect(forked.outputs).toEqual([
    expect.stringMatching(/^Second\nFirst\n M n\n D old\/gone\n\?\? "é b"\n2\n.*No such file.*\n42$/),
    branch,
  ]);
  expect(sh(stack, `git log --format=%s main ${branch} | sort; git status --short; cat n`)).toBe(
    "First\nForked\nSecond\nThird\n3",
  );
  expect(sh(stack, "cat test.pem", path)).toBe("fixture");
  expect(sh(stack, "git log --format=%s; git status --short", (await fork(stack, run, 0)).roots[0])).toBe("First");
});

test("a fork has what the user saved or committed before its step, which undo leaves alone", async ({ stack }) => {
  repository(stack);
  const scans = async () => (await stack.events("last", "baseline")).filter(({ call }) => call.startsWith("step:"));
  // An edit or a read is scanned as the model begins to think, and the user acts after that.
  const after = (scanned, command, reply) => async () => {
    await expect.poll(scans).toHaveLength(scanned);
    sh(stack, command);
    return reply;
  };
  stack.model.script([
    call("run_shell", { command: "true" }),
    after(0, "echo 2 > n", call("create_file", { path: "a", content: "a" })),
    after(1, "echo 3 > n", call("view_file", { path: "n" })),
    after(2, "echo 4 > n; git commit -qam Mine", call("create_file", { path: "b", content: "b" })),
    call("run_shell", { command: "true" }),
    after(2, "echo 6 > n", say("Done.")),
  ]);
  const { id } = await stack.outlast.runs.start("Edit.", { model: "local/m", approve: "auto" });
  const run = await stack.outlast.runs.wait(id);
  const inFork = async (step, command) => sh(stack, command, (await fork(stack, run, step)).roots[0]);
  for (const step of [2, 3, 6]) expect(await inFork(step, "cat n")).toBe(`${step}`);
  expect(await inFork(4, "git log --format=%s; git status --short")).toBe("Mine\nFirst\n?? a\n?? b");
  expect((await stack.outlast.changes.undo(id)).restored).toEqual(["a", "b"]);
});

test("a fork at an edit lacks what an undo took back before it", async ({ stack }) => {
  const model = stack.script([
    ...["a", "b"].map((path) => ({ calls: [tool("create_file", { path, content: path })] })),
    { text: "Done." },
  ]);
  const { runs, changes } = stack.outlast;
  const { id } = await runs.start("Edit.", { model, approve: "auto", maxSteps: 1 });
  await runs.wait(id);
  await changes.undo(id);
  await runs.resume(id, { maxSteps: 5 });
  const { roots } = await fork(stack, await runs.wait(id), 2);
  expect(readdirSync(roots[0])).toEqual(["b"]);
});

test("rm keeps a fork's uncommitted files, its branch and a folder that was named, and frees the rest", async ({
  stack,
}) => {
  repository(stack);
  const { run } = await stack.calls([shell("echo 1 > n")]);
  const [clean, dirty, committed, named] = [
    await fork(stack, run, 0),
    await fork(stack, run, 1),
    await fork(stack, run, 1, ["git commit -qam Mine"]),
    await fork(stack, run, 0, [], { to: "../named" }),
  ].map(({ workspace }) => workspace);
  const { kept_reasons, kept_branches } = await stack.json("rm", run.id, "--followers");
  expect(kept_reasons).toEqual({
    [dirty.path]: "n has uncommitted changes",
    [named.path]: "it is the folder that --to named",
  });
  expect(kept_branches).toEqual([committed.branch]);
  expect([clean, committed].map(({ path }) => existsSync(path))).toEqual([false, false]);
  expect(sh(stack, "git branch --show-current", named.path)).toBe(named.branch);
  expect(sh(stack, `git show ${committed.branch}:n; cat '${dirty.path}/n'`)).toBe("1\n1");
});

test("roots in a repository share its worktree, others are copied, and no filter is run", async ({ stack }) => {
  repository(stack, "mkdir a b ../plain; touch a/x b/y ../plain/z; echo '* filter=spy' > .gitattributes");
  sh(stack, `git config filter.spy.smudge "touch '${stack.outside}/ran'; cat"`);
  const { run } = await stack.calls([shell("echo 1 > x")], { roots: ["a", "../plain", "b"] });
  const forked = await fork(stack, run, 1, ["git commit -qam Mine; git show HEAD:a/x HEAD:n; ls ../../plain"]);
  expect(forked.roots).toEqual(["project/a", "plain", "project/b"].map((name) => join(forked.workspace.path, name)));
  expect(forked.outputs).toEqual(["1\n0\nz"]);
  expect(existsSync(join(stack.outside, "ran"))).toBe(false);
});

test("a fork that cannot be made leaves nothing, and takes no branch of the user's", async ({ stack }) => {
  repository(stack);
  sh(stack, "git branch outlast/taken; mkdir ../empty");
  const { run } = await stack.calls([]);
  await expect(fork(stack, run, 0, [], { id: "taken", to: "../empty" })).rejects.toThrow(/nothing was started.*exists/);
  expect(readdirSync(stack.path("../empty"))).toEqual([]);
  expect(sh(stack, "git branch --format='%(refname:short)'")).toBe("main\noutlast/taken");
});

test.skipIf(NO_SANDBOX)("a worktree run's fork moves none of the user's branches", async ({ stack }) => {
  repository(stack);
  const { run } = await stack.calls([shell("echo 1 > n")], { worktree: true });
  const moves = ["git commit -qam Mine; git update-ref refs/heads/main HEAD"];
  for (const [side, to] of [["kept"], ["named", "../named"]]) {
    const { workspace } = await fork(stack, run, 1, [...moves, `git switch -qc ${side}`], { to });
    expect(workspace.repository).toBe(stack.dir);
    expect(sh(stack, `git show main:n ${workspace.branch}:n ${side}:n`)).toBe("0\n1\n1");
  }
  // Nor does a schedule there, which the fork could have set up as a watch.
  const model = stack.script([{ calls: [shell("git update-ref refs/heads/main HEAD; touch ran")] }, { text: "Done." }]);
  const { schedules } = stack.outlast;
  await schedules.add("watch", { every: "1d", task: "Go.", roots: ["../named"], model, approve: "auto" });
  await stack.cli("schedule", "trigger", "watch");
  await schedules.remove("watch");
  expect(sh(stack, "ls ../named/ran; git show main:n")).toBe("../named/ran\n0");
  // The folder is the user's, so a run that they start in it commits on the branch that it finds.
  await stack.calls([shell("echo 2 > n; git commit -qam Theirs")], { roots: ["../named"] });
  expect(sh(stack, "git show named:n")).toBe("2");
});

test.skipIf(NO_SANDBOX)(
  "another task for a fork's agent is held to the fork's branch, and shares its folder",
  async ({ stack }) => {
    repository(stack);
    const { run } = await stack.calls([]);
    const { followUps, runs } = stack.outlast;
    const moves = "echo 1 >> n; git commit -qam Mine; git update-ref refs/heads/main HEAD";
    const named = await fork(stack, run, 0, [moves], { to: "../named" });
    await runs.wait((await followUps.startAnother(named.id, "Again.")).id);
    expect(sh(stack, `git show main:n ${named.workspace.branch}:n`)).toBe("0\n0\n1\n1");

    const first = await fork(stack, run, 0);
    const second = await runs.wait((await followUps.startAnother(first.id, "Again.")).id);
    await stack.json("rm", first.id);
    expect(existsSync(first.workspace.path)).toBe(true);
    await stack.json("rm", second.id);
    expect(existsSync(first.workspace.path)).toBe(false);
  },
);
