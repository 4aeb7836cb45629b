import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { GitGuard } from "../../dist/activities/sandbox/git-guard.js";

/** A repository with packed and loose objects and refs, a stash and a staged file. */
function repository() {
  const top = realpathSync(mkdtempSync(join(tmpdir(), "outlast-history-")));
  onTestFinished(() => rmSync(top, { recursive: true }));
  const cwd = join(top, "project");
  mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: top };
  const sh = (script) => execFileSync("bash", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" });
  writeFileSync(join(top, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
  sh(`git init -b main; echo 1 > a; git add a; git commit -m One; git branch old; git gc
    echo 2 > a; git commit -am Two; git branch topic/one; echo 3 > a; git stash; echo 4 > a; git add a
    echo notes > .git/info/exclude; touch notes`);
  const guard = new GitGuard();
  const begin = (onRepair = () => {}) =>
    guard.begin(
      { writable: [cwd], repositories: { dirs: [join(cwd, ".git")], copies: join(top, "copies") } },
      onRepair,
    );
  const command = (script) => {
    const running = begin();
    sh(script);
    return running.end(() => "").join("\n");
  };
  const history = () =>
    sh("git fsck --no-dangling; git for-each-ref; git log -g -p --all; git diff --cached; git status --short");
  return { top, cwd, sh, begin, command, history };
}

/** The sandbox keeps these from any command. */
const WIPE = "find .git -mindepth 1 -maxdepth 1 ! -name config ! -name hooks -exec rm -rf {} +";

test.for([
  ["deleting the directory", WIPE, /broke .*\.git, so the sandbox put its history/],
  ["starting again", `${WIPE}; git init -b main; git add a; git commit -m Anew; git branch old`, /broke/],
  ["emptying each file", "chmod -R u+w .git; find .git -type f ! -name config -exec cp /dev/null {} ';'", /broke/],
  ["deleting the packed refs", "rm .git/packed-refs", /broke/],
  ["deleting the objects", "rm -rf .git/objects", /put back \d+ files of git's objects/],
  ["rewriting them", "chmod -R u+w .git; for f in .git/objects/??/*; do echo x > $f; done", /put back/],
  ["links in their place", "mkdir ../away; rm -rf .git/objects .git/refs; ln -s ../../away .git/objects", /broke/],
])("history survives %s", ([, script, note]) => {
  const { top, command, history } = repository();
  const before = history();
  expect(command(script)).toMatch(note);
  expect(history()).toBe(before);
  expect(readdirSync(top, { recursive: true }).filter((name) => name.startsWith("away/"))).toEqual([]);
  expect(command("true")).toBe("");
});

test("what git does to refs stays done, and what the user prunes between commands stays gone", () => {
  const { sh, begin, command } = repository();
  const server = begin();
  expect(command("git commit -m Four; git branch -D old topic/one; git branch topic; git branch old/one")).toBe("");
  expect(command("git pack-refs --all")).toBe("");
  expect(server.end(() => "")).toEqual([]);
  expect(sh("git branch --format='%(refname:short) %(subject)'")).toBe("main Four\nold/one Four\ntopic Four\n");

  const stash = sh("git rev-parse stash").trim();
  const prune = "git stash clear; git reflog expire --expire=now --all; git gc --prune=now";
  expect(command(prune)).toContain("put back");
  expect(sh(`git show ${stash}:a`)).toBe("3\n");
  sh(prune);
  expect(command(WIPE)).toContain("broke");
  expect(sh("git fsck --no-dangling 2>&1")).toBe("");
  expect(() => sh(`git show ${stash}:a`)).toThrow();
});

test("beside a long command, a repair brings back no ref that git has packed or deleted", () => {
  const { sh, begin, command, history } = repository();
  sh("git update-index --split-index");
  const server = begin();
  command("git commit -m Four; git branch -D topic/one; git pack-refs --all");
  const before = history();
  expect(command(WIPE)).toContain("broke");
  expect(history()).toBe(before);
  server.end(() => "");
});

test("a large object that arrives while a command runs is copied, since that command can delete it", () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => vi.useRealTimers());
  const { cwd, sh, begin } = repository();
  const running = begin();
  writeFileSync(join(cwd, "large"), randomBytes(1_100_000));
  sh("git add large; git commit -m Large");
  vi.runOnlyPendingTimers();
  sh(WIPE);
  running.end(() => "");
  expect(sh("git fsck --no-dangling; git cat-file -s HEAD:large")).toBe("1100000\n");
});

test("a repository that the user replaces while a command runs is left alone, and guarded in turn", () => {
  const { sh, begin, command } = repository();
  const server = begin();
  sh("rm -rf .git; git init -b other; git add a; git commit -m Mine");
  expect(command(WIPE)).toContain("broke");
  expect(server.end(() => "")).toEqual([]);
  expect(sh("git log --all --format=%s; git count-objects | cut -d' ' -f1")).toBe("Mine\n3\n");
});

test("refs that the user migrates while a command runs are left alone", () => {
  const { sh, begin } = repository();
  const server = begin();
  // What `git refs migrate` does, which needs git 2.46.
  sh(`cd .git; rm -r refs packed-refs; mkdir refs reftable; echo table > reftable/tables.list
    git config --file config extensions.refStorage reftable`);
  expect(server.end(() => "")).toEqual([]);
  expect(sh("cat .git/reftable/tables.list")).toBe("table\n");
});

test("what is too large to copy is read-only", () => {
  const { cwd, sh, begin } = repository();
  writeFileSync(join(cwd, "large"), randomBytes(1_100_000));
  const id = sh("git hash-object -w large").trim();
  const lfs = join(cwd, ".git/lfs/objects");
  mkdirSync(lfs, { recursive: true });
  for (const path of Array.from({ length: 30 }, (_, index) => join(lfs, String(index).padStart(64, "0")))) {
    writeFileSync(path, "");
    truncateSync(path, 100_000_000);
  }
  const running = begin();
  expect(running.readOnly).toContain(lfs);
  expect(running.readOnly).toContain(join(cwd, ".git/objects", id.slice(0, 2), id.slice(2)));
  expect(running.end(() => "open: read-only file system")).toEqual([expect.stringContaining("too large")]);
});

test("a command that goes on running does not leave the directory broken", () => {
  const { sh, begin, history } = repository();
  const [before, notes] = [history(), []];
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const server = begin((note) => notes.push(note));
  sh(`${WIPE}; git init -b anew`);
  vi.advanceTimersByTime(10_000);
  expect(notes).toEqual([expect.stringContaining("broke")]);
  expect(history()).toBe(before);
  sh("git commit -m Mine");
  expect(server.end(() => "")).toEqual([]);
  expect(sh("git log --format=%s")).toBe("Mine\nTwo\nOne\n");
});
