import { existsSync } from "node:fs";
import { expect } from "vitest";
import { standInGitHub } from "../support/github.js";
import { test } from "../support/pooled-stack.js";
import { agents, repository, work } from "../support/work.js";

const TASKS = [
  { id: "docs", task: "Document pears.", after: "pears" },
  { id: "pears", task: "Add pears." },
  { id: "broken", task: "Drop apples." },
];

function script(stack) {
  agents(stack, {
    "Add pears.": ["echo pears >> list.txt"],
    "Document pears.": ["echo Pears. > docs.txt"],
    "Drop apples.": ["echo plums > plums.txt; echo 'exit 1' > tests/red.sh"],
  });
}

test("what has landed is shown and merged, also once its branch is deleted", async ({ stack }) => {
  const git = repository(stack);
  const github = standInGitHub(stack.dir, stack.outside);
  script(stack);
  const { id, branch, base } = await work(stack, TASKS, { maxIter: 1 });
  const { changes } = stack.outlast;
  const pathsOf = async (run) => (await changes.diff(run)).files.map(({ path, status }) => `${status} ${path}`);

  expect((await stack.cli("diff", id)).stdout).toBe(git("diff", "--binary", base, branch));
  expect((await stack.cli("diff", id, "--stat")).stdout).toContain("2 files changed, 2 insertions(+)");
  expect(await pathsOf(`${id}/docs`)).toEqual(["added docs.txt"]);
  expect(await pathsOf(`${id}/broken`)).toEqual(["added plums.txt", "added tests/red.sh"]);
  for (const run of [id, `${id}/docs`, `${id}/docs/1`]) {
    await expect(changes.undo(run)).rejects.toThrow("git revert");
    await expect(changes.redo(run)).rejects.toThrow("nothing to redo");
    await expect(changes.fork(run, {})).rejects.toThrow("--base COMMIT");
  }
  await expect(changes.merge(`${id}/docs`)).rejects.toThrow(`outlast merge ${id}\``);

  await stack.cli("merge", id, "--pr", { env: { PATH: github.PATH } });
  expect(github.requests()).toMatchObject([{ head: branch, body: expect.stringContaining("- [ ] Drop apples.") }]);

  expect((await stack.outlast.runs.get(id)).answer).toContain("Bring it in");
  const { stdout, stderr, exitCode } = await stack.cli("merge", id);
  expect([exitCode, stderr]).toEqual([0, "The branch lacks 1 task: broken (failed)."]);
  expect(stdout).toContain("fast-forward");
  expect([stack.readFile("docs.txt"), existsSync(stack.path("plums.txt"))]).toEqual(["Pears.\n", false]);

  git("branch", "-d", branch);
  expect((await stack.outlast.runs.get(id)).answer).toMatch(/\. It is merged into main\.$/);
  expect((await stack.cli("show", id)).stdout).toMatch(/They are merged into main\.$/);
  expect(await pathsOf(id)).toEqual(["added docs.txt", "modified list.txt"]);
  expect(await changes.merge(id)).toMatchObject({ outcome: "up_to_date" });
});

test("a run that landed nothing does not bring in its base", async ({ stack }) => {
  const git = repository(stack);
  git("branch", "ahead", git("commit-tree", "-p", "main", "-m", "Ahead", "main^{tree}"));
  script(stack);
  const { id } = await work(stack, TASKS.slice(2), { maxIter: 1, base: "ahead" });

  await expect(stack.outlast.changes.merge(id)).rejects.toThrow("No task of run");
  expect((await stack.outlast.changes.diff(id)).files).toEqual([]);
});
