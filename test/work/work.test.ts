import { expect } from "vitest";
import { test } from "../support/pooled-stack.js";
import { agents, expectGreenCommits, expectNoWorktree, GATE, promptsOf, repository } from "../support/work.js";

test("tasks land in order on a branch, one commit each, and the checkout is untouched", async ({ stack }) => {
  const git = repository(stack);
  stack.writeFile("list.txt", "apples\nmy own edit\n");
  stack.writeFile("staged.txt", "mine\n");
  git("add", "staged.txt");
  stack.writeFile(
    "../tasks.yaml",
    "tasks:\n  - id: docs\n    task: Document pears.\n    after: [pears]\n    gate: test -s docs.txt\n  - id: pears\n    task: Add pears.\n",
  );
  const before = [git("status", "--porcelain"), git("ls-files", "--stage"), git("rev-parse", "main")];
  agents(stack, {
    "Add pears.": ["echo pears > pears.txt; git add -A; git commit -qm wip"],
    "Document pears.": ["cp pears.txt docs.txt"],
  });

  const { stdout, exitCode } = await stack.cli("work", "../tasks.yaml", "--gate", GATE, "--model", "local/m", "--json");

  const run = JSON.parse(stdout);
  const branch = `outlast/${run.id}`;
  expect([exitCode, run.status, run.branch, run.base_passed]).toEqual([0, "completed", branch, true]);
  expect(run.tasks).toMatchObject([
    { id: "docs", state: "landed", run: `${run.id}/docs`, commit: git("rev-parse", branch), cause: null },
    {
      id: "pears",
      state: "landed",
      commit: git("rev-parse", `${branch}^`),
      attempts: 1,
      diffstat: { files: 1, insertions: 1, deletions: 0 },
    },
  ]);
  expect(git("log", "--format=%an: %B", "-1", branch)).toBe(
    `Test: Document pears\n\nDid: Document pears.\n\nOutlast-Task: ${run.id}/docs`,
  );
  expect(git("rev-parse", `${branch}~2`)).toBe(before[2]);
  expect(git("show", `${branch}:docs.txt`, `${branch}:list.txt`)).toBe("pears\napples");
  expect(promptsOf(stack, "Document pears.")).toEqual([
    expect.stringMatching(/^Document pears\.\n.*Did: Add pears\./s),
  ]);
  expect([git("status", "--porcelain"), git("ls-files", "--stage"), git("rev-parse", "main")]).toEqual(before);
  expect(git("for-each-ref", "--format=%(refname)").split("\n")).toEqual(["refs/heads/main", `refs/heads/${branch}`]);
  expectGreenCommits(stack, git, branch);
  expectNoWorktree(stack, git, run.id);
});
