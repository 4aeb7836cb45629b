import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Roots } from "../../dist/activities/tools/files/roots.js";
import { GRAPH_TOOLS } from "../../dist/activities/tools/graph/tools.js";
import { VisibleGraph } from "../../dist/activities/tools/graph/visible-graph.js";
import { communitiesOf } from "../../dist/lib/graph/search/communities.js";
import { query } from "../../dist/lib/graph/search/query.js";
import { corpusOf } from "../../dist/lib/graph/search/rank.js";
import { summaryOf } from "../../dist/lib/graph/search/summary.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { Repo } from "../support/graph-repo.js";
import { call, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const FILES = {
  "shop/auth.py": `def hash_password(password):
    return password[::-1]

def check_login(user, password):
    # Lock the account after repeated failures.
    return _stored(user) == hash_password(password)

def _stored(user):
    def inner():
        pass
`,
  "shop/views.py":
    "from shop.auth import check_login\n\ndef sign_in(form):\n    return check_login(form.user, form.word)\n",
  "books/ledger.ts": `export class Ledger {
  post(entry: number) {}
  private audit() {}
}
export function sumInvoices(rows) {
  let total = 0;
  for (const row of rows) total += row.amount * row.quantity;
  return total;
}
`,
  "books/report.ts": `import { Ledger } from "./ledger";
export function closeMonth() {
  new Ledger().post(1);
}
export function sumRefunds(rows) {
  let total = 0;
  for (const row of rows) total -= row.amount * row.quantity;
  return total;
}
`,
  "tests/test_auth.py": `from shop.views import sign_in

def test_account_is_locked_after_repeated_failures():
    sign_in("lock the account after repeated failures")
`,
};

function shop(more = {}) {
  const repo = Repo.create();
  repo.commit({ ...FILES, ...more });
  return repo;
}

async function ask(repo, question, options?, revision?) {
  return query(await corpusOf(await repo.open(), revision), question, options);
}

function contextIn(repo, folder = ".") {
  const spec = { roots: [join(repo.dir, folder)], cwd: repo.dir };
  const roots = new Roots(spec, locateHome({ OUTLAST_HOME: repo.beside("home").dir }), repo.env.HOME);
  return { roots, env: repo.env, budget: 6000, signal: new AbortController().signal };
}

/** What the tool's own process would answer, without the cost of starting one. */
async function read({ roots, env, budget }, name, args = {}) {
  const tool = GRAPH_TOOLS.find((each) => each.name === name);
  const scene = new VisibleGraph(roots, env, budget);
  try {
    return scene.withRootNote(await tool.read(tool.input.parse(args), scene));
  } finally {
    scene.close();
  }
}

test("a query finds code by its comments, puts tests after source, and follows calls both ways", async () => {
  const repo = shop();
  const { text, data } = await ask(repo, "where are accounts locked after a repeated failure?");
  expect(data.results.map(({ path }) => path)).toEqual(["shop/auth.py", "tests/test_auth.py"]);
  expect(text).toMatch(/^shop\/auth.py:4 def check_login\(user, password\)/);
  expect(text).toContain("called by sign_in shop/views.py:3");
  expect(text).toContain("calls hash_password shop/auth.py:1");
  expect((await ask(repo, "summing an invoice")).data.results[0].name).toBe("sumInvoices");
  expect((await ask(repo, "Ledger.post")).text).toMatch(/^books\/ledger.ts:2 /);
});

test("a query keeps to its budget, and nothing in it is FTS syntax", async () => {
  const corpus = await corpusOf(await shop().open());
  for (const budget of [10, 25, 60, 150]) {
    const { text } = await query(corpus, "password login total rows", { budget, depth: 3 });
    expect(text).toMatch(/^\S+:\d+/);
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(budget * 3);
  }
  for (const question of ['"password', "password AND NOT", "body:password*", "NEAR(password", "-password ^ ' \\"])
    expect((await query(corpus, question)).text).toMatch(/^shop\/auth.py:/);
  expect((await query(corpus, '*"(')).text).toMatch(/^Nothing matches/);
  await expect(query(corpus, " ")).rejects.toThrow("empty");
  await expect(query(corpus, "a".repeat(10_001))).rejects.toThrow("over 10,000 characters");
});

test("a query sees uncommitted edits, a branch's own text, and a file saved on Windows", async () => {
  const repo = shop();
  const source = "def other():\n    pass\n\ndef brew():\n    # crème brûlée\n    pass\n";
  const crlf = `\ufeff${source.replaceAll("\n", "\r\n")}`;
  for (const saved of [source, crlf]) {
    repo.write({ "shop/auth.py": saved });
    expect((await ask(repo, "creme")).text).toMatch(/^shop\/auth.py:4 def brew/);
  }
  expect((await ask(repo, "creme", {}, "main")).data.results).toEqual([]);
  expect((await ask(repo, "repeated failures", {}, "main")).data.results[0].name).toBe("check_login");
});

test("the summary stays near 400 tokens, and communities follow the imports", async () => {
  const files = {};
  for (let area = 0; area < 20; area++) {
    files[`packages/area${area}/core.py`] = `def start_area_${area}():\n    pass\n`;
    for (const name of ["one", "two"])
      files[`packages/area${area}/${name}.py`] = `from .core import start_area_${area}\nstart_area_${area}()\n`;
  }
  const view = await (await shop(files).open()).view();
  const { text } = summaryOf(view);
  expect(text).toMatch(/^main at \w{8}: 65 source files/);
  expect(text).toContain("packages/area0/core.py:1 start_area_0");
  expect(text).toContain("packages/area0/ (3): core.py one.py two.py");
  expect(text.length).toBeLessThan(1400);
  expect(communitiesOf(view).find(({ name }) => name === "packages/area7/").files).toHaveLength(3);
});

test("the commands print places, JSON and clear refusals", async () => {
  const repo = shop({
    "shop/views.py": `${FILES["shop/views.py"]}\nclass Page:\n    def sign_in(self):\n        pass\n`,
  });
  await (await repo.open()).update();
  const [found, summary, callers, impact, neighbours, path, none, communities, unknown] = await Promise.all(
    [
      ["query", "locking accounts", "--json"],
      ["summary"],
      ["callers", "Ledger.post"],
      ["impact", "hash_password"],
      ["neighbors", "shop/auth.py:5", "--relation", "calls"],
      ["path", "sign_in", "hash_password"],
      ["path", "hash_password", "sign_in"],
      ["communities", "closeMonth"],
      ["callers", "nobody"],
    ].map((args) => repo.cli("graph", ...args)),
  );
  expect(JSON.parse(found.stdout).results[0]).toMatchObject({ path: "shop/auth.py", line: 4 });
  expect(summary.stdout).toContain("5 source files");
  expect(callers.stdout).toBe("books/report.ts:3 closeMonth");
  expect(impact.stdout).toMatch(/3 places in 3 files, with 1 test file.*check_login.*sign_in.*test_account/s);
  expect(neighbours.stdout).toContain("called by shop/views.py:4 sign_in");
  expect(path.stdout).toMatch(
    /sign_in.*\n {2}calls shop\/auth.py:4 check_login\n {2}calls shop\/auth.py:1 hash_password$/,
  );
  expect([none.exitCode, none.stdout]).toEqual([1, expect.stringContaining("a path the other way")]);
  expect(communities.stdout).toMatch(/books\/ has 2 files/);
  expect([unknown.exitCode, unknown.stderr]).toEqual([1, expect.stringContaining("named nobody")]);
});

test("the tools outline, list what is public, find look-alikes and compare branches", async () => {
  const repo = shop({ ".gitignore": "vendor\n", "vendor/lib.go": "package lib\nfunc Open() {}\n" });
  repo.git("checkout", "-b", "feat");
  repo.commit({ "shop/cart.py": "def empty_cart():\n    pass\n", "shop/broken.py": "def (:\n" });
  const context = contextIn(repo);
  expect(await read(context, "outline", { path: "books/ledger.ts" })).toMatch(/^1-4 .*Ledger\n {2}2-2 post/);
  expect(await read(context, "outline", { path: "vendor/lib.go" })).toContain("Open");
  const api = await read(context, "public_api", { package: "shop.auth" });
  expect(api.match(/def \w+/g)).toEqual(["def hash_password", "def check_login"]);
  const folder = await read(context, "public_api", { package: "books/" });
  expect([folder.includes("post("), folder.includes("audit")]).toEqual([true, false]);
  expect(await read(context, "similar_code", { path: "books/ledger.ts", line: 7 })).toMatch(/:\n.*sumRefunds.*%\]$/);
  expect(await read(context, "diff_branches", { branch_a: "feat" })).toContain("+ shop/cart.py:1 empty_cart");
  expect(await read(context, "branch_status")).toContain("shop/broken.py (syntax error at line 1)");
  expect(await read(context, "get_node", { label: "Ledger" })).toContain("contains books/ledger.ts:2 Ledger.post");
  await expect(read(context, "get_node", { label: "empty_cart", branch: "main" })).rejects.toThrow("No symbol");
  await expect(read(context, "outline", { path: "books" })).rejects.toThrow("not a source file");
});

test("public_api follows re-exports, and no other import", async () => {
  const repo = Repo.create();
  repo.commit({
    "ts/index.ts": `import { c, no } from "./a.js"; export { c }; export { A as B } from "./a.js"; export * from "./d.js";`,
    "ts/a.ts": "export class A {\n  m() {}\n}\nexport function c() {}\nexport function no() {}",
    "ts/d.ts": `export * from "./index.js"; export function d() {}`,
    "py/__init__.py": "from impl import yes, no as _no",
    "impl.py": "def yes(): pass\ndef no(): pass",
    "listed.py": `from impl import yes, no\n__all__ = ["yes", # why\n '_a']\n__all__ += ("b",)\ndef _a(): pass\ndef b(): pass\ndef c(): pass`,
    "computed.py": `__all__ = ["a"]\n__all__.append("b")\ndef a(): pass\ndef b(): pass`,
    "src/lib.rs": "mod a; pub mod b; pub use a::yes; use a::no;",
    "src/a.rs": "pub fn yes() {}\npub fn no() {}",
    "src/b.rs": "pub fn b() {}",
  });
  const api = (name) => read(contextIn(repo), "public_api", { package: name });
  expect(await api("ts/index.ts")).toBe(
    "ts/d.ts\n  1 function d()\nts/a.ts\n  1 class A (as B)\n    2 m()\n  4 function c()",
  );
  expect(await api("py")).toBe("impl.py\n  1 def yes()");
  expect(await api("listed")).toBe("listed.py\n  5 def _a()\n  6 def b()\nimpl.py\n  1 def yes()");
  expect(await api("computed")).toBe("computed.py\n  3 def a()\n  4 def b()");
  expect(await api("src/lib.rs")).toBe("src/b.rs\n  1 pub fn b()\nsrc/a.rs\n  1 pub fn yes()");
});

test("the tools show nothing that view_file would refuse", async () => {
  const repo = shop({ "shop/.env.py": "def vault_password():\n    pass\n" });
  repo.beside("outside").write({ "key.py": "password = 'planted'\n" });
  symlinkSync("../../outside/key.py", join(repo.dir, "shop/password.py"));
  repo.git("branch", "old");
  repo.commit({ "books/extra.ts": "export function extra() {}\n" });
  expect((await ask(repo, "password")).text).not.toContain("planted");

  const context = contextIn(repo, "shop");
  const texts = [
    await read(context, "query_graph", { question: "password ledger account" }),
    await read(context, "get_impact", { label: "hash_password" }),
    await read(context, "session_summary"),
    await read(context, "get_community"),
    await read(context, "diff_branches", { branch_a: "old" }),
  ];
  expect(texts[0]).toMatch(/^These paths start at .*\nshop\/auth.py:/);
  expect(texts.join("\n")).not.toMatch(/vault|planted|books\/|tests\//);
  await expect(read(context, "outline", { path: "../books/ledger.ts" })).rejects.toThrow("outside the open folders");
});

test("a tool needs no run", async () => {
  const tool = GRAPH_TOOLS.find(({ name }) => name === "find_callers");
  expect(await tool.run({ symbol: "check_login" }, contextIn(shop()))).toEqual({ text: "shop/views.py:4 sign_in" });
});

test("a conversation calls the tools, and its prompt does not change with the graph", async ({ stack }) => {
  const repo = shop();
  await (await repo.open()).update();
  stack.model.script([
    call("query_graph", { question: "locking accounts" }),
    call("find_callers", { symbol: "nobody" }),
    call("call_tool", { name: "session_summary", args: {} }),
    say("Found."),
    say("Again."),
  ]);
  const { runs } = stack.outlast;
  const { id } = await runs.start("Look.", { model: "local/m", roots: [repo.dir] });
  expect((await runs.wait(id)).answer).toBe("Found.");
  repo.commit({ "shop/cart.py": "def empty_cart():\n    pass\n" });
  const next = await runs.start("More.", { resume: id, roots: [repo.dir] });
  expect((await runs.wait(next.id)).answer).toBe("Again.");

  const [first, second, third, fourth, last] = stack.model.requests;
  expect(fourth.last).toContain("5 source files");
  expect(last.system).toBe(first.system);
  expect(second.last).toMatch(/^shop\/auth.py:4 /);
  expect(third.last).toMatch(/^ERROR: No symbol/);
});

test("the tools are offered in a repository or its worktree, and not for an empty .git", async ({ stack }) => {
  async function isOfferedIn(folder) {
    stack.model.script([say("Done.")]);
    expect((await stack.cli("run", "Look.", "--model", "local/m", { cwd: folder })).stdout).toBe("Done.");
    return stack.model.requests.at(-1).offered.includes("query_graph");
  }
  const repo = shop();
  repo.git("worktree", "add", stack.path("tree"));
  mkdirSync(stack.path("stray/.git"), { recursive: true });

  expect(await isOfferedIn(join(repo.dir, "shop"))).toBe(true);
  expect(await isOfferedIn(stack.path("tree"))).toBe(true);
  expect(await isOfferedIn(stack.path("stray"))).toBe(false);
});
