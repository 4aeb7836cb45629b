import type { Script } from "#engine";
import type { TaskInput } from "../../lib/kinds/work/tasks.js";

export const GATE = "node --test";

export const FILES: Record<string, string> = {
  "index.mjs": 'export * from "./sum.mjs";\n',
  "sum.mjs": "export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);\n",
  "sum.test.mjs": `import assert from "node:assert";
import { setTimeout } from "node:timers/promises";
import { sum } from "./index.mjs";

assert.equal(sum([1, 2, 6]), 9);
await setTimeout(500); // Long enough to lose a worker in.
`,
};

/** The first two start together and add a line at the same place in index.mjs, so the later one conflicts. */
const FUNCTIONS = [
  {
    id: "mean",
    task: "Add mean().",
    source: 'import { sum } from "./sum.mjs";\n\nexport const mean = (numbers) => sum(numbers) / numbers.length;\n',
    expected: "3",
  },
  {
    id: "range",
    task: "Add range().",
    source: "export const range = (numbers) => Math.max(...numbers) - Math.min(...numbers);\n",
    expected: "5",
  },
  {
    id: "summary",
    task: "Add summary(), which uses both.",
    after: ["mean", "range"],
    source: `import { mean } from "./mean.mjs";
import { range } from "./range.mjs";

export const summary = (numbers) => ({ mean: mean(numbers), range: range(numbers) });
`,
    expected: "{ mean: 3, range: 5 }",
  },
];

export const TASKS: TaskInput[] = FUNCTIONS.map(({ id, task, after }) => ({ id, task, after }));

const KEEP_BOTH_SIDES = "grep '^export' index.mjs > merged && mv merged index.mjs";

export const SCRIPT: Script = FUNCTIONS.flatMap(({ id, task, source, expected }) => {
  const test = `import assert from "node:assert";
import { ${id} } from "./index.mjs";

assert.deepEqual(${id}([1, 2, 6]), ${expected});
`;
  const shell = (command: string): { name: string; args: { command: string } } => ({
    name: "run_shell",
    args: { command },
  });
  const report = { task, text: `${id}() is exported from index.mjs, and has a test.` };
  const write = [
    { name: "create_file", args: { path: `${id}.mjs`, text: source } },
    { name: "create_file", args: { path: `${id}.test.mjs`, text: test } },
    shell(`echo 'export * from "./${id}.mjs";' >> index.mjs`),
  ];
  // Only a task that is sent back reaches the last two.
  return [
    { task, calls: write },
    report,
    { task, text: "Both exports belong.", calls: [shell(KEEP_BOTH_SIDES)] },
    report,
  ];
});
