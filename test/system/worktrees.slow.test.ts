import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect } from "vitest";
import { sh } from "../support/folders.js";
import { NO_SANDBOX, test, tool } from "../support/stack.js";

function repository(stack, more = "") {
  sh(
    stack,
    `git init -q -b main; git config user.name T; git config user.email t@example.com
    mkdir src; echo one > src/a.txt; echo '*.log' > .gitignore
    ${more}
    git add -A; git commit -qm First`,
  );
}

async function worktreeRun(stack, id) {
  await stack.outlast.runs.start("Go.", { id, worktree: true, model: stack.script([{ text: "Done." }]) });
  return (await stack.outlast.runs.wait(id)).workspace.path;
}

const DETACHED = "git switch -q --detach; git commit -q --allow-empty -m Lone";

test("gc keeps and names each worktree that holds something found nowhere else, and frees the rest", async ({
  stack,
}) => {
  repository(
    stack,
    `git config status.showUntrackedFiles no
    git config filter.strip.clean 'sed /output/d'; echo cell > n.ipynb
    git config filter.upper.clean 'tr A-Z a-z'; git config filter.upper.smudge 'tr a-z A-Z'; echo BIG > big.bin
    printf '*.ipynb filter=strip\\n*.bin filter=upper\\n*.bat text eol=crlf\\n' > .gitattributes; echo rem > x.bat
    ln -s src/a.txt link; echo é > 'é b.txt'
    mkdir lib; git update-index --add --cacheinfo 160000,${"1".repeat(40)},lib`,
  );
  const kept = {
    ignored: ["echo result > src/run.log", "src/run.log is in no commit"],
    untracked: ["echo new > new.txt", "new.txt is in no commit"],
    detached: [DETACHED, "is on no branch"],
    left: [`${DETACHED} -m Left; git switch -q -`, "is on no branch"],
    assumed: ["git update-index --assume-unchanged src/a.txt; echo two > src/a.txt", "src/a.txt has uncommitted"],
    skipped: ["git update-index --skip-worktree src/a.txt; echo two > src/a.txt", "src/a.txt has uncommitted"],
    staged: ["echo two > src/a.txt; git add -u; echo one > src/a.txt", "src/a.txt has uncommitted"],
    filtered: ["echo output >> n.ipynb", "n.ipynb has uncommitted"],
    nested: ["git init -q src", "src/.git/"],
    submodule: ["echo x > lib/x", "lib/x is in no commit"],
    rebasing: ["GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi HEAD", "a rebase is in progress"],
    broken: ["echo 'gitdir: gone' > .git", "could not be checked"],
    busy: ["true", "run guest is at work in it"],
  };
  const freed = {
    clean: "mkdir empty",
    sparse: "git sparse-checkout set docs",
    stashed: "echo two > src/a.txt; git stash -q",
    unmerged: "echo three > src/a.txt; git commit -qam Work; git commit -q --amend -m Better",
  };
  const ids = [...Object.keys(kept), ...Object.keys(freed)];
  const paths = {};
  for (const id of ids) paths[id] = await worktreeRun(stack, id);
  for (const id of ids) sh(stack, kept[id]?.[0] ?? freed[id], paths[id]);
  const model = stack.script([{ calls: [tool("create_file", { path: "b", text: "b" })] }]);
  await stack.outlast.runs.start("Go.", { id: "guest", model, roots: [join(paths.busy, "src")] });
  await stack.reaches("guest", "waiting");

  expect((await stack.cli("rm", "ignored")).stdout).toMatch(/^Kept .*worktrees\/ignored, .*run\.log is in no commit/m);
  const { ignored: _, ...others } = kept;
  const kept_reasons = Object.fromEntries(
    Object.entries(others).map(([id, [, reason]]) => [paths[id], expect.stringContaining(reason)]),
  );
  expect((await stack.json("gc", "--older-than", "0s", "--dry-run")).kept_reasons).toEqual(kept_reasons);
  expect(existsSync(paths.clean)).toBe(true);
  const removal = await stack.json("gc", "--older-than", "0s");
  expect(removal).toMatchObject({ kept_reasons, kept_branches: ["outlast/unmerged"] });
  expect(removal.kept.toSorted()).toEqual(Object.keys(kept_reasons).toSorted());
  expect(ids.filter((id) => existsSync(paths[id]))).toEqual(Object.keys(kept));
  expect(sh(stack, "git show stash:src/a.txt outlast/unmerged:src/a.txt")).toBe("two\nthree");
  expect(sh(stack, "git branch --list outlast/clean outlast/stashed")).toBe("");
});

test("with no git-lfs a worktree has pointers, and git works in it", async ({ stack }) => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 9\n`;
  stack.writeFile("model.bin", pointer);
  repository(stack, "echo '*.bin filter=lfs -text' > .gitattributes");
  appendFileSync(stack.path(".git/config"), '[filter "lfs"]\nprocess = git-lfs filter-process\nrequired = true\n');
  // Stands in front of a git-lfs that this machine may have.
  const bin = join(stack.outside, "bin");
  mkdirSync(bin);
  symlinkSync(execaSync("which", ["false"]).stdout, join(bin, "git-lfs"));
  stack.env.PATH = `${bin}:${stack.env.PATH}`;

  const command = "echo two > src/a.txt && git status --short && git commit -qam Second";
  const model = stack.script([{ calls: [tool("run_shell", { command })] }, { text: "Done." }]);
  const flags = ["--approve", "auto", "--sandbox", "process", "--model", model];
  const { stderr } = await stack.cli("run", "Go.", "--worktree", "--id", "lfs", ...flags);
  expect(stderr).toContain("git-lfs is not installed");
  const { workspace, status } = await stack.outlast.runs.get("lfs");
  expect([status, readFileSync(join(workspace.path, "model.bin"), "utf8")]).toEqual(["completed", pointer]);
  expect(await stack.events("lfs", "result")).toMatchObject([{ error: false }]);
  expect(await stack.json("rm", "lfs")).toMatchObject({ kept: [], kept_branches: ["outlast/lfs"] });
});

test("a worktree that cannot be made or used leaves nothing, and spares a branch of its name", async ({ stack }) => {
  repository(stack, "echo '*.txt filter=crypt' > .gitattributes");
  const start = (id, options = {}) =>
    stack.outlast.runs.start("Go.", { id, worktree: true, model: stack.script([{ text: "Done." }]), ...options });
  sh(stack, "git branch outlast/taken");
  await expect(start("taken")).rejects.toThrow("already exists");

  // This root can be made in the checkout, but not in the worktree, where a file has its name.
  sh(stack, "rm .gitignore; mkdir .gitignore");
  await expect(start("clash", { roots: [".gitignore"] })).rejects.toThrow(".gitignore");

  appendFileSync(stack.path(".git/config"), '[filter "crypt"]\nsmudge = false\nrequired = true\n');
  await expect(start("crypt")).rejects.toThrow(/could not be made.*crypt/s);
  expect(sh(stack, "git branch --format='%(refname:short)'; git worktree list | wc -l")).toMatch(
    /^main\noutlast\/taken\n *1$/,
  );
  expect(readdirSync(join(stack.home, "data/worktrees")).filter((name) => /taken|clash|crypt/.test(name))).toEqual([]);
});

test.skipIf(NO_SANDBOX)("rm keeps a worktree whose confined command left work in a stash", async ({ stack }) => {
  repository(stack);
  const stash = tool("run_shell", { command: "echo two > src/a.txt && git stash -q" });
  const { run, results } = await stack.calls([stash], { worktree: true });
  expect(results).toMatchObject([{ error: false }]);
  expect((await stack.cli("rm", run.id)).stdout).toContain("its commands made refs/stash");
  expect(existsSync(run.workspace.path)).toBe(true);
});
