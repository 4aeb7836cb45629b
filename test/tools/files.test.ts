import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { seededIntegers } from "../support/random.js";
import { test, tool } from "../support/stack.js";

const view = (path, more = {}) => tool("view_file", { path, ...more });
const create = (path, text = "new\n") => tool("create_file", { path, text });
const replace = (path, ...pairs) =>
  tool("replace_text", { path, edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
const holding = (text) => expect.stringContaining(text);
const refusal = (why) => expect.stringMatching(new RegExp(`^ERROR: .*${why}`, "s"));

/** Makes the calls in one reply. Each case is a call and the text that it must give, or the diff if it changes a file. */
async function check(stack, cases, options = {}) {
  const { run, results } = await stack.calls([cases.map(([call]) => call)], options);
  const textOf = ({ text, details }) => (text.startsWith("Edited ") ? details.diff : text);
  const texts = cases.map((_, index) => textOf(results.find(({ call }) => call === `1.${index + 1}`) ?? { text: "" }));
  expect(texts).toEqual(cases.map(([, text]) => text));
  expect(run.status).toBe("completed");
  return texts;
}

function plant(stack, files) {
  for (const [name, content] of Object.entries(files)) stack.writeFile(name, content);
}

test("an edit keeps a file's endings, byte order mark and mode, and takes new text literally", async ({ stack }) => {
  stack.writeFile("run.sh", "\ufeffone\r\ntwo\r\n", { mode: 0o751 });
  plant(stack, { mixed: "a\r\nb\nc\r\nd", price: "cost\n", twice: "a\nb\n", whole: "\ufeffa\r\n", target: "a\n" });
  symlinkSync("target", stack.path("link"));
  await check(stack, [
    [replace("run.sh", ["one\ntwo", "1\n1.5\n2"]), holding("-one\n-two\n+1\n+1.5\n+2")],
    [replace("mixed", ["a\nb\nc", "a\nB\nc"]), holding("+B")],
    [replace("price", ["cost", "$& $1 $$"]), holding("+$& $1 $$")],
    [replace("twice", ["a", "A"]), holding("+A")],
    [replace("twice", ["b", "B"]), holding("+B")],
    [create("whole", "x\ny\n"), holding("+y")],
    [replace("link", ["a", "b"]), holding("+b")],
    [create("deep/er/file"), "Created deep/er/file."],
  ]);
  expect(["run.sh", "mixed", "price", "twice", "whole", "target"].map((name) => stack.readFile(name))).toEqual([
    "\ufeff1\r\n1.5\r\n2\r\n",
    "a\r\nB\nc\r\nd",
    "$& $1 $$\n",
    "A\nB\n",
    "\ufeffx\r\ny\r\n",
    "b\n",
  ]);
  expect(statSync(stack.path("run.sh")).mode & 0o777).toBe(0o751);
  expect(lstatSync(stack.path("link")).isSymbolicLink()).toBe(true);
  expect(readdirSync(stack.dir).filter((name) => name.startsWith("."))).toEqual([]);
});

test("what cannot be done goes back to the model with its cause, and changes nothing", async ({ stack }) => {
  const latin = Buffer.from("café\n", "latin1");
  const wide = Buffer.from("\ufeffa", "utf16le");
  plant(stack, { a: "one two two\n", latin, wide, big: "x".repeat(2_100_000), "sub/file": "" });
  execFileSync("mkfifo", [stack.path("pipe")]);
  await check(stack, [
    [replace("a", ["one", "1"], ["three", "3"]), refusal("edit 2 is not in a")],
    [replace("a", ["two", "2"]), refusal("more than once")],
    [replace("a", ["one t", "1"], ["e two", "2"]), refusal("overlap")],
    [replace("a", ["one", "one"]), refusal("as it is")],
    [replace("latin", ["caf", "th"]), refusal("not UTF-8")],
    [replace("none", ["a", "b"]), refusal("no file none")],
    [create("a/b"), refusal("not a (directory|folder)")],
    [view("latin"), expect.stringMatching(/caf\ufffd\n.*not UTF-8/)],
    [view("wide"), refusal("not UTF-8")],
    [view("big"), refusal("over 2 MB")],
    [view("sub"), refusal("a folder")],
    [view("pipe"), refusal("not a file")],
    [view("a\0"), refusal("NUL")],
    [view("a", { start: 5 }), refusal("has 1 line")],
    [view("a", { start: null }), holding("|one two two")],
    [view(7), refusal("Bad arguments for view_file.*path")],
    [tool("replace_text", { path: "a" }), refusal("Bad arguments.*edits")],
    [tool("open_file", { path: "a" }), refusal("no tool named open_file.*view_file")],
    [tool("grep", { pattern: "(" }), refusal("regex")],
    [tool("ls", { path: "a" }), refusal("not a folder")],
  ]);
  expect(stack.readFile("a")).toBe("one two two\n");
  expect(readFileSync(stack.path("latin"))).toEqual(latin);
});

test("edit_file takes the addresses that view_file gave, and refuses stale ones", async ({ stack }) => {
  plant(stack, { a: "a\r\nb\r\nc\r\nd\r\ne", b: "a\nb\nc\nd\ne" });
  const [shown] = await check(stack, [[view("a", { hashes: true }), expect.stringMatching(/^1\|\w{4}\|a\n2\|/)]]);
  const [a, b, c, d, e] = shown.match(/^\d\|\w+\|/gm);
  const edit = (path, ...commands) => tool("edit_file", { path, commands });
  await check(stack, [
    [view("a", { end: 1, hashes: true }), `${a}a\n[The file has 5 lines.]`],
    [edit("a", [a, "i", "top"], [`${b},${c}`, "c", "x\ny\nz"], [d, "d"], [e, "a", "end"]), holding("+top")],
    [edit("a", [a, "d"]), refusal("View the file again")],
    [edit("b", [`${c},${a}`, "d"]), refusal("backwards")],
    [edit("b", [a, "s", "x"]), refusal("action must be")],
    [edit("b", [`${a},${b},${c}`, "d"]), refusal("FIRST,LAST")],
  ]);
  expect(stack.readFile("a")).toBe("top\r\na\r\nx\r\ny\r\nz\r\ne\r\nend");
  expect(stack.readFile("b")).toBe("a\nb\nc\nd\ne");
});

test("edit_file finds its line in a file that was converted to CRLF twice", async ({ stack }) => {
  plant(stack, { a: "one\r\r\ntwo\r\r\nthree\r\nfour\r\n" });
  const [shown] = await check(stack, [[view("a", { hashes: true }), holding("|three\n")]]);
  const [third] = shown.match(/^3\|\w+\|/m);
  await check(stack, [[tool("edit_file", { path: "a", commands: [[third, "c", "3"]] }), holding("+3")]]);
  expect(stack.readFile("a")).toBe("one\r\r\ntwo\r\r\n3\r\nfour\r\n");
});

test("a file that turns binary after a match does not garble the next file's path", async ({ stack }) => {
  plant(stack, { "a.log": `needle${"\n".repeat(200_000)}\0`, b: "needle\n" });
  await check(stack, [[tool("grep", { pattern: "needle" }), "a.log:1: needle\nb:1: needle"]]);
});

test("in 25 seeded files with mixed endings, every byte outside an edit stays as it was", async ({ stack }) => {
  const below = seededIntegers(2);
  const pieces = ["a", "a", " ", "\t", "é", "😀", "😁", "$&", "\n", "\r\n", "\r\n", "\rx", "\u2028"];
  const noise = () => Array.from({ length: below(12) }, () => pieces[below(pieces.length)]).join("");
  const plain = (text) => text.replaceAll("\r\n", "\n");
  const files = Array.from({ length: 25 }, (_, index) => ({
    name: `f${index}`,
    before: (below(2) ? "\ufeff" : "") + noise(),
    old: `<${noise()}>`,
    fresh: plain(`${noise()}!${noise()}`),
    after: noise(),
  }));
  for (const { name, before, old, after } of files) stack.writeFile(name, before + old + after);
  await check(
    stack,
    files.map(({ name, old, fresh }) => [replace(name, [plain(old), fresh]), holding(`+++ ${name}`)]),
  );
  for (const { name, before, fresh, after } of files) {
    const text = stack.readFile(name);
    const end = text.length - after.length;
    const parts = [text.slice(0, before.length), plain(text.slice(before.length, end)), text.slice(end)];
    expect(parts).toEqual([before, fresh, after]);
  }
});

test("ls, grep and search_code find what git does not ignore", async ({ stack }) => {
  plant(stack, {
    ".gitignore": "built/\n",
    "built/out.js": "retry\n",
    "src/net.ts": "// retry\r\nfunction retryWithBackoff() {}\r\n",
    "src/[id].py": "a.b(\n--files\n",
    "z.md": "Retry\n",
  });
  const backoff = "src/net.ts:2: function retryWithBackoff() {}";
  await check(stack, [
    [tool("ls"), "built/\nsrc/\n.gitignore  7\nz.md  6"],
    [tool("ls", { recursive: true, pattern: "*.{ts,js}" }), "src/net.ts  42"],
    [tool("ls", { recursive: true, pattern: "**/*ignore" }), ".gitignore  7"],
    [tool("ls", { path: "src", pattern: "[id]" }), "[id].py  13"],
    [tool("grep", { pattern: "retry$" }), "src/net.ts:1: // retry"],
    [tool("grep", { pattern: "retry", ignore_case: true, path_filter: "*.md" }), "z.md:1: Retry"],
    [tool("grep", { pattern: "retry(?=W)", path_filter: "./src" }), backoff],
    [tool("grep", { pattern: "a.b(", regex: false }), "src/[id].py:1: a.b("],
    [tool("grep", { pattern: "--files" }), "src/[id].py:2: --files"],
    [tool("grep", { pattern: "absent" }), "No line matches."],
    [tool("search_code", { query: "retry backoff" }), `${backoff}\nsrc/net.ts:1: // retry\nz.md:1: Retry`],
  ]);
  expect(readFileSync(join(stack.home, "state/service.log"), "utf8")).not.toContain("ExperimentalWarning");
});

test("a path that lands outside the roots is refused, until --read-outside or add_root", async ({ stack }) => {
  plant(stack, { "../project-old/a": "old\n", "sub/b": "inside\n" });
  symlinkSync("../project-old", stack.path("out"));
  symlinkSync("../project-old/new", stack.path("dangling"));
  symlinkSync("loop", stack.path("loop"));
  const outside = refusal("outside the open folders");
  await check(stack, [
    ...["out/a", "../project-old/a", `${stack.dir}-old/a`, "out/../project-old/a"].map((path) => [view(path), outside]),
    [create("dangling"), outside],
    [create("none/../../project-old/new"), outside],
    [tool("ls", { path: "out" }), outside],
    [tool("grep", { pattern: "old" }), "No line matches."],
    [view("loop"), refusal("loop of links")],
    [view("out/../project/sub/b"), holding("inside")],
  ]);
  const readOnly = [
    [view("out/a"), holding("|old")],
    [create("dangling"), outside],
  ];
  await check(stack, readOnly, { readOutside: true });
  expect(existsSync(`${stack.dir}-old/new`)).toBe(false);

  const widened = [
    [tool("add_root", { path: "sub/b" }), refusal("not a folder")],
    [tool("add_root", { path: "out" }), `${stack.dir}-old is open.`],
    [create("dangling"), `Created ${stack.dir}-old/new.`],
    [tool("grep", { pattern: "^old" }), `${stack.dir}-old/a:1: old`],
  ];
  await check(stack, widened, { approve: "none" });
  await check(stack, [[replace("a", ["old", "linked"]), holding("+linked")]], { roots: ["out"] });
});

test("under --approve auto, only a person widens the roots", async ({ stack }) => {
  const { run } = await stack.calls([
    tool("add_root", { path: "~" }),
    create("~/.bashrc"),
    tool("add_root", { path: "/" }),
  ]);
  expect(run).toMatchObject({ status: "waiting", pending_approvals: [{ tool: "add_root" }] });
  await stack.outlast.runs.deny(run.id);
  await expect
    .poll(async () => (await stack.outlast.runs.get(run.id)).pending_approvals[0]?.preview)
    .toMatch(/^Open \/ /);
  expect(existsSync(`${stack.env.HOME}/.bashrc`)).toBe(false);
  await stack.outlast.runs.approve(run.id);
  expect((await stack.reaches(run.id, "completed")).roots).toEqual([stack.dir, "/"]);
});

test("secrets, Outlast's state and git's own files are closed, even with --read-outside", async ({ stack }) => {
  const secrets = [
    ".env",
    "api/.env.local",
    "docker/prod.env",
    "tls/SERVER.PEM",
    "../../user/.ssh/config",
    "../../home/.env",
  ];
  plant(stack, Object.fromEntries(secrets.map((name) => [name, "PLANTED=1\n"])));
  plant(stack, { ".env.example": "KEY=\n", ".git/config": "" });
  symlinkSync(".env", stack.path("notes"));
  const closed = refusal("may hold secrets");
  await check(
    stack,
    [
      ...[...secrets, "notes", "~/.ssh/config", `${stack.home}/state/service.log`].map((path) => [view(path), closed]),
      [create(".env"), closed],
      [tool("add_root", { path: "~/.ssh" }), closed],
      [view(".env.example"), holding("KEY=")],
      [tool("ls", { recursive: true }), ".env.example  5"],
      ...[".git/config", ".git/hooks/pre-commit", "sub/.git"].map((path) => [create(path), refusal("git's own")]),
      [tool("add_root", { path: "../.." }), `${realpathSync(stack.path("../.."))} is open.`],
      [tool("grep", { pattern: "PLANTE[D]=" }), "No line matches."],
      [create(`${stack.home}/config.toml`), refusal("Outlast's configuration")],
    ],
    { readOutside: true, approve: "none" },
  );
});

test("in an 8k window, results fit 2,048 characters and say how to get the rest", async ({ stack }) => {
  plant(stack, { long: "a line of some greater length\n".repeat(500), wide: `${"😀".repeat(5000)}\n` });
  for (let index = 0; index < 200; index++) stack.writeFile(`many/a-file-with-a-long-name-${index}`, "");
  const texts = await check(
    stack,
    [
      [view("long"), expect.stringMatching(/\n(\d+)\|.*length\n\[Cut: lines 1-\1 of 500\. Continue with start=/)],
      [view("long", { start: 499 }), expect.stringMatching(/^499\|.*\n500\|.*length$/)],
      [view("wide"), holding("Continue with start=1, column=")],
      [
        tool("grep", { pattern: "line" }),
        expect.stringMatching(/^(long:\d+: a line of some greater length\n)+\[Cut: .* Narrow/),
      ],
      [tool("grep", { pattern: "line", path_filter: "none" }), holding("kept no file")],
      [
        tool("ls", { path: "many" }),
        expect.stringMatching(/^(a-file-\S+ {2}0\n)+\[Cut: lines \d+-200 of 200, .* Narrow/),
      ],
    ],
    { context: 8192 },
  );
  for (const text of texts) expect([text.length <= 2048, text.isWellFormed()]).toEqual([true, true]);
});

test("escape codes in a file or a command's output reach the terminal as text", async ({ stack }) => {
  stack.writeFile("a", "\x1b[2Jone\n");
  const calls = [replace("a", ["one", "two"]), view("\x1b[2Jnone"), tool("run_shell", { command: "cat a; false" })];
  const { run } = await stack.calls([calls], { sandbox: "process" });
  const { all } = await stack.cli("logs", run.id, { all: true });
  expect(all).toContain("\\x1b[2J");
  expect(all).not.toContain("\x1b");
});
