import { expect } from "vitest";
import { overStdio } from "../support/mcp.js";
import { test } from "../support/stack.js";

test("an outside agent keeps its seat and its connection through a crash of the worker", async ({ stack }) => {
  await stack.outlast.fleets.start("What is the answer?", { id: "duel", fleet: "external@mcp,mock@local:42" });
  const { call } = await overStdio(stack, "--seat", "duel/a0");
  await call("next_turn");
  await call("read_board");
  await stack.kill("worker");
  expect((await call("propose_answer", { value: "42", rationale: "I read it." })).text).toContain("Recorded");
  expect(await call("next_turn")).toMatchObject({ status: "over" });
  const { answer, agents } = await stack.outlast.runs.get("duel");
  expect([answer, agents[0]]).toMatchObject(["42", { alive: true, tool_calls: 2 }]);
});
