import { expect, test } from "vitest";
import { nameThatFixAdds, testsAlone } from "../../dist/activities/task/tests-alone.js";
import { TaskWorktree } from "../../dist/lib/system/task-worktree.js";
import { Repo } from "../support/graph-repo.js";

const rust = (body, tests) => `fn half(n: u8) -> u8 { ${body} }\n#[cfg(test)]\nmod tests { ${tests} }\n`;
const manifest = (test, version) => JSON.stringify({ scripts: { test }, dependencies: { left: version } });

/** Commits `before` and then `after`, and takes the tests out of that change. */
async function split(before, after, { faulty = "src/a.js", protect = [] } = {}) {
  const repo = Repo.create();
  repo.commit(before);
  repo.commit(after);
  const path = `${repo.dir}/.git/task`;
  const worktree = new TaskWorktree(path, repo.dir, [], { PATH: process.env.PATH });
  await worktree.create("HEAD", "HEAD");
  const [base, fix] = String(await worktree.git(["rev-parse", "HEAD^", "HEAD"])).split("\n");
  const guide = { gate: { protect }, root: path, scripts: [`${path}/check.js`], faulty };
  const { tree, tests, others } = await testsAlone(worktree, base, fix, guide);
  const read = async (name) => String(await worktree.git(["cat-file", "blob", `${tree}:${name}`]));
  const names = String(await worktree.git(["ls-tree", "-r", "-z", "--name-only", tree]))
    .split("\0")
    .slice(0, -1);
  return {
    tests,
    others,
    names,
    read,
    lacks: (output) => nameThatFixAdds(worktree, { base, tests: tree, fix }, output),
  };
}

test("the tests alone are the base with the tests, their data and their settings", async () => {
  const before = {
    "src/a.js": "old",
    "check.js": "old",
    "test/helper.js": "old",
    "package.json": manifest("one", "1"),
  };
  const added = ["src/new.js", "test/é.js", "fixtures/a.json", "cases/1.in"];
  const { tests, others, names, read } = await split(
    { ...before, "lib.rs": rust("n", "#[test] fn a() {}") },
    {
      ...Object.fromEntries([...added, ...Object.keys(before)].map((name) => [name, "new"])),
      "package.json": manifest("two", "2"),
      "lib.rs": rust("n / 2", "#[test] fn a() {} #[test] fn b() {}"),
    },
    { faulty: "test/helper.js", protect: ["cases"] },
  );

  expect(tests).toEqual(["cases/1.in", "check.js", "fixtures/a.json", "lib.rs", "test/é.js"]);
  expect(others).toEqual(["lib.rs", "package.json", "src/a.js", "src/new.js", "test/helper.js"]);
  expect(names).toEqual([...new Set([...tests, ...others])].filter((name) => name !== "src/new.js").sort());
  expect(await Promise.all(["check.js", "src/a.js", "test/helper.js"].map(read))).toEqual(["new", "old", "old"]);
  expect(await read("lib.rs")).toBe(rust("n", "#[test] fn a() {} #[test] fn b() {}"));
  expect(JSON.parse(await read("package.json"))).toEqual(JSON.parse(manifest("two", "1")));
});

test("a failure for lack of a name counts against a test only if the fix brings that name in", async () => {
  const { lacks } = await split(
    { "src/a.js": "share(); misspelt();\n" },
    { "src/a.js": "share(); misspelt = safeShare;\n", "src/guards.js": "\n", "test/a.js": "local(); safeShare();\n" },
  );

  for (const [output, name] of [
    ["SyntaxError: The requested module '../src/a.js' does not provide an export named 'safeShare'", "safeShare"],
    ["TypeError: (0 , _a.safeShare) is not a function", "safeShare"],
    ["Error: Cannot find module '/tmp/project/src/guards.js'", "guards"],
    ["ModuleNotFoundError: No module named 'src.guards'", "guards"],
    ["ImportError: cannot import name 'safeShare' from 'a'", "safeShare"],
    ["./a_test.go:6:5: undefined: safeShare", "safeShare"],
    ["error[E0425]: cannot find function `safeShare` in this scope", "safeShare"],
    ["ReferenceError: misspelt is not defined", undefined],
    ["TypeError: local is not a function", undefined],
    ["AssertionError: expected 1 to be 0", undefined],
  ])
    expect(await lacks(output), output).toBe(name);
});
