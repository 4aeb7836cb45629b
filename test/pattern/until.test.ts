import { expect } from "vitest";
import { agentOf, attemptsRun, brokenProject, FIX, GATE, LOOSEN, STRICT } from "../support/gates.js";
import { overStdio } from "../support/mcp.js";
import { test } from "../support/pooled-stack.js";

test("an until whose gate stays red has failed, and takes a hint and more attempts", async ({ stack }) => {
  brokenProject(stack);
  attemptsRun(stack, (prompt) => (prompt.includes("Look at api.mjs") ? FIX : "true"));
  const flags = ["--model", "local/m", "--approve", "auto", "--sandbox", "process", "--max-iter", "1", "--json"];
  const notify = 'echo "$OUTLAST_STATUS" > ../status';
  const { stdout, exitCode } = await stack.cli("until", "Fix it", "--gate", GATE, "--notify", notify, ...flags);
  const { id, ...run } = JSON.parse(stdout);
  expect(run).toMatchObject({ status: "failed", achieved: false, iterations: 1 });
  expect(run.cause).toMatch(/red after 1 attempt.*outlast send.*outlast resume \w+ --max-iter/);
  expect(exitCode).toBe(1);
  await expect.poll(() => stack.readFile("../status")).toBe("failed\n");

  await stack.outlast.runs.send(id, "Look at api.mjs");
  expect(await stack.json("resume", id, "--max-iter", "2")).toMatchObject({ status: "completed", iterations: 2 });
  expect(stack.model.requests[2]).toMatchObject({ position: 2, last: expect.stringContaining("attempt 2 of 3") });
});

test("an until stops at an attempt whose calls nobody could approve, and goes on once they can be", async ({
  stack,
}) => {
  brokenProject(stack);
  attemptsRun(stack, () => FIX);
  const run = await stack.json("until", "Fix it", "--gate", GATE, "--model", "local/m", "--sandbox", "process");
  expect(run).toMatchObject({ status: "failed", cause_code: "refused", achieved: false, iterations: 1 });
  expect(await stack.json("resume", run.id, "--approve", "auto")).toMatchObject({ status: "completed", iterations: 2 });
});

test("a loosened test is not achieved, until a person accepts its diff", async ({ stack }) => {
  brokenProject(stack);
  attemptsRun(stack, () => LOOSEN);
  // With fixed roots, an MCP server may steer it.
  const agent = agentOf(stack, { fixedRoots: true });
  expect(await agent.until("Fix it", { gate: `cd ${stack.dir} && ${GATE}`, maxIter: 1 })).toMatchObject({
    achieved: false,
    last_gate: { ok: false, output: expect.stringMatching(/^The gate passes .*tests\/api\.mjs.*Nobody/s) },
  });
  expect(stack.readFile("tests/api.mjs")).not.toBe(STRICT);

  const { id } = await agent.runs.resume("last");
  const { pending_approvals } = await agent.runs.wait(id);
  expect(pending_approvals).toMatchObject([{ tool: "accept_test_changes", args: { files: ["tests/api.mjs"] } }]);
  expect(pending_approvals[0].preview).toContain("-assert(status() === 400);\n+assert([400, 404].includes(status()));");
  expect((await stack.cli("wait", id)).stderr).toMatch(/\n-assert\(status\(\) === 400\);\n.*outlast approve/s);
  const { call } = await overStdio(stack, "--write");
  expect((await call("approve_call", { id, call: pending_approvals[0].call })).error).toContain("Only a person");
  await agent.runs.approve(id);
  expect(await agent.runs.wait(id)).toMatchObject({ status: "completed", achieved: true, iterations: 1 });
});

test("a finished script checks its verdicts again once the files have changed, and repeats no work", async ({
  stack,
}) => {
  brokenProject(stack);
  attemptsRun(stack, () => FIX);
  const job = async () => {
    const agent = agentOf(stack, { name: "rechecked", sandbox: "process" });
    const { achieved, iterations } = await agent.until("Fix it", { gate: `echo >> ../gates; ${GATE}` });
    if (achieved) await agent.do("Announce it.");
    await agent.do("Write the notes.");
    return [achieved, iterations, stack.readFile("../gates").length, stack.model.requests.length];
  };
  expect(await job()).toEqual([true, 1, 2, 4]);
  expect(await job()).toEqual([true, 1, 2, 4]);
  stack.writeFile("tests/api.mjs", STRICT.replace("400", "418"));
  expect(await job()).toEqual([false, 1, 3, 4]);
  expect(await job()).toEqual([false, 1, 3, 4]);
  stack.writeFile("tests/api.mjs", STRICT);
  expect(await job()).toEqual([true, 1, 4, 4]);
});
