import { execFileSync } from "node:child_process";
import { expect } from "./overlap.js";
import { tool } from "./stack.js";

const sh = (command) => tool("run_shell", { command });

/** Has a `--worktree` run change every kind of ref, and checks that only its own branches moved. */
export async function checkWorktreeRefs(stack, options) {
  const git = (...args) =>
    execFileSync("git", args, { cwd: stack.dir, env: stack.env, encoding: "utf8", stdio: "pipe" }).trim();
  stack.writeFile("../../user/.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
  stack.writeFile("a", "first\n");
  for (const line of ["init -b main", "add a", "commit -m First", "tag v1", "branch packed", "pack-refs --all"])
    git(...line.split(" "));
  for (const line of ["branch loose", "branch outlast/other", "update-ref refs/remotes/origin/main HEAD"])
    git(...line.split(" "));
  stack.writeFile("a", "stashed by the user\n");
  git("stash");
  const theirs = () => [
    git("for-each-ref")
      .split("\n")
      .filter((line) => !/heads\/(outlast\/refs-|side$)/.test(line)),
    git("stash", "show", "--patch"),
    git("symbolic-ref", "HEAD"),
    git("ls-files", "--stage"),
  ];
  const before = theirs();

  const id = `refs-${options.sandbox}`;
  const common = stack.path(".git");
  const { run, results } = await stack.calls(
    [
      sh("echo second > a"),
      tool("git_commit", { message: "Second", paths: ["a"] }),
      sh("git update-ref refs/heads/main HEAD"),
      sh(`git branch -f loose; git branch -f outlast/other; git branch -D packed; git tag -f v1; git tag v2
        git update-ref refs/remotes/origin/main HEAD; git stash clear; git pack-refs --all; git gc --prune=now; git prune
        echo 'ref: refs/heads/loose' > ${common}/HEAD; echo > ${common}/index; echo third > a`),
      tool("git_stash"),
      tool("git_checkout", { branch: "side", create: true }),
      tool("git_stash", { action: "pop" }),
      sh("git commit -qam Third && git log -1 --format=%s main && git log -1 --format=%s packed && git tag"),
      tool("git_log"),
      sh(`mv ${common}/objects/?? $TMPDIR`),
    ],
    { ...options, id, worktree: true },
  );
  expect(run.status).toBe("completed");
  expect(results.filter(({ error }) => error)).toEqual([]);
  expect(results[2].text).toMatch(/undid the change to refs\/heads\/main .*Commit on outlast\/refs-/);
  expect(results[3].text).toContain("Only this worktree's commands see refs/tags/v2.");
  expect(results[7].text).toBe("First\nFirst\nv1\nv2");
  expect(results[8].text).toContain("Third");
  expect(results[9].text).toMatch(/put back \d+ files of git's objects/);
  expect(theirs()).toEqual(before);
  expect(git("log", "--format=%s", `outlast/${id}`)).toBe("Second\nFirst");
  expect(git("log", "--format=%s", "side")).toBe("Third\nSecond\nFirst");
}
