import fc from "fast-check";
import { expect, test } from "vitest";
import { isAllowed, isAlwaysAllowed, rule, savableCommand } from "../../dist/lib/engine/approval.js";
import { UNCONFINED } from "../../dist/lib/engine/sandbox.js";

const PATTERNS = ["npm test", "git diff *", "pytest tests/*"];

test.each([
  "npm test",
  "npm test -- --grep 'a; b'",
  "npm test 2>&1",
  "npm  test && git diff --stat",
  "pytest tests/unit/test_a.py -x",
])("%s needs no approval", (command) => {
  expect(isAllowed(command, PATTERNS)).toBe(true);
});

test.each([
  "",
  "npm tester",
  "npm",
  "pytest src",
  "npm test; touch x",
  "npm test | sh",
  "npm test & touch x",
  "npm test\ntouch x",
  "npm test $(touch x)",
  'npm test "$(touch x)"',
  "npm test `touch x`",
  "npm test > package.json",
  "npm test <(touch x)",
  "npm test \\\n; touch x",
  "npm test #'\ntouch x #'",
  "NODE_OPTIONS=--require=./x npm test",
])("%j needs approval", (command) => {
  expect(isAllowed(command, PATTERNS)).toBe(false);
});

test("no way of joining another command to an allowed one gets past", () => {
  const joint = fc.constantFrom(";", "&&", "||", "|", "&", "\n", "|&", "$(", "`", "<(", ">(", ";(", ";{ ");
  const blank = fc.constantFrom("", " ", "\t", " 2>&1 ", " 'quoted' ", ' "quoted" ');
  const chained = fc.tuple(blank, joint, fc.constantFrom("", " "), fc.constantFrom("", ")", "`", "; npm test"));
  fc.assert(
    fc.property(chained, ([before, join, after, end]) => {
      expect(isAllowed(`npm test ${before}${join}${after}touch x${end}`, PATTERNS)).toBe(false);
    }),
    { seed: 1, numRuns: 500 },
  );
});

const SAVED = { commands: ["rm -r build", "rm '*.tmp'", "cd app && make", "ls *"], patterns: ["npm test"] };

test.each([
  ["rm -r build", true],
  ["rm  -r build 2>&1 && npm test -- --bail", true],
  ["cd app && make", true],
  ["rm -r build src", false],
  ["rm *.tmp", false],
  ["ls /etc", false],
  ["make", false],
  ["cd app && make && touch x", false],
  ["rm -r build; touch x", false],
  ["npm test | sh", false],
  ["npm test $(touch x)", false],
])("with commands saved for a project, %j is allowed: %s", (command, expected) => {
  expect(isAlwaysAllowed(command, SAVED)).toBe(expected);
});

test.each([
  ["make", "app", true],
  ["make && npm test", "app", true],
  ["rm -r build", "app", false],
  ["make", "app/lib", false],
  ["rm -r build", "../another", false],
])("a saved command holds only in its folder: %j in %j is allowed: %s", (command, folder, expected) => {
  expect(isAlwaysAllowed(command, SAVED, folder)).toBe(expected);
});

test("only a plain shell command in the sandbox can be saved", () => {
  const savable = (command, call = {}) =>
    savableCommand({ tool: "run_shell", preview: "", args: { command }, ...call });
  expect(savable("make && make test\n")).toBe("make && make test");
  expect(savable('eval "$(cat next)"')).toBeUndefined();
  expect(savable("make", { preview: UNCONFINED })).toBeUndefined();
  expect(savable("make", { tool: "mcp__ci__run" })).toBeUndefined();
});

test("auto never opens the network, and off refuses all but reads and allowed commands", () => {
  expect(rule({ approve: "auto", allow: [] }, "open-network")).toBe("ask");
  expect(rule({ approve: "none", allow: [] }, "open-network")).toBe("allow");
  expect(rule({ approve: "off", allow: [] }, "read")).toBe("allow");
  expect(rule({ approve: "off", allow: PATTERNS }, "command", "npm test")).toBe("allow");
  expect(rule({ approve: "off", allow: PATTERNS }, "command", "npm publish")).toBe("refuse");
});
