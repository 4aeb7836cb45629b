import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { runScreen } from "../../dist/cli/serve/screens/run.js";
import { onPath } from "../../dist/lib/system/programs.js";
import { contents, git, sh } from "../support/folders.js";
import { standInGitHub } from "../support/github.js";
import { test, tool } from "../support/pooled-stack.js";

const LINES = "1\n2\n3\n4\n5\n6\n7\n";

function repository(stack) {
  stack.writeFile("a.txt", LINES);
  sh(stack, "git init -q -b main; echo b > b.txt; echo c > c.txt; echo '*.log' > .gitignore; git add -A");
  git(stack.dir, "commit", "-qm", "First");
}

const create = (path, text) => tool("create_file", { path, text });
const replace = (path, oldText, newText) => tool("replace_text", { path, oldText, newText });

async function turn(stack, task, calls, options = {}) {
  const model = stack.script([...calls.map((call) => ({ calls: [call] })), { text: "All done." }]);
  const { id } = await stack.outlast.runs.start(task, { model, approve: "auto", ...options });
  return stack.outlast.runs.wait(id);
}

function worktreeRun(stack) {
  const calls = [replace("a.txt", "1", "one"), create("new/é.txt", "new\n")];
  return turn(stack, "Spell out the first number.", calls, { worktree: true });
}

/** Whether the run's page offers a merge, and its label. */
async function onPage({ outlast }, id) {
  const store = await outlast.session.store();
  const { actions, fate } = await runScreen(outlast, store, await store.runs.get(id));
  return [actions.includes("merge"), fate];
}

/** The files, the index and the branch. */
function checkout(stack) {
  const files = Object.entries(contents(stack.dir)).filter(([name]) => !name.startsWith(".git/"));
  return [files, sh(stack, "git rev-parse HEAD; git ls-files --stage; git stash list; ls .git/MERGE_* || true")];
}

test("a worktree's uncommitted work is committed and fast-forwarded, beside the user's own changes", async ({
  stack,
}) => {
  repository(stack);
  const { id, workspace } = await worktreeRun(stack);
  sh(stack, "echo x > run.log; echo KEY=1 > .env; git init -q nested; rm c.txt", workspace.path);
  sh(stack, "echo staged > b.txt; git add b.txt; echo unstaged >> b.txt; echo mine > mine.txt");
  sh(stack, "git config branch.main.mergeOptions --squash");
  const status = sh(stack, "git status --porcelain");

  expect(await onPage(stack, id)).toEqual([true, null]);

  const { stdout, stderr } = await stack.cli("merge", id);

  expect(await onPage(stack, id)).toEqual([false, "merged"]);
  expect(stdout).toContain(`Merged ${workspace.branch} into main, by a fast-forward`);
  expect(stderr).toContain(".env, nested/");
  expect(sh(stack, "git log -1 --format=%B")).toBe(`Spell out the first number\n\nAll done.\n\nOutlast-Run: ${id}\n`);
  expect(sh(stack, "git -c core.quotePath=off ls-tree -r --name-only HEAD")).toBe(
    ".gitignore\na.txt\nb.txt\nnew/é.txt",
  );
  expect(stack.readFile("a.txt")).toMatch(/^one\n/);
  expect(sh(stack, "git status --porcelain")).toBe(status);
  expect((await stack.cli("merge", id)).stdout).toContain("already merged into main");

  await turn(stack, "Add d.", [create("d.txt", "d\n")], { resume: id });
  expect(await onPage(stack, id)).toEqual([true, null]);
  expect(await stack.json("merge", id, { cwd: workspace.path })).toEqual({
    ...{ id, branch: workspace.branch, into: "main", outcome: "fast_forward", commit: sh(stack, "git rev-parse HEAD") },
    ...{ pull_request: null, unmerged_tasks: [] },
  });
  expect(stack.readFile("d.txt")).toBe("d\n");
  git(stack.dir, "worktree", "remove", "--force", workspace.path);
  expect(await onPage(stack, id)).toEqual([false, "merged"]);
  git(stack.dir, "branch", "-d", workspace.branch);
  expect(await onPage(stack, id)).toEqual([false, "merged"]);
});

test.for(["today's git", "a git with no merge-tree --write-tree"])(
  "a conflict changes nothing, and other commits get a merge commit, with %s",
  async (version, { stack }) => {
    repository(stack);
    const { id, workspace } = await worktreeRun(stack);
    const bin = join(stack.outside, "bin");
    mkdirSync(bin);
    const old = `#!/bin/sh\ncase "$*" in *--write-tree*) echo 'usage: git merge-tree' >&2; exit 129;; esac\nexec ${onPath("git", process.env)} "$@"`;
    if (version !== "today's git") writeFileSync(join(bin, "git"), old, { mode: 0o755 });
    const options = { env: { PATH: `${bin}:${stack.env.PATH}` } };
    stack.writeFile("a.txt", LINES.replace("1", "uno"));
    git(stack.dir, "commit", "-qam", "Mine");
    sh(stack, "echo staged > b.txt; git add b.txt");
    const before = checkout(stack);

    const refused = await stack.cli("merge", id, options);

    expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("conflict in a.txt. To resolve") });
    expect(checkout(stack)).toEqual(before);

    stack.writeFile("a.txt", LINES.replace("7", "seven"));
    git(stack.dir, "commit", "-qm", "Mine again", "a.txt");
    expect(await stack.json("merge", id, options)).toMatchObject({ outcome: "merge_commit" });
    expect(stack.readFile("a.txt")).toBe("one\n2\n3\n4\n5\n6\nseven\n");
    expect(sh(stack, "git rev-parse HEAD^2")).toBe(sh(stack, `git rev-parse ${workspace.branch}`));
    expect(sh(stack, "git status --porcelain")).toBe("M  b.txt");
  },
);

test("nothing of the user's is overwritten", async ({ stack }) => {
  repository(stack);
  const { id } = await worktreeRun(stack);
  sh(stack, "git config merge.autoStash true");
  for (const [script, named] of [
    ["echo mine >> a.txt", "committed in a.txt."],
    ["echo mine >> a.txt; git add a.txt", "committed in a.txt."],
    ["rm a.txt", "committed in a.txt."],
    ["mkdir new; echo mine > new/é.txt", "committed in new/é.txt."],
    ["mkdir new; echo mine > new/é.txt; echo new >> .gitignore", "committed in new/é.txt."],
    ["echo mine > new; echo new >> .gitignore", "committed in new."],
    ["git switch -q --detach", "is on no branch"],
    ["git bisect start", "a bisection is in progress"],
  ]) {
    sh(stack, script);
    const before = checkout(stack);
    await expect(stack.outlast.changes.merge(id), script).rejects.toThrow(named);
    expect(checkout(stack), script).toEqual(before);
    sh(stack, "git reset -q --hard; git clean -qfdx; git switch -q main");
  }
});

test("a run with no branch, or one still at work, is refused", async ({ stack }) => {
  repository(stack);
  const plain = await turn(stack, "Look.", []);
  expect(await stack.cli("merge", plain.id)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("no branch"),
  });

  const first = await worktreeRun(stack);
  const model = stack.script([{ calls: [create("d.txt", "d\n")] }]);
  const { id } = await stack.outlast.runs.start("More.", { model, resume: first.id, approve: "ask" });
  await stack.reaches(id, "waiting");
  await expect(stack.outlast.changes.merge(first.id)).rejects.toThrow(`Run ${id} is waiting`);
  expect(sh(stack, `git rev-list --count ${first.workspace.branch}`)).toBe("1");
});

test("a filter whose script is in the worktree is not run", async ({ stack }) => {
  stack.writeFile("tools/strip.sh", "cat\n");
  repository(stack);
  const { id } = await worktreeRun(stack);
  sh(stack, "git config filter.strip.clean 'sh tools/strip.sh'");
  await expect(stack.outlast.changes.merge(id)).rejects.toThrow("runs tools/strip.sh");
});

test("a fork is merged, as is a branch that the agent went on to, or whose worktree is gone", async ({ stack }) => {
  repository(stack);
  const source = await worktreeRun(stack);
  const fork = await stack.outlast.changes.fork(source.id, { at: 1, model: stack.script([{ text: "Done." }]) });
  await stack.outlast.runs.wait(fork.id);
  sh(stack, "git switch -qc topic", fork.workspace.path);

  expect(await stack.outlast.changes.merge(fork.id)).toMatchObject({ branch: "topic", outcome: "fast_forward" });
  expect(existsSync(stack.path("new"))).toBe(false);
  expect((await stack.outlast.runs.get(fork.id)).merged_into).toBe("main");

  git(source.workspace.path, "add", "-A");
  git(source.workspace.path, "commit", "-qm", "Its own");
  rmSync(source.workspace.path, { recursive: true });
  expect(await stack.outlast.changes.merge(source.id)).toMatchObject({ outcome: "merge_commit" });
  expect(stack.readFile("new/é.txt")).toBe("new\n");
});

test("--pr pushes the work and leaves the checkout alone", async ({ stack }) => {
  repository(stack);
  const github = standInGitHub(stack.dir, stack.outside);
  const { id, workspace } = await worktreeRun(stack);
  const before = checkout(stack);

  const { stdout } = await stack.cli("merge", id, "--pr", { env: { PATH: github.PATH } });

  const title = "Spell out the first number";
  expect(github.requests()).toMatchObject([{ url: stdout, head: workspace.branch, base: "main", title }]);
  expect(git(github.remote, "show", `${workspace.branch}:new/é.txt`)).toBe("new");
  expect(checkout(stack)).toEqual(before);
});

test("a conversation's diff joins its turns, less what was undone, and --stat counts it", async ({ stack }) => {
  repository(stack);
  const first = await turn(stack, "One.", [replace("a.txt", "1", "one"), replace("b.txt", "b", "B")]);
  const undone = await turn(stack, "Two.", [replace("a.txt", "2", "two")], { resume: first.id });
  await stack.outlast.changes.undo(undone.id);
  const binary = tool("run_shell", { command: "head -c 4 /dev/zero > 'é b.bin'" });
  const calls = [replace("a.txt", "7", "seven\neight"), replace("b.txt", "B", "b"), binary];
  await turn(stack, "Three.", calls, { resume: first.id, sandbox: "process" });

  const { patch } = await stack.outlast.changes.diff(first.id, { conversation: true });
  sh(stack, "git add -A");
  expect(String(patch)).toBe(`${sh(stack, "git -c core.quotePath=off diff-index --cached --patch --binary HEAD")}\n`);
  expect((await stack.cli("diff", first.id, "--conversation", "--stat")).stdout.split("\n")).toEqual([
    " a.txt   |   5 +++--",
    " é b.bin | Bin",
    " 2 files changed, 3 insertions(+), 2 deletions(-)",
  ]);
  expect((await stack.json("diff", first.id, "--stat")).files).toEqual(
    ["a.txt", "b.txt"].map((path) => ({ path, status: "modified", insertions: 1, deletions: 1 })),
  );
});
