import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fetchBranch } from "../../dist/lib/kinds/scan/queries/commits.js";
import { gitWith } from "../../dist/lib/system/git.js";
import { commitAll, git } from "../support/folders.js";
import { scratch } from "../support/stack.js";

test("a fetch reaches the remote by the configuration that GIT_CONFIG_GLOBAL names", async () => {
  const folder = scratch("fetch");
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const [upstream, repository, config] = ["upstream", "clone", "gitconfig"].map((name) => join(folder, name));
  mkdirSync(upstream);
  writeFileSync(join(upstream, "a"), "a\n");
  commitAll(upstream);
  git(folder, "init", "-q", repository);
  git(repository, "remote", "add", "origin", join(folder, "moved"));
  writeFileSync(config, `[url "${upstream}"]\ninsteadOf = ${join(folder, "moved")}\n`);

  const shell = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_GLOBAL: config };
  const setup = { repository, folder: "", remote: "origin", branch: git(upstream, "branch", "--show-current") };
  const ref = await fetchBranch(gitWith(shell), setup, shell, new AbortController().signal);
  expect(git(repository, "rev-parse", ref)).toBe(git(upstream, "rev-parse", "HEAD"));
});
