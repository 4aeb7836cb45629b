import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseTaskFile, readTaskFile } from "../../dist/lib/kinds/work/client/task-file.js";
import { checkTasks } from "../../dist/lib/kinds/work/tasks.js";

const BACKGROUND = "\n\nBackground, from the list that this task is in:\n\n";

const read = (text, name) => checkTasks(parseTaskFile(text, name).tasks);
const texts = (text, name) => read(text, name).map(({ task }) => task);
const ownTexts = (text) => texts(text).map((task) => task.split(BACKGROUND)[0]);
const order = (text) => read(text).map(({ id, after }) => [id, ...after].join(" < "));

describe("a list of tasks", () => {
  test("gets short, distinct ids from text in any script", () => {
    const existing = [{ id: "Fix-parser", task: "x", after: [] }];
    const list = ["Fix the parser", "Fix the parser", "Übersetze die Straße", "修复解析器", "x".repeat(99), "12"];
    expect(checkTasks(list, existing).map(({ id }) => id)).toEqual([
      ...["fix-parser-2", "fix-parser-3", "ubersetze-die-strasse", "task-5", "x".repeat(28), "task-7"],
    ]);
  });

  test("may come after the tasks of a run in flight, but not take their ids", () => {
    const existing = checkTasks([
      { id: "a", task: "A" },
      { id: 2, task: "B" },
    ]);
    expect(checkTasks([{ id: "c", task: "C", after: "a, 2", gate: "make" }], existing)).toEqual([
      { id: "c", task: "C", after: ["a", "2"], gate: "make" },
    ]);
    expect(() => checkTasks([{ id: "a", task: "A" }], existing)).toThrow('already has a task "a"');
    expect(() => checkTasks(Array(499).fill("x"), existing)).toThrow("501 tasks, and a run takes at most 500");
  });

  const task = (id, after?) => ({ id, task: "Do it", after });
  test.each([
    [[task("z", "a"), task("a", "b"), task("b", "c"), task("c", "a")], "start: a after b after c after a."],
    [[task("a", "a")], "a after a"],
    [[task("parser"), task("docs", "parsr")], 'no task has that id. Did you mean "parser"?'],
    [[task("a"), task("a")], 'Two tasks have the id "a"'],
    [[task("a"), task("A")], "differ only in case"],
    [["x", { id: "b", task: " " }], 'Task 2 (b): "task" is empty'],
    [[{ task: "x", depends_on: ["a"] }], 'unknown key "depends_on". Did you mean "after"?'],
    [[null], "Task 1 must be text"],
    [[], "no tasks"],
    ...["a..b", "a.", "-a", "a/b", "a b", "a.lock", "é", "a".repeat(65)].map((id) => [[task(id)], "an id is at most"]),
  ])("is refused with its cause, %#", (list, cause) => {
    expect(() => checkTasks(list)).toThrow(cause);
  });
});

describe("YAML", () => {
  test("has settings, and every value stays as it was typed", () => {
    const file = parseTaskFile(`# Tonight
gate: true
setup: npm ci # first
protect: fixtures/**
tasks:
  - id: 1.10
    task: Fix issue #12
    after:
  - id: 007
    task: "Quoted" # a comment
    after: [1.10]
    gate: npm run docs # in addition
  - Treat a line that starts with # as a comment
  - Fix the parser: it crashes on #7
  - #3 is a duplicate
`);
    expect(file).toMatchObject({ gate: "true", setup: "npm ci", protect: ["fixtures/**"] });
    expect(file.notes).toEqual([expect.stringContaining('Line 13: "# as a comment" is kept')]);
    expect(checkTasks(file.tasks)).toMatchObject([
      { id: "1.10", task: "Fix issue #12", after: [] },
      { id: "007", task: "Quoted", after: ["1.10"], gate: "npm run docs" },
      { task: "Treat a line that starts with # as a comment" },
      { task: "Fix the parser: it crashes on #7" },
      { task: "#3 is a duplicate" },
    ]);
  });

  test("may be a bare list, or JSON", () => {
    const expected = ["1.10", "b < 1.10"];
    expect(order("- id: 1.10\n  task: A\n- task: B\n  after: 1.10\n")).toEqual(expected);
    expect(order('{"tasks":[\n\t{"id":1.10,"task":"A"},{"task":"B","after":[1.10],"gate":null}]}')).toEqual(expected);
    expect(texts('["A", "B"]')).toEqual(["A", "B"]);
  });

  test.each([
    ["tasks:\n  - task: Fix: the parser\n", /t.yaml, line 2: .* put it in quotes/],
    ["tasks:\n  - task: !important fix\n", /line 2: .* put it in quotes/],
    ["tasks:\n  - task: Fix issue #12\n      and the rest\n", /t.yaml, line \d/],
    ["tasks:\n  - task: A\n    task: B\n", /line 3: Map keys must be unique/],
    ["- A\n---\n- B\n", /second document/],
    ["task:\n  - A\n", /Did you mean "tasks"/],
    ["gate: [a, b]\ntasks: [A]\n", /"gate" must be one command/],
    ["# nothing\n", /no tasks/],
  ])("is refused with its cause, %#", (text, cause) => {
    expect(() => read(text, "t.yaml")).toThrow(cause);
  });
});

describe("Markdown and plain text", () => {
  test.each([
    "- Fix it\n- Ship it",
    "* Fix it\r\n\r\n+ Ship it\r\n",
    "\uFEFF# TODO\n\n 9. Fix it\n10) Ship it",
    "TODO\n====\n• Fix it\n-Ship it\n- \n",
    "Tasks:\n  [ ] Fix it\n  [x] Old\n  [] Ship it",
    "- [ ] Fix it\n- [X] Old\n  - [x] part\n- ~~Older~~\n<!--\n- Hidden\n-->\n- [ ] Ship it\n\n## Done\n- Oldest",
    "Fix it\nShip it\n",
    "```markdown\n-\u00a0Fix it\n- [\u00a0] Ship it\n```\n",
    "TODO: Fix it\nTODO: Ship it\n### Shipped column ✓\n- Old",
    "# Tasks\n\nFix it\n\nShip it\n",
    "# Fix it\n# Ship it\n",
    "# Tasks\n## 1. Fix it\n## [x] Old\n## Task 3: Ship it\n",
  ])("gives the same two tasks: %j", (text) => {
    expect(texts(text)).toEqual(["Fix it", "Ship it"]);
  });

  test("what is nested in an item belongs to it", () => {
    const text = "1. Fix it\n  - [x] a\n  - b\n\n   More.\n```sh\n# no heading\n- no item\nafter: 2\n```\n2. Ship\nit";
    expect(read(text)).toMatchObject([
      { task: "Fix it\n- [x] a\n- b\n\n More.\n\n```sh\n# no heading\n- no item\nafter: 2\n```", after: [] },
      { task: "Ship\nit" },
    ]);
  });

  test("a heading is a task with its body, bullets too", () => {
    const expected = ["Parser\n\nAccept:\n\n- weeks\n- ordinals", "Docs\n\nSay so."];
    expect(texts("# Tasks\n## Parser\nAccept:\n- weeks\n- ordinals\n## Docs\nSay so.")).toEqual(expected);
    expect(texts("## 1. 解析器\n- [ ] a\n- [ ] b\n## 2. 文档\n- [ ] c")).toEqual([
      "解析器\n\n- [ ] a\n- [ ] b",
      "文档\n\n- [ ] c",
    ]);
    expect(ownTexts("## Add weeks\n- parse\n- print\n## Fix leap years\n- 1900")).toHaveLength(2);
    expect(ownTexts("## Parser\nWeeks.\n### Acceptance criteria\n- [ ] a\n- [ ] b\n## Docs\nSay so.")).toHaveLength(2);
    expect(ownTexts("# Plan\n## Phase 1\n### Parser\nWeeks.\n## Phase 2\n### Docs\nSay so.")).toHaveLength(2);
  });

  test("what is said to all follows each task's own text", () => {
    const file = parseTaskFile(
      "# Dates\nUse no library.\n## Parser\n- Weeks\n- [x] Days\n- [x] Years\n## Printer\n- Zones\n## Notes\n- Keep the API",
    );
    const shared = `${BACKGROUND}Listed under: Dates\n\nUse no library.\n\nNotes\n- Keep the API\n\nListed under:`;
    expect(file.tasks).toEqual([{ task: `Weeks${shared} Parser` }, { task: `Zones${shared} Printer` }]);
    expect(file.notes).toEqual([
      expect.stringContaining('"Notes" is read as background'),
      "2 ticked items were left out.",
    ]);
    expect(texts("Rules:\n- No library\n\nTasks:\n- Weeks\n\nBe brief.")).toEqual([
      `Weeks${BACKGROUND}Rules:\n- No library\n\nBe brief.`,
    ]);
  });

  test("prose beside a list is background, unless its heading says that it holds tasks", () => {
    expect(texts("## Setup\nRun make.\n## Tasks\n- Weeks")).toEqual([`Weeks${BACKGROUND}Setup\nRun make.`]);
    expect(ownTexts("# Dates\n- Weeks\n- Zones\n## Licence\nMIT")).toEqual(["Weeks", "Zones"]);
    expect(ownTexts("## Bugs\nEmpty input crashes.\n## Ideas\nNone yet\n## Next\n- Weeks")).toEqual([
      "Empty input crashes.",
      "Weeks",
    ]);
  });

  test.each([
    "Issue #12: the parser crashes",
    "404: the page is blank",
    "2.0 release notes",
    "Replace OK with ✅",
    "Add a user record\n- id: uuid\n- name: text",
    "Recolour the button\nBefore: red\nAfter: green",
    "Show a banner (after login)",
  ])("no word of a task is dropped: %j", (text) => {
    expect(texts(`- Fix login\n- ${text.replaceAll("\n", "\n  ")}`)[1]).toBe(text);
  });

  test("dependencies name an id, a label, a number or a title", () => {
    expect(order("- parser: Accept weeks\n- Document it (after parser)")).toEqual(["parser", "document < parser"]);
    expect(order("1. [x] Old\n2. Parse\n3. Print\n   Depends on: 1, #2")).toEqual(["parse", "print < parse"]);
    expect(order("## Fix the parser\n## Docs\n**After:** parser\nid: d")).toEqual(["fix-parser", "d < fix-parser"]);
    expect(read("---\ngate: make\n---\n- Parse\n- Print, after: Parse\n  - gate: `make docs`")[1]).toEqual({
      ...{ id: "print", task: "Print", after: ["parse"], gate: "make docs" },
    });
  });

  test("words that only look like a dependency stay in the text, with a note", () => {
    expect(parseTaskFile("- Clear the cache (after a logout)\n- Ship it")).toEqual({
      tasks: [{ task: "Clear the cache (after a logout)" }, { task: "Ship it" }],
      notes: ['Line 1: "a logout" names no task, so this task does not wait for it.'],
    });
  });

  test.each([
    ["- Fix the parser\n- Test the parser\n- Docs (after parser)", /line 3: "parser" could be the task on line 1 or 2/],
    ["- parser: Weeks\n- Docs\n  after: parsr", /Did you mean "parser"/],
    ["## Parser\n- a\n- b\n## Docs\nSay so.", /line 4: "Docs" reads as one task, but "Parser" on line 1 as a list/],
    ["- A\n```\n- B", /line 2: This code fence is never closed/],
    ["- A\n".repeat(501), /501 tasks, and a run takes at most 500/],
    ["## Bugs\nAs follows:", /no tasks. "Bugs" holds no task, so its text was left out/],
    ["# Tasks\n\n| id | task |\n|---|:-:|\n| a | Fix it |", /line 3: A table is not read as tasks/],
    ["- [x] A", /no tasks. 1 ticked item was left out/],
  ])("is refused with its cause, %#", (text, cause) => {
    expect(() => read(text)).toThrow(cause);
  });
});

test("text pasted from a web page or a terminal reads as it looks", () => {
  expect(parseTaskFile("gate:\u00a0npm\u00a0test\ntasks:\n\u00a0\u00a0- Fix it", "tasks.yaml")).toEqual({
    gate: "npm test",
    tasks: ["Fix it"],
    notes: [],
  });
  expect(texts("\x1b[31m- [ ] Fix it\x1b[0m\n- [ ] Ship it")).toEqual(["Fix it", "Ship it"]);
});

test("a file that cannot be read is named", () => {
  const folder = mkdtempSync(join(tmpdir(), "tasks-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "todo.md");
  expect(() => readTaskFile(path)).toThrow(`${path}: There is no such file.`);
  expect(() => readTaskFile(folder)).toThrow("is a folder");
  writeFileSync(path, "- Café", "latin1");
  expect(() => readTaskFile(path)).toThrow("not UTF-8");
  writeFileSync(path, "- Café");
  expect(readTaskFile(path).tasks).toEqual([{ task: "Café" }]);
});

test("of two headings over bullets, one that says what to do makes both tasks", () => {
  const { tasks } = parseTaskFile("## Dark mode\n- a toggle\n- persists\n\n## Fix CSV export\n- UTF-8\n- header row\n");
  expect(tasks.map(({ task }) => task.split("\n")[0])).toEqual(["Dark mode", "Fix CSV export"]);
});
