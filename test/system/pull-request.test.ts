import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { onPath } from "../../dist/lib/system/programs.js";
import { checkPullRequest, openPullRequest } from "../../dist/lib/system/pull-request.js";
import { commitAll, git } from "../support/folders.js";
import { standInGitHub } from "../support/github.js";

function project() {
  const folder = mkdtempSync(join(tmpdir(), "pull-request-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const repository = join(folder, "project");
  mkdirSync(repository);
  writeFileSync(join(repository, "a.txt"), "a\n");
  commitAll(repository);
  git(repository, "branch", "outlast/r");
  const github = standInGitHub(repository, folder);
  const env = { PATH: github.PATH, HOME: folder };
  const request = { repository, branch: "outlast/r", base: "main", title: "--web $(x)", body: "`a`\nb", env };
  return { folder, repository, github, env, request };
}

test("only the branch is pushed, and a second call finds the same pull request", async () => {
  const { repository, github, env, request } = project();
  git(repository, "tag", "-a", "v1", "-m", "v1");
  git(repository, "config", "push.followTags", "true");
  await checkPullRequest(repository, env);

  const url = await openPullRequest(request);

  expect(await openPullRequest(request)).toBe(url);
  expect(github.requests()).toEqual([{ url, head: "outlast/r", base: "main", title: "--web $(x)", body: "`a`\nb" }]);
  expect(git(github.remote, "for-each-ref", "--format=%(refname)")).toBe("refs/heads/outlast/r");
});

test("a remote branch with other commits is never overwritten", async () => {
  const { repository, github, request } = project();
  git(repository, "commit", "-q", "--allow-empty", "-m", "Theirs");
  git(repository, "push", "-q", "origin", "HEAD:refs/heads/outlast/r");

  await expect(openPullRequest(request)).rejects.toThrow(/could not be pushed to origin.*rejected/);

  expect(git(github.remote, "log", "-1", "--format=%s", "outlast/r")).toBe("Theirs");
  expect(github.requests()).toEqual([]);
});

test("a branch that is pushed to a fork is named with its owner", async () => {
  const { repository, github, request } = project();
  git(repository, "remote", "set-url", "origin", "git@github.example:me/r.git");
  git(repository, "remote", "set-url", "--push", "origin", github.remote);
  git(repository, "remote", "add", "upstream", "https://github.example/them/r");

  await openPullRequest({ ...request, base: undefined });

  expect(github.requests().map(({ head, base }) => [head, base])).toEqual([["me:outlast/r", undefined]]);
});

test("a missing gh, login or remote is named", async () => {
  const { folder, repository, github, env } = project();
  symlinkSync(onPath("git", process.env), join(folder, "git"));
  await expect(checkPullRequest(repository, { ...env, PATH: folder })).rejects.toThrow("gh, which is not installed");
  github.logOut();
  await expect(checkPullRequest(repository, env)).rejects.toThrow("gh auth login");
  git(repository, "remote", "remove", "origin");
  await expect(checkPullRequest(repository, env)).rejects.toThrow("needs a remote");
});
