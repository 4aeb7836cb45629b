import { existsSync } from "node:fs";
import { expect } from "vitest";
import { plant } from "../support/journal.js";
import { call, held, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const echo = ({ last }) => say(last);
const isChild = ({ system }) => system.includes("# Your part");
const search = (...questions) => call("delegate_search", { questions });
const write = call("create_file", { path: "made.txt", text: "made" });

/** `children` holds each sub-agent's replies, by its question. */
async function start(stack, parent, children, options = {}) {
  stack.model.script((request) => (isChild(request) ? children[request.messages[0].text] : parent));
  return (await stack.outlast.runs.start("Lead.", { model: "local/m", ...options })).id;
}

async function nextTurn({ outlast }, resume) {
  return (await outlast.runs.start("Collect.", { resume })).id;
}

test("four sub-agents work at once, on their own model, and answer in order, each failure by name", async ({
  stack,
}) => {
  stack.env.OUTLAST_MODEL_SUBAGENT = "local/small";
  const gates = [
    say("First."),
    httpError(400, { message: "No such model." }),
    say("the ".repeat(20)),
    say("Fourth."),
  ].map(held);
  const [a, b, c, d] = gates;
  const id = await start(stack, [search(..."abcde"), echo], { a, b, c, d, e: say("Fifth.") });
  await Promise.all(gates.map(({ reached }) => reached));
  expect(await stack.events(`${id}/5`, "briefed")).toEqual([]);
  d.release();
  await stack.reaches(`${id}/5`, "completed");
  for (const gate of gates) gate.release();

  const run = await stack.outlast.runs.wait(id);
  expect(run.answer).toMatch(/First.*2 \(failed\).*No such model.*3 \(failed\).*over and over.*Fourth.*Fifth/s);
  expect(run.usage.input_tokens).toBe(600);
  expect(await stack.events(id, "result")).toMatchObject([{ details: { summary: "3 of 5 answered" } }]);
  expect(stack.model.requests.filter(isChild).map(({ model }) => model)).toEqual(Array(5).fill("small"));
});

test.for([
  [{ approve: "auto" }, "no tool named create_file"],
  [{ approve: "off", subagentWrites: true }, "Refused"],
])("with %o a sub-agent can neither write nor delegate", async ([options, refusal], { stack }) => {
  const id = await start(stack, [search("a"), echo], { a: [write, search("b"), say("Blocked.")] }, options);
  await stack.outlast.runs.wait(id);
  const results = (await stack.events(`${id}/1`, "result")).map(({ text }) => text);
  expect(results).toEqual([expect.stringContaining(refusal), expect.stringContaining("no tool named delegate_search")]);
  expect(existsSync(stack.path("made.txt"))).toBe(false);
});

test("a background writer needs --subagent-writes", async ({ stack }) => {
  const id = await start(stack, [call("delegate_async", { question: "a", writes: true }), echo], {});
  expect((await stack.outlast.runs.wait(id)).answer).toContain("--subagent-writes");
});

test("a sub-agent's approval shows on the root, and is given there", async ({ stack }) => {
  const id = await start(stack, [search("a"), echo], { a: [write, say("Made.")] }, { subagentWrites: true });
  const { pending_approvals } = await stack.outlast.runs.wait(id);
  expect(pending_approvals).toMatchObject([{ call: "1/1.1", run: `${id}/1`, tool: "create_file" }]);
  expect((await stack.cli("approve", id)).exitCode).toBe(0);
  expect((await stack.outlast.runs.wait(id)).answer).toContain("Made.");
  expect(stack.readFile("made.txt")).toBe("made");
});

test("the tree has one budget, and raising it carries on with all of it", async ({ stack }) => {
  const { runs } = stack.outlast;
  const id = await start(
    stack,
    [search("a"), echo],
    { a: [call("ls"), call("grep", { pattern: "x" }), say("Found.")] },
    { maxSteps: 3 },
  );
  expect(await runs.wait(id)).toMatchObject({
    status: "limit",
    cause: expect.stringContaining(`resume ${id} --max-steps`),
  });
  expect(stack.model.requests).toHaveLength(3);
  await runs.resume(id, { maxSteps: 5 });
  expect(await runs.wait(id)).toMatchObject({
    answer: expect.stringContaining("Found."),
    usage: { input_tokens: 500 },
  });
});

test("a sub-agent out of quota pauses the root, and takes the model that resume names", async ({ stack }) => {
  const { runs } = stack.outlast;
  const id = await start(stack, [search("a"), echo], {
    a: ({ model }) => (model === "m" ? httpError(402) : say("Found.")),
  });
  expect(await runs.wait(id)).toMatchObject({ status: "paused", cause: expect.stringContaining("quota") });
  await runs.resume(id, { model: "local/other" });
  expect((await runs.wait(id)).answer).toContain("Found.");
});

test("stopping the root stops the sub-agents at work and those in the queue", async ({ stack }) => {
  const a = held(say("Never."));
  const id = await start(stack, [search("a", "a")], { a }, { subagentWrites: true });
  await a.reached;
  await stack.outlast.runs.stop(id);
  for (const run of [id, `${id}/1`, `${id}/2`]) expect((await stack.outlast.runs.get(run)).status).toBe("stopped");
  expect(stack.model.requests).toHaveLength(2);
});

test("a cancelled sub-agent's work and cost are kept", async ({ stack }) => {
  const stuck = held(say("Never."));
  const cancel = () => stuck.reached.then(() => call("delegate_cancel", { run_id: "cancel/1" }));
  const a = [call("ls", {}, { text: "Half way." }), stuck];
  await start(stack, [call("delegate_async", { question: "a" }), cancel, echo], { a }, { id: "cancel" });
  const run = await stack.outlast.runs.wait("cancel");
  expect(run.answer).toMatch(/stopped.*1 tool call, and last said: Half way/s);
  expect(run.usage.input_tokens).toBe(400 + run.lost_usage.input_tokens);
});

test("a turn may start only 100 sub-agents", async ({ stack }) => {
  const more = held(search("a", "b"));
  const id = await start(stack, [more, echo], {});
  await plant(stack, id, { type: "spawned", key: "earlier", children: Array(99).fill("gone") });
  more.release();
  expect((await stack.outlast.runs.wait(id)).answer).toContain("100 sub-agents, and this one has started 99");
});

test("a later turn that waits for a sub-agent is told when that needs an approval", async ({ stack }) => {
  const writing = held(write);
  const collect = call("delegate_result", { run_id: "asks/1", wait: true });
  const parent = [call("delegate_async", { question: "a", writes: true }), say("Started."), collect, echo];
  await stack.outlast.runs.wait(await start(stack, parent, { a: [writing] }, { id: "asks", subagentWrites: true }));
  const next = await nextTurn(stack, "asks");
  await expect.poll(() => stack.events(next, "reply")).toHaveLength(1);
  writing.release();
  expect((await stack.outlast.runs.wait(next)).answer).toContain("`outlast approve asks/1 1.1`");
  await stack.outlast.runs.stop("asks");
  expect((await stack.outlast.runs.get("asks/1")).status).toBe("stopped");
});

test("a background sub-agent outlives its turn and a crash, and the next turn collects it", async ({ stack }) => {
  const slow = held(say("Found."));
  const collect = call("delegate_result", { run_id: "late/1", wait: true });
  const parent = [call("delegate_async", { question: "a" }), say("Started."), collect, echo];
  await start(stack, parent, { a: [call("ls"), slow] }, { id: "late" });
  expect(await stack.outlast.runs.wait("late")).toMatchObject({ answer: "Started." });
  await slow.reached;
  await stack.kill("worker");
  const next = await nextTurn(stack, "late");
  await expect.poll(() => stack.events(next, "reply")).toHaveLength(1);
  slow.release();

  expect((await stack.outlast.runs.wait(next)).answer).toBe("late/1 (completed): a\nFound.");
  const { usage, lost_usage } = await stack.outlast.runs.get("late");
  expect(usage.input_tokens).toBe(400 + lost_usage.input_tokens);
});

test("the user's sub-agent has its parent's rights and budget, and is stopped with it", async ({ stack }) => {
  const [leading, waiting] = [held(say("Led.")), held(say("Never."))];
  const id = await start(stack, [leading], { "Write.": [write, echo], "Wait.": [waiting] }, { approve: "auto" });
  const { runs } = stack.outlast;
  await leading.reached;
  const writer = await stack.json("delegate", id, "Write.", "--id", "writer");
  expect(writer).toMatchObject({ id: `${id}/writer`, answer: expect.stringContaining("no tool named create_file") });
  expect((await runs.get(id)).usage).toEqual(writer.usage);
  await expect(runs.delegate(writer.id, "Deeper.")).rejects.toThrow("only a top-level turn");
  await expect(runs.delegate(id, "Wait.", { id: "2" })).rejects.toThrow("small number");

  expect(await runs.delegate(id, "Wait.")).toMatchObject({ id: `${id}/2`, status: "running" });
  await waiting.reached;
  await runs.pause(id);
  await expect(runs.delegate(id, "Wait.")).rejects.toThrow("is paused");
  await runs.stop(id);
  await stack.reaches(`${id}/2`, "stopped");
  expect(await stack.events(id, "message")).toMatchObject([{ text: "Lead." }, { from: "outlast" }]);
  await expect(runs.delegate(id, "Wait.")).rejects.toThrow("has ended");

  const fleet = await stack.outlast.fleets.start("What?", { fleet: "mock@local:42", strategy: "single" });
  await expect(runs.delegate(fleet.id, "Help.")).rejects.toThrow("is a fleet run");
  await runs.wait(fleet.id);
});
