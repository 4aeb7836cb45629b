import type { Script } from "#engine";

export const TASK = "The test in this repository fails. Find out why and fix it.";

/** The demo reads this file to see when the tests start, and how often they did. */
export const STARTS_LOG = "test-starts.log";

export const FILES: Record<string, string> = {
  ".gitignore": `${STARTS_LOG}\n`,
  "median.mjs": `export function median(numbers) {
  const sorted = [...numbers].sort();
  const middle = Math.floor(sorted.length / 2);
  return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
}
`,
  "median.test.mjs": `import assert from "node:assert";
import { appendFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { median } from "./median.mjs";

appendFileSync("${STARTS_LOG}", "started\\n");

test("the median of 2, 10 and 9 is 9", async () => {
  assert.equal(median([2, 10, 9]), 9);
  await setTimeout(2000); // Long enough to lose a worker in.
});
`,
};

const RUN_TESTS = { name: "run_shell", args: { command: "node --test" } };
const FIX = { oldText: ".sort()", newText: ".sort((a, b) => a - b)" };

export const SCRIPT: Script = [
  {
    text: "I'll run the test and read the code.",
    calls: [RUN_TESTS, { name: "view_file", args: { path: "median.mjs" } }],
  },
  {
    text: "sort() compares as text, so 10 comes before 2.",
    calls: [{ name: "replace_text", args: { path: "median.mjs", edits: [FIX] } }],
    delay_ms: 400,
  },
  { text: "Now the test again.", calls: [RUN_TESTS], delay_ms: 400 },
  { text: "Fixed: median() sorted its numbers as text (median.mjs:2).", delay_ms: 400 },
];
