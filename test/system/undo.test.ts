import { randomBytes } from "node:crypto";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
} from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { bytesIn } from "../../dist/lib/store/space.js";
import { differenceOf } from "../../dist/lib/system/checkpoints/notes.js";
import { checkpointRepoPath } from "../../dist/lib/system/checkpoints/repo.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { commandsFolder } from "../../dist/lib/system/leftovers.js";
import { commitAll, contents, git } from "../support/folders.js";
import { call, held, say } from "../support/model-server.js";
import { NO_SANDBOX, test, tool } from "../support/pooled-stack.js";

const sh = (command) => tool("run_shell", { command });
const PLAIN = { sandbox: "process" };
const AWAIT_GO = "for i in $(seq 600); do [ -e ../go ] && break; sleep 0.1; done";
const bitsOf = (path) => statSync(path).mode & 0o777;

test("the only copy of a moved ignored folder or a packed large file stays, and is named", async ({ stack }) => {
  const big = "1,2,3\n".repeat(4_000_000);
  stack.writeFile(".gitignore", "scratch/\n");
  for (const name of ["scratch/idea.md", "code", "old-name"]) stack.writeFile(name, `${name}\n`);
  stack.writeFile("big.csv", big);
  const { run } = await stack.calls(
    [
      sh("mv scratch drafts; gzip big.csv; echo new > code; mv old-name new-name"),
      sh("mv drafts docs"),
      tool("create_file", { path: "notes.md", text: "The agent's.\n" }),
    ],
    PLAIN,
  );
  const expected = {
    id: run.id,
    restored: ["code", "new-name", "notes.md", "old-name"],
    skipped: [],
    kept: ["big.csv.gz", "docs/idea.md"],
    lost: ["big.csv", "scratch/"],
  };
  const asLeft = contents(stack.dir);
  expect(await stack.json("undo", run.id, "--dry-run")).toEqual(expected);
  expect(contents(stack.dir)).toEqual(asLeft);

  const { exitCode, stderr } = await stack.cli("undo", run.id);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/Kept.*big\.csv\.gz, docs\/idea\.md\nNot restored.*big\.csv, scratch\//);
  expect(readdirSync(stack.dir)).toEqual([".gitignore", "big.csv.gz", "code", "docs", "old-name"]);
  expect(stack.readFile("docs/idea.md")).toBe("scratch/idea.md\n");
  expect(gunzipSync(readFileSync(stack.path("big.csv.gz"))).length).toBe(big.length);
});

test("an edited ignored file is restored, what has no copy is named, and folders keep their permissions", async ({
  stack,
}) => {
  stack.writeFile(".gitignore", "local/\ndata/\nwork/\nout/\n*.log\n");
  for (const name of ["local/config", "data/a", "work/a", "work/b", "vendor/x", "private/key", "grows", ".env"])
    stack.writeFile(name, `${name}\n`);
  commitAll(stack.path("vendor"));
  mkdirSync(stack.path("empty"), 0o700);
  chmodSync(stack.path("private"), 0o700);
  const { run, results } = await stack.calls(
    [
      tool("replace_text", { path: "local/config", edits: [{ oldText: "config", newText: "changed" }] }),
      tool("create_file", { path: "local/new/made.log", text: "made\n" }),
      tool("create_file", { path: "empty/file", text: "made\n" }),
      sh("echo more >> local/config; mkdir out bare; echo 1 > out/own"),
      sh("rm -rf out data work/a vendor/.git private; echo KEY=2 > .env; truncate -s 21M grows"),
    ],
    PLAIN,
  );
  expect(results.filter(({ error }) => error)).toEqual([]);

  const { exitCode, stdout } = await stack.cli("undo", run.id, "--json");
  expect(JSON.parse(stdout)).toMatchObject({
    restored: ["bare/", "empty/file", "local/config", "local/new/made.log", "private/key"],
    kept: [],
    lost: [".env", "data/", "grows", "vendor/.git/", "work/a"],
  });
  expect(exitCode).toBe(1);
  expect(stack.readFile("local/config")).toBe("local/config\n");
  expect(readdirSync(stack.path("local"))).toEqual(["config"]);
  expect([bitsOf(stack.path("private")), bitsOf(stack.path("empty"))]).toEqual([0o700, 0o700]);
});

test("caches and rebuilt output are no loss, so an edit and a test run are undone in silence", async ({ stack }) => {
  stack.writeFile(".gitignore", "*.pyc\n.coverage\ndist/\ncoverage/\n");
  stack.writeFile(".pytest_cache/.gitignore", "*\n");
  const stale = ["pkg/__pycache__/a.pyc", ".pytest_cache/v/nodeids", ".coverage", "dist/code"];
  for (const name of [...stale, "code", "dist/notes"]) stack.writeFile(name, "old\n");
  const build = `mkdir coverage; echo new | tee ${stale.join(" ")} pkg/__pycache__/b.pyc coverage/lcov.info`;
  const { run } = await stack.calls([sh(`echo new | tee code added; ${build}`)], PLAIN);

  expect(await stack.cli("undo", run.id)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/^Undid added\nUndid code\n?$/),
    stderr: expect.not.stringMatching(/Kept|Not restored/),
  });

  const moved = await stack.calls([sh("mv dist/notes notes")], PLAIN);
  expect(await stack.outlast.changes.undo(moved.run.id)).toMatchObject({ kept: ["notes"], lost: ["dist/notes"] });
});

test("redo restores what the user saved during a command, and spares what they wrote after the undo", async ({
  stack,
}) => {
  for (const name of ["mine", "theirs", "gone/a"]) stack.writeFile(name, "old\n");
  const model = stack.script([
    { calls: [sh(`echo new > theirs; rm -r gone; touch made; ${AWAIT_GO}`)] },
    { text: "." },
  ]);
  const { id } = await stack.outlast.runs.start("Go.", { model, approve: "auto", ...PLAIN });
  await expect.poll(() => existsSync(stack.path("made"))).toBe(true);
  stack.writeFile("mine", "saved meanwhile\n");
  stack.writeFile("../go", "");
  await stack.outlast.runs.wait(id);
  const { changes, records } = stack.outlast;
  const asLeft = contents(stack.dir);

  expect((await changes.redo(id)).restored).toEqual([]);
  await changes.undo(id);
  expect((await changes.redo(id, { dryRun: true })).restored).toEqual(["gone/a", "made", "mine", "theirs"]);
  expect(stack.readFile("mine")).toBe("old\n");
  expect(await stack.json("redo", id)).toEqual({ id, restored: ["gone/a", "made", "mine", "theirs"], skipped: [] });
  expect(contents(stack.dir)).toEqual(asLeft);
  expect(existsSync(stack.path("gone"))).toBe(false);
  expect((await stack.events(id, "message")).at(-1).text).toMatch(/took back the undo.*mine/);

  await changes.undo(id);
  stack.writeFile("mine", "written after\n");
  stack.writeFile("gone/b", "written after\n");
  expect(await stack.cli("redo", id)).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("to: mine.") });
  expect(await changes.redo(id, { partial: true })).toMatchObject({ skipped: ["mine"] });
  expect(["mine", "gone/b", "theirs"].map((name) => stack.readFile(name))).toEqual([
    "written after\n",
    "written after\n",
    "new\n",
  ]);

  const { kept } = await records.remove(id);
  expect(contents(kept[0])).toEqual({ "project/mine": expect.stringContaining("saved meanwhile\n") });
  rmSync(kept[0], { recursive: true });
});

test("what a background command writes between calls, or as the turn ends, is the run's", async ({ stack }) => {
  const command = `${AWAIT_GO}; echo 1 > between; echo 1 > passing; trap 'echo 1 > last; exit' TERM; touch ../ready; sleep 60 & wait`;
  const second = held(call("run_shell", { command: "rm passing" }));
  stack.model.script([call("run_shell_bg", { command }), second, say("Done.")]);
  const { id } = await stack.outlast.runs.start("Go.", { approve: "auto", ...PLAIN });
  await second.reached;
  stack.writeFile("../go", "");
  await expect.poll(() => existsSync(stack.path("../ready"))).toBe(true);
  second.release();
  await stack.outlast.runs.wait(id);
  expect((await stack.outlast.changes.undo(id)).restored).toEqual(["between", "last"]);
  expect(readdirSync(stack.dir)).toEqual([]);
});

test("what the user writes after a background command has ended is theirs", async ({ stack }) => {
  const closing = held(say("Done."));
  stack.model.script([call("run_shell_bg", { command: `${AWAIT_GO}; echo 1 > built` }), closing]);
  const { id } = await stack.outlast.runs.start("Go.", { approve: "auto", ...PLAIN });
  await closing.reached;
  stack.writeFile("../go", "");
  const [{ intent }] = await stack.events(id, "call_started");
  await expect.poll(async () => (await stack.outlast.records.command(id, intent.key)).outcome).toBeDefined();
  // Files are stamped by a coarse clock.
  const ended = Date.now();
  await expect.poll(() => Date.now() - ended).toBeGreaterThan(20);
  stack.writeFile("mine", "user\n");
  closing.release();
  await stack.outlast.runs.wait(id);
  expect((await stack.outlast.changes.undo(id)).restored).toEqual(["built"]);
});

test.skipIf(NO_SANDBOX || process.platform !== "linux")(
  "what changes where a sandboxed command cannot write, or while it sleeps, is the user's",
  async ({ stack }) => {
    for (const name of ["hooks/pre-commit", "mine", "old/a"]) stack.writeFile(name, "old\n");
    commitAll(stack.dir);
    git(stack.dir, "config", "core.hooksPath", "hooks");
    stack.writeFile(".env", "KEY=1\n");
    const [second, closing] = [held(call("run_shell", { command: "true" })), held(say("Done."))];
    stack.model.script([
      call("run_shell", { command: `touch made; ${AWAIT_GO.replace("../", ".git/")}` }),
      call("run_shell_bg", { command: "touch built; sleep 60" }),
      second,
      closing,
    ]);
    const { id } = await stack.outlast.runs.start("Go.", { approve: "auto" });
    await expect.poll(() => existsSync(stack.path("made"))).toBe(true);
    for (const name of ["hooks/pre-commit", ".env", ".git/go"]) stack.writeFile(name, "the user's\n");

    await second.reached;
    const [, { intent }] = await stack.events(id, "call_started");
    const log = join(commandsFolder(locateHome(stack.env), id), intent.key, "idle");
    const sleeps = async () => {
      const now = Date.now() + 40;
      await expect.poll(() => statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? 0).toBeGreaterThan(now);
    };
    await sleeps();
    await sleeps();
    for (const name of ["mine", "new/b"]) stack.writeFile(name, "the user's\n");
    await sleeps();
    second.release();
    await closing.reached;
    renameSync(stack.path("old"), stack.path("moved"));
    await sleeps();
    closing.release();
    await stack.outlast.runs.wait(id);
    const undone = await stack.outlast.changes.undo(id);
    expect(undone).toEqual({ id, restored: ["built", "made"], skipped: [], kept: [], lost: [] });
  },
);

test("in a root that is too large, edits are undone, and commands are said not to be", async ({ stack }) => {
  for (let index = 0; index < 101; index++) {
    stack.writeFile(`blobs/${index}`, "");
    truncateSync(stack.path(`blobs/${index}`), 20_000_000);
  }
  stack.writeFile("code", "old\n");
  const edit = tool("replace_text", { path: "code", edits: [{ oldText: "old", newText: "new" }] });
  const edited = await stack.calls([edit, tool("create_file", { path: "src/new", text: "new\n" })]);
  expect(await stack.outlast.changes.undo(edited.run.id)).toMatchObject({ restored: ["code", "src/new"], lost: [] });
  expect(readdirSync(stack.dir)).toEqual(["blobs", "code"]);
  await expect(stack.outlast.changes.fork(edited.run.id, { at: 1 })).rejects.toThrow("cannot be copied");

  const { run } = await stack.calls([edit, sh("echo 1 > made")], PLAIN);
  expect(await stack.outlast.changes.undo(run.id)).toMatchObject({ restored: ["code"], lost: [`${stack.dir}/`] });
});

test("rm frees a run's checkpoints at once, and leaves another run's whole", async ({ stack }) => {
  const shadow = checkpointRepoPath(locateHome(stack.env), stack.dir);
  stack.writeFile("shared", "old\n");
  const first = await stack.calls([sh("echo new > shared")], PLAIN);
  stack.writeFile("../noise", randomBytes(3_000_000));
  const second = await stack.calls([sh("cp ../noise .; for n in $(seq 40); do echo $n > $n; done")], PLAIN);
  // As the run ends, both runs' objects go into one pack.
  await expect.poll(() => readdirSync(join(shadow, "objects")).filter((name) => name.length === 2)).toEqual([]);
  expect(bytesIn(shadow)).toBeGreaterThan(3_000_000);

  await stack.outlast.records.remove(second.run.id);
  expect(bytesIn(shadow)).toBeLessThan(10_000);
  const third = await stack.calls([sh("rm noise")], PLAIN);
  for (const { run } of [third, first]) await stack.outlast.changes.undo(run.id);
  expect(stack.readFile("shared")).toBe("old\n");
  expect(readFileSync(stack.path("noise")).equals(readFileSync(join(stack.outside, "noise")))).toBe(true);
});

test("snapshots with no marks or folders still show what vanished, and which folders may be new", () => {
  const notes = (left_out) => ({ left_out, permissions: [] });
  const after = { mode: "100644", id: "0".repeat(40), permissions: 0o644 };
  const differing = ["docs/idea", "unignored/a"].map((name) => ({ name, before: null, after }));
  const old = notes(["scratch/", "unignored/", "build/", ".env", ".env/"]);
  expect(differenceOf(old, notes(["build/"]), differing)).toMatchObject({
    files: [{ name: "docs/idea" }],
    folders: [{ name: "docs/", before: null }],
    lost: [{ mark: ["scratch/", 0, 0] }, { mark: [".env", 0, 0] }],
  });
});
