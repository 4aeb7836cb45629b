import { expect } from "vitest";
import { estimateText } from "../../dist/lib/kinds/scan/estimate.js";
import { Repo } from "../support/graph-repo.js";
import { DONE, project, scan } from "../support/scans.js";
import { saveKey } from "../support/schedules.js";
import { test } from "../support/stack.js";

const code = (name, lines) =>
  Array.from({ length: lines }, (_, line) => `${name}_${line} = compute(${line}, "padding")\n`).join("");

test("a dry run says what a first, a later and a --since scan read, and starts nothing", async ({ stack }) => {
  const repo = project({
    "a.py": code("a", 2500),
    "b.py": code("b", 300),
    "notes.rst": "Read me.\n",
    "logo.png": Buffer.alloc(3000),
    "package-lock.json": "{}\n",
    "dump.json": " ".repeat(600_000),
    ".env": "# Nothing\n",
  });
  const { scans, service, runs } = stack.outlast;
  const estimate = (options = {}) => scans.estimate({ root: repo.dir, model: "local/m", ...options });
  /** Runs the scan, and checks it against the estimate that was made just before. */
  const compare = async (options = {}) => {
    const expected = await estimate(options);
    const { range, coverage, shares } = await scan(stack, repo, [DONE], options);
    const [files, skipped] = [coverage.reviewed.length, coverage.skipped.length];
    expect(expected).toMatchObject({ range, files, skipped, shares: shares.total });
    const sent = stack.model.requests.reduce((length, { body }) => length + JSON.stringify(body).length, 0);
    expect(expected.input_tokens / (sent / 3.5)).toSatisfy((ratio) => ratio > 0.7 && ratio < 1.3);
  };

  const priced = await stack.json("scan", "--dry-run", "--model", "sonnet", { cwd: repo.dir });
  expect(priced).toMatchObject({ range: { from: null }, files: 3, skipped: 4, shares: 2 });
  expect(priced.cost_usd.high).toBeGreaterThan(priced.cost_usd.low);
  expect(estimateText(priced)).toMatch(/3 files in 2 shares.*\$.* to \$.*verifiers.*--from HEAD.*--max-cost/s);
  expect(estimateText(await estimate({ model: "openai/unheard-of" }))).toMatch(/input tokens.*no known price/s);
  expect(await estimate({ from: "HEAD" })).toMatchObject({ files: 0, shares: 0, input_tokens: 0 });
  expect([service.status().running, await runs.list()]).toEqual([false, []]);

  await compare();
  repo.commit({ "a.py": `first = 1\n${code("a", 2500)}`, "b.py": null, "c.py": code("c", 50) });
  await compare();
  expect(await estimate({ since: "HEAD~" })).toMatchObject({ files: 3, shares: 1 });
  repo.commit({ ".outlast/scan.toml": 'ignore = ["vendor/"]\n', "vendor/big.py": code("v", 500) });
  expect(await estimate()).toMatchObject({ files: 1, skipped: 1, shares: 1 });
  await compare();
  repo.commit({ ".outlast/scan.toml": "ignore = []\n" });
  await compare();
});

test("only a scan or a schedule with no mark is told its estimate, on stderr", async ({ stack }) => {
  const repo = project();
  saveKey(stack);
  stack.model.script([DONE]);
  const cli = (...args) => stack.cli(...args, "--model", "sonnet", "--json", { cwd: repo.dir });
  // The shell has this key, but a beat would not.
  const keyless = { every: "1d", roots: [repo.dir], model: "sonnet", verifyModel: "gpt" };
  await expect(stack.outlast.schedules.add("first", keyless)).rejects.toThrow(/OPENAI_API_KEY.*home\/\.env/);
  const added = await cli("schedule", "add", "first", "--every", "1d", "--max-cost", "0.05");
  expect(added.stderr).toMatch(/A first scan reads all of main: about 2 files.*At \$0.0500 a beat.* 1 to \d+ beats/s);
  await stack.outlast.schedules.remove(JSON.parse(added.stdout).name);
  expect((await cli("scan")).stderr).toContain("A first scan reads");
  expect((await cli("scan")).stderr).not.toContain("A first scan reads");
});

test("--from HEAD starts from now on the scanned branch, whether its remote is ahead or behind", async ({ stack }) => {
  const origin = Repo.create();
  origin.commit({ "a.py": "a = 1\n" });
  const clone = origin.beside("clone");
  origin.git("clone", origin.dir, clone.dir);
  origin.commit({ "unpulled.py": "a = 1\n" });
  const { schedules } = stack.outlast;
  stack.model.script([DONE]);
  await schedules.add("now", { every: "1d", roots: [clone.dir], model: "local/m", from: "HEAD" });
  expect(await schedules.trigger("now")).toMatchObject({ changed: false });
  origin.commit({ "later.py": "a = 1\n" });
  expect((await schedules.trigger("now")).coverage.reviewed).toEqual(["later.py"]);
  await schedules.remove("now");

  clone.git("pull");
  clone.commit({ "unpushed.py": "a = 1\n" });
  const behind = await scan(stack, clone, [], { fetch: true, from: "HEAD" });
  expect([behind.changed, behind.remark]).toEqual([false, undefined]);
  origin.git("pull", clone.dir, "main");
  expect((await scan(stack, clone, [DONE], { fetch: true })).coverage.reviewed).toEqual(["unpushed.py"]);

  clone.git("branch", "old", "HEAD~2");
  const other = await scan(stack, clone, [], { branch: "old", from: "HEAD" });
  expect([other.changed, other.remark]).toEqual([false, undefined]);
});
