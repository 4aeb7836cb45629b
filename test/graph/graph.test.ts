import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { Graph } from "../../dist/lib/graph/graph.js";
import { Repo } from "../support/graph-repo.js";

const LEDGER = "class Ledger:\n    def post(self, amount):\n        pass\n";
const PAY = "from ledger import Ledger\n\ndef pay():\n    Ledger().post(1)\n";
const defining = (name) => `def ${name}():\n    pass\n`;

function project() {
  const repo = Repo.create();
  repo.commit({ "ledger.py": LEDGER, "pay.py": PAY, "README.md": "# Pay\n" });
  return repo;
}

async function symbols(graph, revision) {
  return (await graph.view(revision)).nodes().flatMap(({ qualified }) => qualified || []);
}

test("init, diff, status and gc follow a branch from its start to its deletion", async () => {
  const repo = project();
  const init = await repo.cli("graph", "init", "--no-hooks", "--no-claude-hooks");
  expect(init.stdout).toMatch(/main: 2 files, 5 nodes, \d+ edges. Parsed 2 files./);
  expect(repo.git("status", "--porcelain")).toBe("");

  repo.git("switch", "-c", "feat/refund");
  repo.commit({ "ledger.py": LEDGER.replace("amount", "cents"), "pay.py": `${PAY}\ndef refund():\n    pay()\n` });
  expect((await repo.cli("graph", "diff", "main", "feat/refund")).stdout.split("\n")).toEqual([
    expect.stringMatching(/^\+ pay.py:6 refund {2}def refund\(\)/),
    expect.stringMatching(/^~ ledger.py:2 Ledger.post {2}def post\(self, cents\)/),
    "+ pay.py::refund calls pay.py::pay",
  ]);
  expect((await repo.cli("graph", "status")).stdout).toMatch(
    /feat\/refund +nodes \+1 -0 ~1, edges \+2 -0 ~0\n +main +the same/,
  );

  repo.git("switch", "main");
  repo.git("branch", "-D", "feat/refund");
  expect(JSON.parse((await repo.cli("graph", "gc", "--json")).stdout)).toMatchObject({
    removed: ["feat/refund"],
    blobs: 2,
  });
  const unknown = await repo.cli("graph", "diff", "main", "feat/refund");
  expect(unknown).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("is named feat/refund") });
});

test("a view finds nodes and edges from either end", async () => {
  const view = await (await project().open()).view();
  const call = { from: "pay.py::pay", to: "ledger.py::Ledger.post", kind: "calls", guess: false, line: 4 };
  expect(view.node(call.to)).toMatchObject({ kind: "method", path: "ledger.py", line: 2, end: 3 });
  expect([view.named("post"), view.named("Ledger.post")]).toEqual([[view.node(call.to)], [view.node(call.to)]]);
  expect(view.edgesFrom(call.from)).toContainEqual(call);
  expect(view.edgesTo(call.to)).toContainEqual(call);
  expect(view.counts()).toEqual({ files: 2, nodes: view.nodes().length, edges: view.edges().length });
});

test("moving lines is no change, and no content is parsed twice", async () => {
  const repo = project();
  const graph = await repo.open();
  await graph.update();
  repo.write({ "pay.py": `# Payments\n\n${PAY}` });
  expect(await graph.update()).toMatchObject({ parsed: 1 });
  const none = { added: [], removed: [], changed: [] };
  expect(await graph.diff("main")).toEqual({ nodes: none, edges: none });
  expect((await graph.view()).node("pay.py::pay").line).toBe(5);

  repo.git("switch", "-c", "moved");
  repo.git("mv", "ledger.py", "book.py");
  repo.commit();
  expect(await graph.update()).toMatchObject({ parsed: 0 });
  await graph.gc();
  repo.git("switch", "main");
  expect(await graph.update()).toMatchObject({ parsed: 0 });
});

test("an edit elsewhere moves the edges of files that did not change", async () => {
  const repo = Repo.create();
  const classes = "class A:\n  def go(self): pass\nclass B:\n  def go(self): pass\n";
  repo.commit({ "kinds.py": classes, "use.py": "from made import it\ndef use():\n  it.go()\n" });
  const graph = await repo.open();
  for (const [made, target] of [
    ["from kinds import A as K\nit = K()", "kinds.py::A.go"],
    ["from kinds import B as K\nit = K()", "kinds.py::B.go"],
    ["from kinds import *\nit = A()", "kinds.py::A.go"],
    ["from kinds import *\nit = B()", "kinds.py::B.go"],
    ["from kinds import *\nclass C(A): pass\nit = C()", "kinds.py::A.go"],
    ["from kinds import *\nclass C(B): pass\nit = C()", "kinds.py::B.go"],
    ["from kinds import *\nclass C(B):\n  def go(self): pass\nit = C()", "made.py::C.go"],
    ["from kinds import *\ndef make() -> A: pass\nit = make()", "kinds.py::A.go"],
    ["from kinds import *\ndef make() -> B: pass\nit = make()", "kinds.py::B.go"],
  ]) {
    repo.write({ "made.py": made });
    expect((await graph.view()).edgesFrom("use.py::use"), made).toMatchObject([{ to: target, guess: false }]);
  }
});

test("an edit of the same size to a file that had settled is seen", async ({ onTestFinished }) => {
  const repo = project();
  const graph = await repo.open();
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => void vi.useRealTimers());
  await graph.update();
  repo.git("update-index", "--assume-unchanged", "ledger.py");
  repo.write({ "ledger.py": LEDGER.replace("post", "void") });
  expect(await symbols(graph)).toEqual(["Ledger", "Ledger.void", "pay"]);
});

describe("the next read is right", () => {
  test("after a reset, a renamed branch and a detached HEAD", async () => {
    const repo = project();
    const graph = await repo.open();
    repo.commit({ "pay.py": defining("later") });
    expect(await symbols(graph, "main")).toContain("later");
    repo.git("reset", "--hard", "HEAD~");
    for (const revision of [undefined, "main"]) expect(await symbols(graph, revision)).not.toContain("later");

    repo.git("branch", "-m", "trunk");
    expect(await graph.status()).toMatchObject({ branch: "trunk", branches: [{ name: "trunk" }] });
    repo.git("switch", "--detach", "ORIG_HEAD");
    expect(await graph.update()).toMatchObject({ branch: "HEAD" });
    expect(await symbols(graph)).toContain("later");
  });

  test("before the first commit, and in a SHA-256 repository", async () => {
    const repo = Repo.create("--object-format=sha256");
    const graph = await repo.open();
    expect(await graph.status()).toMatchObject({ branch: "main", commit: null, files: 0 });
    repo.write({ "a.py": defining("first"), "out/b.py": defining("built"), ".gitignore": "out\n" });
    await graph.gc();
    expect(await symbols(graph)).toEqual(["first"]);
    repo.commit();
    expect(await graph.update()).toMatchObject({ parsed: 0 });
  });

  test("in a folder of a shallow clone, with the variables that a hook inherits from another repository", async () => {
    const repo = project();
    repo.commit({ "lib/a.py": defining("deep") });
    const clone = repo.beside("clone");
    repo.git("clone", "--depth=1", `file://${repo.dir}`, clone.dir);
    clone.write({ "pay.py": null });
    const inherited = { GIT_DIR: join(repo.dir, ".git"), GIT_INDEX_FILE: join(repo.dir, ".git/index") };
    const graph = await new Repo(join(clone.dir, "lib"), { ...repo.env, ...inherited }).open();
    expect(await symbols(graph)).toEqual(["Ledger", "Ledger.post", "deep"]);
    expect(await Graph.existing(repo.dir, repo.env)).toBeUndefined();
  });
});

test("any file name works", async () => {
  const repo = Repo.create();
  const names = ["-dash.py", "a b.py", "a::b.py", "line\nbreak\t.py", `q"u'o.py`, "x.py::y.py", "日本語.py"];
  repo.commit(Object.fromEntries(names.map((name) => [name, defining("f")])));
  const graph = await repo.open();
  for (const view of [await graph.view(), await graph.view("main")]) {
    expect(view.named("f").map(({ id }) => view.node(id)?.path)).toEqual(names);
  }
});

test("a bad file costs only itself, and status counts it", async () => {
  const repo = project();
  symlinkSync("nowhere.py", join(repo.dir, "dangling.py"));
  repo.git("-c", "protocol.file.allow=always", "submodule", "add", project().dir, "vendor");
  repo.commit({
    "binary.py": Buffer.from([0x7f, 0x45, 0, 0, 1, 2, 0, 0]),
    "broken.py": `${defining("whole")}\ndef (:\n`,
    "huge.py": defining("f").repeat(150_000),
    "packed.js": "function a(){b()};".repeat(5000),
    ...{ "ui/a.dart": "", "ui/b.dart": "", "gone.lua": "", "init.LUA": "", "notes.md": "" },
  });
  repo.write({ "gone.lua": null });
  const graph = await repo.open();
  const { problems, unsupported, delta } = await graph.status();
  expect(unsupported).toEqual([
    { language: "Dart", paths: ["ui/a.dart", "ui/b.dart"] },
    { language: "Lua", paths: ["init.LUA"] },
  ]);
  const { stdout } = await repo.cli("graph", "status");
  expect(stdout).toMatch(
    /broken.py \(syntax error at line 4\).*huge.py \(too large, over 2 MB\).*Dart: ui.a.dart and 1 more/s,
  );
  expect(problems.map(({ path, problem }) => `${path} ${problem}`)).toEqual([
    "binary.py binary",
    "broken.py syntax",
    "dangling.py link",
    "huge.py huge",
    "packed.js minified",
    "vendor submodule",
  ]);
  expect(delta.nodes).toEqual({ added: 0, removed: 0, changed: 0 });
  expect(await symbols(graph)).toEqual(["whole", "Ledger", "Ledger.post", "pay"]);
});

test("reading the graph runs none of the repository's programs", async () => {
  const repo = project();
  const mark = join(repo.dir, "ran");
  for (const key of ["filter.x.clean", "core.fsmonitor"]) repo.git("config", key, `touch ${mark}`);
  repo.write({ ".gitattributes": "* filter=x\n", "pay.py": PAY.replace("1", "2") });
  await (await repo.open()).status();
  expect(existsSync(mark)).toBe(false);
});

test("a cache from another release is rebuilt; a newer or damaged file, or no repository, is refused by name", async () => {
  const repo = project();
  const graph = await Graph.open(repo.dir, repo.env);
  await graph.update();
  graph.db.exec("create table mine (x); insert into mine values (1); update cache_tables set version = 'other'");
  graph.close();

  const again = await Graph.open(repo.dir, repo.env);
  expect(await again.update()).toMatchObject({ parsed: 2 });
  expect(again.db.all("select x from mine")).toEqual([{ x: 1 }]);
  again.db.exec("pragma user_version = 999");
  again.close();
  await expect(repo.open()).rejects.toThrow("from a newer Outlast");

  const damaged = project();
  damaged.write({ ".git/outlast/graph.db": "not a database ".repeat(100) });
  await expect(damaged.open()).rejects.toThrow(`${damaged.dir}/.git/outlast/graph.db cannot be opened`);
  rmSync(join(repo.dir, ".git"), { recursive: true });
  await expect(repo.open()).rejects.toThrow("is not in a git working tree");
});
