import fc from "fast-check";
import { expect, test } from "vitest";
import { Graph } from "../../dist/lib/graph/graph.js";
import { GraphDatabase } from "../../dist/lib/graph/store/database.js";
import { contentOf, Repo } from "../support/graph-repo.js";

// Few names in few files, so that imports, re-exports, inheritance and guesses keep changing their targets.
const module = fc.constantFrom("a", "b", "c");
const name = fc.constantFrom("post", "void_entry", "settle");
const type = fc.constantFrom("Ledger", "Book");
const sourceOf = (...lines) =>
  fc.array(fc.oneof(...lines), { minLength: 1, maxLength: 5 }).map((all) => all.join("\n"));
const python = sourceOf(
  fc.constant("\n"),
  fc.tuple(module, fc.oneof(name, type, fc.constant("*"))).map(([m, n]) => `from ${m} import ${n}`),
  fc.tuple(name, name).map(([f, g]) => `def ${f}(x):\n    ${g}()\n    x.${g}()`),
  fc.tuple(type, type, name, name).map(([c, b, f, g]) => `class ${c}(${b}):\n    def ${f}(self):\n        self.${g}()`),
);
const typescript = sourceOf(
  module.map((m) => `export * from "./${m}.js";`),
  fc.tuple(module, name).map(([m, n]) => `import { ${n} } from "./${m}.js"; ${n}();`),
  fc.tuple(name, name).map(([f, g]) => `export function ${f}() { ${g}(); }`),
);
const edit = fc.oneof(
  { weight: 2, arbitrary: fc.tuple(fc.constantFrom("a.py", "b.py", "c.py", "c/__init__.py"), fc.option(python)) },
  { weight: 1, arbitrary: fc.tuple(fc.constantFrom("a.ts", "b.ts", "c.ts"), fc.option(typescript)) },
);
const edits = (minLength, maxLength) => fc.array(edit, { minLength, maxLength }).map(Object.fromEntries);

function attempt(repo, ...args) {
  try {
    repo.git(...args);
  } catch {
    // Git refused, or stopped at a conflict. The graph must be right about whatever that left.
  }
}

const ACTIONS = {
  edit: (repo, { files }) => repo.write(files),
  commit: (repo, { files }) => repo.commit(files),
  branch(repo, { branch, files }) {
    attempt(repo, "switch", "--force", branch);
    repo.commit(files);
  },
  merge: (repo, { branch }) => attempt(repo, "merge", "--autostash", "--no-edit", branch),
  rebase(repo, { branch }) {
    attempt(repo, "rebase", "--autostash", "-X", "theirs", branch);
    attempt(repo, "rebase", "--abort");
  },
  reset: (repo) => attempt(repo, "reset", "--hard", "HEAD~"),
  gc: (_repo, _step, graph) => graph.gc(),
};
const branch = fc.constantFrom("main", "one", "two");
const step = fc.record({
  action: fc.constantFrom(...Object.keys(ACTIONS), "edit", "branch"),
  branch,
  files: edits(1, 2),
});

/** Reads the revision into the base of an empty database, with no layer and no earlier state. */
async function fromNothing(graph, repo, revision) {
  const env = { ...repo.env, GIT_INDEX_FILE: `${repo.dir}.index` };
  const aside = new Repo(repo.dir, env);
  if (!revision) aside.git("add", "--all");
  const commit = revision
    ? repo.git("rev-parse", revision)
    : repo.git("commit-tree", "-m", "All", aside.git("write-tree"));
  const repository = Object.create(graph.repository, { head: { value: async () => ({ commit }) } });
  const fresh = new Graph(repository, new GraphDatabase(":memory:"));
  const content = contentOf(await fresh.view(commit));
  fresh.close();
  return content;
}

test("after any history, the base and its deltas equal a build from nothing", async () => {
  const seen = new Set();
  const property = fc.asyncProperty(
    edits(6, 9),
    fc.array(step, { minLength: 12, maxLength: 12 }),
    async (start, steps) => {
      const repo = Repo.create();
      repo.commit(start);
      for (const other of ["one", "two"]) repo.git("branch", other);
      const graph = await repo.open();
      await graph.update();

      for (const each of steps) {
        await ACTIONS[each.action](repo, each, graph);
        const [working, named] = [await fromNothing(graph, repo), await fromNothing(graph, repo, each.branch)];
        expect(contentOf(await graph.view())).toEqual(working);
        expect(contentOf(await graph.view(each.branch))).toEqual(named);

        const { added, removed } = (await graph.diff(each.branch)).edges;
        const lacking = (a, b) =>
          a.filter((x) => !b.some((y) => x.from === y.from && x.to === y.to && x.kind === y.kind));
        expect([added, removed]).toEqual([lacking(working.edges, named.edges), lacking(named.edges, working.edges)]);
        for (const { from, kind, to, guess } of working.edges) {
          if (from.split("::")[0] !== to.split("::")[0]) seen.add(guess ? "guess" : kind);
        }
      }
    },
  );
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.GRAPH_RUNS ?? 6), endOnFailure: true });
  expect([...seen].sort()).toEqual(["calls", "guess", "imports", "inherits"]);
});

test("two worktrees build, update and collect at once", async () => {
  const repo = Repo.create();
  const files = (tag) =>
    Object.fromEntries(
      Array.from({ length: 40 }, (_, n) => [
        `m${n}.py`,
        `from m${n + 1} import *\ndef ${tag}${n}():\n  ${tag}${n + 1}()\n`,
      ]),
    );
  repo.commit(files("start"));
  const other = repo.beside("other");
  repo.git("worktree", "add", "-b", "other", other.dir);

  for (const command of ["update", "gc", "build"]) {
    repo.write(files(`here_${command}`));
    other.commit(files(`there_${command}`));
    const results = await Promise.all([repo.cli("graph", command), other.cli("graph", "update")]);
    expect(results.map(({ stderr, exitCode }) => [stderr, exitCode])).toEqual([
      ["", 0],
      ["", 0],
    ]);
    for (const each of [repo, other]) {
      const graph = await each.open();
      expect(contentOf(await graph.view())).toEqual(await fromNothing(graph, each));
    }
  }
  expect((await other.open()).db.path).toBe((await repo.open()).db.path);
});
