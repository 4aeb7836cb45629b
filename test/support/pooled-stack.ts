import { test as base, withService, withStack } from "./stack.js";

export { BIN, tool } from "./stack.js";

/** As in stack.ts, but one service does for many files. Their tests must leave nothing in its home but runs. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
  pool: [({}, use) => withService(use), { scope: "worker" }],
  stack: ({ pool }, use) => withStack(pool, use),
});
