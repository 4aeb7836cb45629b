import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect } from "vitest";
import { checkpointRepoPath } from "../../dist/lib/system/checkpoints/repo.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { commitAll, contents, git } from "../support/folders.js";
import { call, held, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const sh = (command) => tool("run_shell", { command });
const PLAIN = { sandbox: "process" };

const shadow = (stack) => checkpointRepoPath(locateHome(stack.env), stack.dir);

test("undo restores every byte, mode, link and name, and git's own files are never touched", async ({ stack }) => {
  stack.writeFile(".gitattributes", "* text=auto ident\n*.up filter=upper\n");
  stack.writeFile("crlf.txt", "a\r\n$Id: x $\r\n");
  stack.writeFile("f.up", "lower\n");
  stack.writeFile("private.txt", "mine\n", { mode: 0o600 });
  for (const name of ["run.sh", "was-file", "was-dir/a", "linked/a", '-odd "é"\n*', "vendor/lib/x", "bits"])
    stack.writeFile(name, name);
  // macOS refuses a name that is not UTF-8.
  const accent = Buffer.from("é", process.platform === "darwin" ? "utf8" : "latin1");
  writeFileSync(Buffer.concat([Buffer.from(stack.path("latin-")), accent]), Buffer.from([0, 255]));
  symlinkSync("crlf.txt", stack.path("link"));
  commitAll(stack.path("vendor/lib"));
  commitAll(stack.dir);
  git(stack.dir, "config", "filter.upper.clean", "tr a-z A-Z");
  Object.assign(stack.env, { GIT_DIR: stack.path(".git"), GIT_INDEX_FILE: stack.path(".git/index") });
  const before = contents(stack.dir);

  const { run, results } = await stack.calls(
    [
      sh(
        "rm -- crlf.txt f.up private.txt -odd* latin-*; chmod +x run.sh; chmod 640 bits; ln -sfn nowhere link; echo y > vendor/lib/x",
      ),
      sh("rm -r was-file was-dir linked; mkdir was-file; echo 1 > was-file/b; echo 2 > was-dir; ln -s was-file linked"),
      tool("create_file", { path: "new/deep/file.txt", text: "new\n" }),
    ],
    PLAIN,
  );
  expect(results.filter(({ error }) => error)).toEqual([]);
  expect(run.files_changed).toEqual(expect.arrayContaining(["vendor/lib/x", "bits", "new/deep/file.txt"]));

  await stack.outlast.changes.undo(run.id);
  expect(contents(stack.dir)).toEqual(before);
  expect(existsSync(stack.path("new"))).toBe(false);
  expect((await stack.outlast.changes.undo(run.id)).restored).toEqual([]);
});

test("secrets, ignored and huge files are not copied, and unignoring a file does not make it the run's", async ({
  stack,
}) => {
  stack.writeFile(".env", "KEY=hunter2\n");
  stack.writeFile(".gitignore", "build/\n*.log\n");
  for (const name of ["build/out", "logs/old.log"]) stack.writeFile(name, "hunter2\n");
  stack.writeFile("huge", "hunter2".padEnd(20_000_001));
  const { run } = await stack.calls([sh("echo n > logs/new.txt; echo small > huge")], PLAIN);
  expect(run.files_changed).toEqual(["logs/new.txt"]);
  expect(git(shadow(stack), "cat-file", "--batch-all-objects", "--batch")).not.toContain("hunter2");

  const second = await stack.calls([sh("rm .gitignore")], PLAIN);
  expect((await stack.outlast.changes.undo(second.run.id)).restored).toEqual([".gitignore"]);
  expect(stack.readFile("build/out")).toBe("hunter2\n");
});

test("a run that only reads takes no checkpoint, and forks from the files as they are", async ({ stack }) => {
  stack.writeFile("a", "a");
  stack.writeFile(".env", "KEY=1");
  const { run } = await stack.calls([tool("ls")]);
  expect(existsSync(shadow(stack))).toBe(false);
  const fork = await stack.outlast.changes.fork(run.id, { at: 1 });
  expect(readdirSync(fork.roots[0])).toEqual(["a"]);
  expect((await stack.outlast.runs.wait(fork.id)).answer).toBe("Done.");
});

test("the user's changes between calls stay theirs, and the next turn hears of an undo", async ({ stack }) => {
  stack.writeFile("shared", "one\n");
  const second = held(call("run_shell", { command: "echo three >> shared" }));
  stack.model.script([
    call("run_shell", { command: "echo two >> shared; echo a > made" }),
    second,
    say("Done."),
    say("Noted."),
  ]);
  const { id } = await stack.outlast.runs.start("Go.", { approve: "auto", ...PLAIN });
  await second.reached;
  await expect(stack.outlast.changes.undo(id)).rejects.toThrow("is running");
  stack.writeFile("theirs", "user\n");
  stack.writeFile("shared", "one\ntwo\nuser\n");
  second.release();
  await stack.outlast.runs.wait(id);

  const { stdout } = await stack.cli("diff", id);
  expect(stdout.match(/^\+\w+/gm)).toEqual(["+a", "+two", "+three"]);
  const refused = await stack.cli("undo", id);
  expect(refused).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("to: shared.") });
  expect(stack.readFile("made")).toBe("a\n");
  expect(await stack.json("undo", id, "--partial")).toEqual({
    id,
    restored: ["made"],
    skipped: ["shared"],
    kept: [],
    lost: [],
  });
  expect(readdirSync(stack.dir)).toEqual(["shared", "theirs"]);

  await stack.outlast.runs.wait((await stack.outlast.runs.start("Next.", { resume: id })).id);
  expect(JSON.stringify(stack.model.requests.at(-1))).toMatch(/The user undid this turn.*made/);
});

test("undo refuses later edits, later permissions, and a file whose place the user has filled", async ({ stack }) => {
  for (const name of ["a", "b", "c", "d/e"]) stack.writeFile(name, "old");
  const { run } = await stack.calls([sh("echo new > a; echo new > b; rm -r c d")], PLAIN);
  stack.writeFile("a", "user");
  chmodSync(stack.path("b"), 0o600);
  stack.writeFile("c/mine", "user");
  symlinkSync(stack.outside, stack.path("d"));
  await expect(stack.outlast.changes.undo(run.id)).rejects.toThrow("a, b, c, d/e.");
});

test("a change outlives the worker, and a stopped command's is kept too", async ({ stack }) => {
  const model = stack.script([
    { calls: [sh("echo 1 > one; for i in $(seq 600); do [ -e ../go ] && break; sleep 0.1; done")] },
    { calls: [sh("echo 2 > two; sleep 60")] },
  ]);
  const { id } = await stack.outlast.runs.start("Go.", { model, approve: "auto", ...PLAIN });
  await expect.poll(() => existsSync(stack.path("one"))).toBe(true);
  await stack.kill("worker");
  stack.writeFile("../go", "");
  await expect.poll(() => existsSync(stack.path("two"))).toBe(true);
  expect((await stack.outlast.runs.stop(id)).files_changed).toEqual(["one", "two"]);
});

test("sub-agents' writes and other roots belong to the run", async ({ stack }) => {
  const other = join(stack.outside, "other");
  mkdirSync(other);
  stack.env.OUTLAST_MODEL_SUBAGENT = stack.script([
    { calls: [sh("echo 1 > a; echo 2 > ../other/b")] },
    { text: "Wrote." },
  ]);
  const { run, results } = await stack.calls([tool("delegate_search", { questions: ["Write."] })], {
    ...PLAIN,
    roots: [".", other],
    subagentWrites: true,
  });
  expect(run.files_changed, results[0].text).toEqual(["a", join(other, "b")]);

  const fork = await stack.outlast.changes.fork(run.id, { at: 1 });
  expect(Object.keys(contents(fork.workspace.path))).toEqual(["other/b", "project/a"]);
  await stack.outlast.changes.undo(run.id);
  expect([...readdirSync(stack.dir), ...readdirSync(other)]).toEqual([]);
});

test("a fork has the files and conversation of its step, with another prompt and model", async ({ stack }) => {
  stack.writeFile("n", "0\n");
  const { run } = await stack.calls([sh("echo 1 > n; echo FIRST"), sh("echo 2 > n; touch late; echo SECOND")], PLAIN);
  stack.model.script([say("unused"), call("run_shell", { command: "echo forked >> n" }), say("Forked.")]);
  const fork = await stack.json("fork", run.id, "Another way.", "--at", "1", "--to", "../copy", "--model", "sonnet");
  expect(fork).toMatchObject({ answer: "Forked.", follows: run.id, conversation: fork.id, files_changed: ["n"] });
  expect(readdirSync(stack.path("../copy"))).toEqual(["n"]);
  expect([stack.readFile("../copy/n"), stack.readFile("n")]).toEqual(["1\nforked\n", "2\n"]);
  const sent = JSON.stringify(stack.model.requests.at(-1));
  for (const text of ["FIRST", "Another way.", `is now ${stack.path("../copy")}`]) expect(sent).toContain(text);
  expect(sent).not.toContain("SECOND");

  const { changes } = stack.outlast;
  const start = await changes.fork(run.id, { at: 0, model: stack.script([{ text: "No." }]) });
  expect(readFileSync(join(start.roots[0], "n"), "utf8")).toBe("0\n");
  await expect(changes.fork(run.id, { at: 4 })).rejects.toThrow("from 0 to 3");
  await expect(changes.fork(run.id, { at: 1, to: "." })).rejects.toThrow("not an empty folder");
});

test("a worktree run leaves the checkout alone, and resumes in place", async ({ stack }) => {
  const { runs } = stack.outlast;
  const model = stack.script([
    { calls: [sh("echo 1 >> n")] },
    { text: "One." },
    { calls: [sh("echo 2 >> n")] },
    { text: "Two." },
  ]);
  await expect(runs.start("Go.", { model, worktree: true })).rejects.toThrow("needs a git repository");
  stack.writeFile("n", "0\r\n");
  commitAll(stack.dir);
  const first = await stack.json("run", "Go.", "--worktree", "--approve", "auto", "--model", model);
  const { path, branch } = first.workspace;
  const second = await runs.wait((await runs.start("More.", { resume: first.id, approve: "auto" })).id);
  expect(second.roots).toEqual([path]);
  expect([readFileSync(join(path, "n"), "utf8"), stack.readFile("n")]).toEqual(["0\r\n1\n2\n", "0\r\n"]);
  expect(git(path, "branch", "--show-current")).toBe(branch);
  execaSync("git", ["apply"], {
    cwd: stack.dir,
    input: (await stack.cli("diff", first.id, { stripFinalNewline: false })).stdout,
  });
  expect(stack.readFile("n")).toBe("0\r\n1\n");
});
