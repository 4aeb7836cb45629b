import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { nearMiss } from "../../dist/activities/tools/files/near-miss.js";
import { TOOLS } from "../../dist/activities/tools/index.js";
import { schemaOf } from "../../dist/activities/tools/schema.js";
import { runShell } from "../../dist/activities/tools/shell/run-shell.js";
import { invokeTool } from "../../dist/activities/tools/wrapper.js";
import { cutResult, handleOf } from "../../dist/lib/engine/handles.js";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";
import { seededIntegers } from "../support/random.js";

const view = (path, more = {}) => tool("view_file", { path, ...more });
const grep = (pattern, more = {}) => tool("grep", { pattern, ...more });
const shell = (command, more = {}) => tool("run_shell", { command, ...more });
const replace = (path, oldText, newText, more = {}) =>
  tool("replace_text", { path, edits: [{ oldText, newText, ...more }] });
const holding = (text) => expect.stringContaining(text);
const refusal = (why) => expect.stringMatching(new RegExp(`^ERROR: .*${why}`, "s"));
const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");
const LARGE = { context: 200_000, sandbox: "process" };

/** Each case is a call, made in a step of its own, and the text that it must give. */
async function check(stack, cases, options = {}) {
  const { run, results } = await stack.calls(
    cases.map(([call]) => call),
    { ...LARGE, ...options },
  );
  expect(results.map(({ text }) => text)).toEqual(cases.map(([, text]) => text));
  return { run, results };
}

test("the six basic tools are described in 3,300 characters", () => {
  const basic = TOOLS.filter(({ name }) => /^(view_file|grep|ls|replace_text|create_file|run_shell)$/.test(name));
  expect(basic).toHaveLength(6);
  expect(JSON.stringify(basic.map(schemaOf)).length).toBeLessThanOrEqual(3300);
});

test("a large window takes 1,600 lines in one view, and a reply's views share 40% of it", async ({ stack }) => {
  const line = (n) => `  const value${n} = compute(value${n - 1}, "some text");`;
  stack.writeFile("a.js", numbered(1600, line));
  stack.writeFile("many", "x\n".repeat(2500));
  stack.writeFile("wide", `${"a".repeat(120_000)}END\n`);
  const calls = [
    view("a.js"),
    view("many"),
    view("wide"),
    view("wide", { column: 120_001 }),
    Array(10).fill(view("a.js")),
  ];
  const { results } = await stack.calls(calls, LARGE);
  const [whole, many, wide, rest, ...together] = results.map(({ text }) => text);
  expect(whole).toBe(numbered(1600, (n) => `${n}|${line(n)}`));
  expect(many).toMatch(/\n2000\|x\n\[Cut: lines 1-2000 of 2500\. Continue with start=2001\.\]$/);
  const [, shown, column] = /^1\|(a+)\n\[Cut: .* start=1, column=(\d+)\.\]$/.exec(wide);
  expect([Number(column), rest]).toEqual([shown.length + 1, "1|END"]);
  expect(together).toEqual(Array(10).fill(holding("Continue with start=")));
  expect(together.join("").length).toBeLessThanOrEqual(0.4 * 4 * LARGE.context);
});

test("a long test run is plain text, and its handle reaches every failure from that conversation alone", async ({
  stack,
}) => {
  const outcome = (n) =>
    (n % 60 === 0 ? `\x1b[31mFAIL\x1b[0m case ${n}` : `\x1b[32mok\x1b[0m case ${n}`).padEnd(69, ".");
  stack.writeFile("log", `\x1b]0;title\x07 10%\r 50%\r\x1b[2K100%\r\n${numbered(1500, outcome)}\n25 failed\n`);
  const id = `suite-${process.pid}`;
  const handle = handleOf(id, "1.1");
  const failures = numbered(25, (n) => `${n * 60 + 2}: ${`FAIL case ${n * 60}`.padEnd(60, ".")}`);
  const calls = [shell("cat log; exit 1"), grep("FAIL", { path: handle }), view(handle, { start: 722, end: 722 })];
  const model = stack.script([...calls.map((call) => ({ calls: [call] })), { text: "Done." }]);
  await stack.outlast.runs.start("Test.", { id, model, approve: "auto", ...LARGE });
  await stack.outlast.runs.wait(id);
  const [output, found, line] = (await stack.events(id, "result")).map(({ text }) => text);
  expect(output).toMatch(/^ERROR: Exit status 1\.\n100%\nok case 1\.+\n.*\n25 failed$/s);
  expect(output).toMatch(new RegExp(`\\n\\[Cut: lines (\\d+)-\\d+ of 1503, .* ${handle} .* start=\\1\\.\\]\\n`));
  expect([output.length > 29_000, output.length <= 30_000, output.includes("\x1b")]).toEqual([true, true, false]);
  expect(found).toBe(failures);
  expect(line).toMatch(/^722\|FAIL case 720\.+\n\[The result has 1503 lines/);

  const counted = grep("FAIL", { path: handle, output: "count" });
  const uncut = view(handleOf(id, "3.1"));
  await check(
    stack,
    [
      [counted, "25 matching lines."],
      [uncut, holding("FAIL case 720")],
    ],
    { resume: id },
  );
  await check(stack, [
    [counted, refusal("has no result:")],
    [tool("create_file", { path: handle }), refusal("is a handle")],
  ]);
  const forked = stack.script([{ calls: [counted, uncut] }, { text: "Done." }]);
  const fork = await stack.json("fork", id, "--at", "1", "--model", forked);
  const inFork = (await stack.events(fork.id, "result")).sort((a, b) => a.call.localeCompare(b.call));
  expect(inFork.map(({ text }) => text)).toEqual(["25 matching lines.", refusal("has no result:")]);
});

test("in 300 seeded texts, a cut fits its budget and names every line that is not shown whole", () => {
  const below = seededIntegers(7);
  for (let round = 0; round < 300; round++) {
    const lines = Array.from({ length: 1 + below(60) }, (_, at) => `<${at}${"😀".repeat(below(below(5) ? 20 : 900))}>`);
    const budget = 400 + below(1500);
    const listing = below(2) ? { lines: 1 + below(40), advice: "Narrow it." } : undefined;
    const text = cutResult(lines.join("\n"), { budget, handle: handleOf("run", "1.1"), listing });
    const [, first = Infinity, last = first] = /\[Cut: lines? (\d+)(?:-(\d+))? of/.exec(text) ?? [];
    expect([text.length <= budget, text.includes("\ufffd")]).toEqual([true, false]);
    const kept = lines.filter((_, at) => at + 1 < Number(first) || at + 1 > Number(last));
    expect(text.split("\n").filter((line) => /^<.*>$/.test(line))).toEqual(kept);
  }
});

test("grep takes a path, globs and context, counts, and shows the match in a long line", async ({ stack }) => {
  stack.writeFile("src/a.ts", "one\nhit\ntwo\nthree\nfour\nhit\n");
  stack.writeFile("src/ui/b.tsx", "hit\n");
  stack.writeFile("c.tsv", "hit\n");
  stack.writeFile(".env", "hit=1\n");
  stack.writeFile("min.js", `${"é".repeat(20_000)}needle${"b".repeat(20_000)}\n`);
  stack.writeFile(
    "rows",
    numbered(150, (n) => `row ${n}`),
  );
  const id = `search-${process.pid}`;
  await check(
    stack,
    [
      [grep("row"), expect.stringMatching(/rows:100: row 100\n\[Cut: lines 101-150 of 150, .*result:1\.1-/)],
      [view(handleOf(id, "1.1"), { start: 150 }), "150|rows:150: row 150"],
      [grep("hit", { path: "src/ui" }), "src/ui/b.tsx:1: hit"],
      [grep("hit", { path_filter: "*.{ts,tsx}", output: "files" }), "src/a.ts\nsrc/ui/b.tsx"],
      [grep("hit", { path_filter: "!src", output: "files" }), "c.tsv"],
      [grep("hit", { path_filter: "rc/u", output: "files" }), "src/ui/b.tsx"],
      [grep("hit", { output: "count" }), "4 matching lines in 3 files.\nc.tsv: 1\nsrc/a.ts: 2\nsrc/ui/b.tsx: 1"],
      [
        grep("hit", { path: "src/a.ts", context: 1 }),
        "src/a.ts-1- one\nsrc/a.ts:2: hit\nsrc/a.ts-3- two\n--\nsrc/a.ts-5- four\nsrc/a.ts:6: hit",
      ],
      [grep("hit", { path_filter: "*.py" }), holding("*.py kept no file")],
      [grep("absent", { path_filter: "*.ts" }), "No line matches."],
      [grep("needle"), `min.js:1: [column 19901] …${"é".repeat(100)}needle${"b".repeat(194)}…`],
      [grep("hit", { path: "nowhere" }), refusal("no file or folder nowhere")],
      [grep("hit", { path: ".env" }), refusal("may hold secrets")],
      [grep("hit", { path: ".." }), refusal("outside the open folders")],
    ],
    { id, readOutside: true },
  );
});

test("arguments are read as meant or refused by name, and none is dropped", async ({ stack }) => {
  stack.writeFile(
    "a",
    numbered(600, (n) => `line ${n}.`),
  );
  const edit = (n) => ({ oldText: `line ${n}.`, newText: "[1]" });
  const edited = "Edited a: +1 -1 lines.";
  await check(stack, [
    [
      tool("view_file", { file_path: "a", offset: 500, limit: "2" }),
      "500|line 500.\n501|line 501.\n[The file has 600 lines.]",
    ],
    [view("a", { start: "600", hashes: "false" }), "600|line 600."],
    [view("a", { start: 1, offset: 2 }), refusal("offset and start disagree")],
    [view("a", { page: 2 }), refusal("no argument page. It takes path, start, end")],
    [grep("LINE 7\\.", { "-i": true, "-A": 1, glob: "a", output_mode: "content" }), "a:7: line 7.\na-8- line 8."],
    [grep("x", { type: "py" }), refusal("Use path_filter")],
    [tool("replace_text", { path: "a", edits: JSON.stringify([edit(1)]) }), edited],
    [tool("replace_text", { path: "a", edits: edit(2) }), edited],
    [
      tool("replace_text", { filePath: "a", old_string: "[1]", new_string: "true", replace_all: "true" }),
      "Edited a: +2 -2 lines.",
    ],
    [replace("a", "line 3.", "x", { regex: true }), refusal("no argument edits\\[0\\].regex")],
    [tool("create_file", { file_path: "b.json", content: '{"a": 1}' }), "Created b.json."],
    [
      tool("run_shell", { cmd: "cat b.json", timeout_ms: 60_000, description: "Show" }),
      '{"a": 1}\n[description is not an argument, and was not used.]',
    ],
    [shell("touch ran", { timeout: 60_000 }), refusal("in seconds.*Give 60,")],
    [shell("touch ran", { run_in_background: true }), refusal("Use run_shell_bg")],
    [shell("head -3 a; ls", { timeout: 7200 }), "true\ntrue\nline 3.\na\nb.json"],
  ]);
});

test("--allow, an approval and the screens see the arguments that run", async ({ stack }) => {
  const calls = [tool("run_shell", { cmd: "echo allowed" }), tool("run_shell", { workdir: ".", cmd: "echo asked" })];
  const { run, results } = await stack.calls(calls, { ...LARGE, approve: "ask", allow: ["echo allowed"] });
  expect(results.map(({ text }) => text)).toEqual(["allowed"]);
  expect(run.pending_approvals).toMatchObject([
    { args: { command: "echo asked", cwd: "." }, preview: holding("\necho asked") },
  ]);
  await stack.outlast.runs.approve(run.id);
  await stack.reaches(run.id, "completed");
  expect((await stack.cli("logs", run.id, { all: true })).all).toContain("✓ run_shell echo asked");
});

test("the model is sent back its call as it wrote it, and a part of a long line shows no part of a credential", async ({
  stack,
}) => {
  const secret = `ghp_${numbered(150, (n) => `k${n}`).replaceAll("\n", "")}`;
  stack.env.GITHUB_TOKEN = secret;
  stack.writeFile("a", `${"x".repeat(400)}${secret}${"y".repeat(400)}\n`);
  const args = { file_path: "a", column: "410" };
  stack.model.script([call("view_file", args), call("grep", { pattern: "k75" }), say("Done.")]);
  const { id } = await stack.outlast.runs.start("Look.", { model: "local/m", ...LARGE });
  await stack.reaches(id, "completed");
  expect(stack.model.requests[1].messages.at(-2).calls).toMatchObject([{ args }]);
  const texts = (await stack.events(id, "result")).map(({ text }) => text);
  expect(texts).toEqual([`1|OKEN]${"y".repeat(400)}`, holding("yyy")]);
  expect(texts.join()).not.toMatch(/k\d+k/);
});

test("a missed edit names the nearest lines and the difference, and a made one is short", async ({ stack }) => {
  stack.writeFile(
    "a",
    "function total() {\n\treturn price\u00a0* 2;\n}\nsay(“hello there”);\nx = 1;\ny = 2;\nx = 1;\n",
  );
  const { run, results } = await check(stack, [
    [
      replace("a", "price * 2", "3"),
      refusal("\n2\\|\treturn.*Line 2 has a no-break space \\(U\\+00A0\\) at column 14, where your text has a space"),
    ],
    [replace("a", 'say("hello there")', ""), refusal('Line 4 has “ \\(U\\+201C\\) at column 5, where your text has "')],
    [replace("a", "total() {\n  return price", ""), refusal("\n1\\|function.*\n2\\|.*Line 2 has a tab at column 1")],
    [replace("a", "function totals() {", ""), refusal("\n1\\|function total\\(\\) {\nLine 1 differs")],
    [replace("a", "6|y = 2;", ""), refusal("Leave out the line numbers")],
    [replace("a", "nothing alike", ""), refusal("not in a. View the file")],
    [replace("a", "x = 1", "z"), refusal("at lines 5, 7\\. .*replaceAll")],
    [replace("a", "x = 1", "z", { replaceAll: true }), "Edited a: +2 -2 lines."],
  ]);
  expect(results.at(-1).details.diff).toContain("-x = 1;\n+z;\n y = 2;\n-x = 1;\n+z;");
  expect((await stack.cli("logs", run.id, "--full", { all: true })).all).toContain("+z;");
});

test("effects after a failed edit do not run until the next reply", async ({ stack }) => {
  stack.writeFile("a", "one\n");
  const reply = [
    tool("create_file", { path: "first", text: "" }),
    replace("a", "absent", "1"),
    replace("a", "missing", "2"),
    replace("a", "one", "3"),
    tool("git_commit", { message: "Fix", paths: "a" }),
    shell("touch ran"),
    view("a"),
  ];
  const wrapped = [tool("call_tool", { name: "edit_file", args: '{"path":' }), shell("touch ran")];
  const { results } = await stack.calls([reply, wrapped, shell("ls")], LARGE);
  const [missed, skipped] = [refusal("is not in a"), refusal("Not run, because call 2 of this reply")];
  expect(results.map(({ text }) => text)).toEqual([
    "Created first, with nothing in it.",
    missed,
    missed,
    skipped,
    skipped,
    skipped,
    "1|one",
    refusal("as an object"),
    refusal("Not run, because call 1 of this reply .edit_file"),
    "a\nfirst",
  ]);
});

test("a variable in a path makes no folder, and an accent is found however it is encoded", async ({ stack }) => {
  const [composed, decomposed] = ["NFC", "NFD"].map((form) => "résumé/café".normalize(form));
  stack.writeFile(decomposed, "one\n");
  stack.writeFile("twins/e\u0301e\u0301", "1\n");
  stack.writeFile("twins/e\u0301\u00e9", "2\n");
  await check(stack, [
    [tool("create_file", { path: "$TMPDIR/x.py", text: "" }), refusal("Only a command can expand \\$TMPDIR")],
    [tool("create_file", { path: "~other/x.py", text: "" }), refusal("Only a command can expand ~other")],
    [tool("create_file", { path: "$HOME/x.py", text: "" }), refusal("outside the open folders")],
    [tool("create_file", { path: "$id.tsx", text: "" }), "Created $id.tsx, with nothing in it."],
    [replace(composed, "one", "two"), holding("Edited")],
    [view(composed), "1|two"],
    [grep("two", { path_filter: composed }), `${decomposed}:1: two`],
    [view("twins/\u00e9\u00e9"), refusal("no file")],
  ]);
  expect(readdirSync(stack.dir).sort()).toEqual(["$id.tsx", decomposed.split("/")[0], "twins"]);
});

test("a call that began with arguments which are now refused is not said to have done nothing", async () => {
  const begun = { run: { spec: { roots: [] } }, earlier: {} };
  const steps = { find: async () => runShell, onError: (error) => Promise.reject(error) };
  const result = invokeTool({ name: "run_shell", args: { command: "make", timeout: 60_000 } }, begun, steps);
  await expect(result).rejects.toThrow(/outcome is unknown/);
});

test("the nearest line is not cut inside what may be a credential", () => {
  const line = `const settings = { ${"a: 1, ".repeat(44)}key: "sk-${"x".repeat(40)}" };`;
  expect(nearMiss(line, "const  settings = {")).toContain('key: "…\n');
});
