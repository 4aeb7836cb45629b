import { expect, test } from "vitest";
import { outcomeOf } from "../../dist/cli/render/run.js";
import type { RunView } from "../../dist/lib/client/index.js";

test.each([
  ["accept_test_changes", { files: ["a.js", "b.js"] }, "? It changed the tests: a.js, b.js"],
  ["accept_test_changes", { files: ["a.js"], patched: true }, "? It patched installed packages: a.js"],
  ["accept_tasks", { tasks: [{ id: "a" }, { id: "b" }] }, "? The planner proposes 2 tasks"],
  ["run_shell", { command: "make" }, "? run_shell make"],
])("a list of runs says what an approval of %s is about", (tool, args, expected) => {
  const run = { pending_questions: [], pending_approvals: [{ tool, args }] } as unknown as RunView;
  expect(outcomeOf(run)).toBe(expected);
});
