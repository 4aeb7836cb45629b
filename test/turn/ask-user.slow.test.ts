import { expect } from "vitest";
import { Editor } from "../support/editor.js";
import { overStdio } from "../support/mcp.js";
import { call, say } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";
import { chat, NO_TMUX, terminal } from "../support/terminal.js";

const asks = { question: "Which database?", options: ["SQLite", "PostgreSQL"] };
const giveUp = (reason) => tool("give_up", { reason });
const askThenEcho = (stack) => stack.model.script([call("ask_user", asks), ({ last }) => say(`Heard ${last}.`)]);
const heard = (text) => `Heard The user answered: ${text}.`;

test("an attempt's question shows on its until, and outlasts a crash and a pause with the clock standing", async ({
  stack,
}) => {
  const { runs } = stack.outlast;
  const model = stack.script([{ calls: [tool("ask_user", asks)] }, { calls: [giveUp("No driver.")] }]);
  const flags = ["--gate", "false", "--model", model, "--approve", "auto", "--questions", "--json"];
  const left = await stack.cli("until", "Store it", ...flags);
  const { id, active_ms, pending_questions } = JSON.parse(left.stdout);
  expect(left.exitCode).toBe(3);
  expect(pending_questions).toEqual([{ call: "1/1.1", run: `${id}/1`, ...asks }]);

  await stack.kill("worker");
  const hint = `outlast answer ${id} 1/1.1 TEXT`;
  expect(await stack.cli("wait", id)).toMatchObject({ exitCode: 3, stderr: expect.stringContaining(hint) });
  expect((await stack.cli("show", id)).stdout).toContain("2. PostgreSQL");
  expect(await runs.list({ here: true, statuses: ["waiting"] })).toMatchObject([{ id, active_ms }]);
  expect(await runs.list({ here: true, statuses: ["running"] })).toEqual([]);

  await runs.pause(id);
  expect(await runs.resume(id, { approve: "none" })).toMatchObject({ status: "waiting", pending_questions });
  expect((await stack.cli("answer", id, "1/1.1", "-", { input: "SQLite\n" })).exitCode).toBe(0);
  expect(await runs.wait(id)).toMatchObject({ status: "failed", cause: expect.stringContaining("No driver.") });
  expect((await stack.events(`${id}/1`, "result"))[0].text).toBe("The user answered: SQLite");
  expect((await stack.outlast.records.tree(id)).children).toHaveLength(1);
});

test("a stop takes a question back", async ({ stack }) => {
  const { run } = await stack.calls([tool("ask_user", asks)]);
  expect(await stack.outlast.runs.stop(run.id)).toMatchObject({ status: "stopped", pending_questions: [] });
  await expect(stack.outlast.runs.answer(run.id, "Late")).rejects.toThrow("its status is stopped");
});

test("a script answers through onQuestion, and one that cannot neither hangs nor loses the question", async ({
  stack,
}) => {
  askThenEcho(stack);
  const script = (options) => stack.outlast.withConfig({ model: "local/m", name: "job", ...options }).do("Store it");
  const lost = await script({ onQuestion: () => Promise.reject(new Error("No phone")) }).catch((error) => error);
  expect(lost).toMatchObject({ name: "CallError", run: { status: "waiting", pending_questions: [asks] } });
  await expect(script({})).rejects.toThrow("Which database?");
  expect(await script({ onQuestion: ({ options }) => options[0] })).toBe(heard("SQLite"));
  expect(stack.model.requests).toHaveLength(2);

  expect(await stack.outlast.withConfig({ model: "local/m" }).do("Store it")).toContain("no tool named ask_user");
});

test("a parent reads that its sub-agent gave up, and a beat says that it did, or was refused", async ({ stack }) => {
  stack.model.script(({ messages, position, last }) => {
    if (messages[0].text === "Look") return call("give_up", { reason: "No map." });
    return position === 0 ? call("delegate_search", { questions: ["Look"] }) : say(last);
  });
  expect(await stack.outlast.withConfig({ model: "local/m" }).do("Go")).toMatch(/failed.*gave up: No map\./s);

  const noteOf = async (name, first) => {
    const model = stack.script([{ calls: [first] }, { text: "I could not." }]);
    await stack.cli("schedule", "add", name, "--every", "1d", "--task", "Go", "--model", model);
    await stack.cli("schedule", "trigger", name);
    await expect.poll(() => stack.outlast.notes.list({ schedule: name })).toHaveLength(1);
    await stack.outlast.schedules.remove(name);
    return (await stack.outlast.notes.list({ schedule: name }))[0];
  };
  expect(await noteOf("quits", giveUp("No map."))).toMatchObject({
    status: "failed",
    text: "The agent gave up: No map.",
  });
  expect(await noteOf("edits", tool("create_file", { path: "a", text: "" }))).toMatchObject({
    status: "stopped",
    text: "Nobody was there to approve 1 call: create_file (a).\n\nI could not.",
  });
});

test("an agent that gives up after a refusal exits with 3", async ({ stack }) => {
  const model = stack.script([{ calls: [tool("run_shell", { command: "make" })] }, { calls: [giveUp("Refused.")] }]);
  const { exitCode, stdout } = await stack.cli("run", "Go", "--model", model, "--json");
  expect(exitCode).toBe(3);
  expect(JSON.parse(stdout)).toMatchObject({
    status: "failed",
    refused_calls: [{ tool: "run_shell", subject: "make" }],
  });
});

test("an editor's next prompt answers, also after a reload", async ({ stack }) => {
  askThenEcho(stack);
  const first = await Editor.open(stack, ["--model", "local/m"]);
  const id = await first.begin();
  expect(await first.prompt("Store it")).toBe("end_turn");
  expect(first.said()).toContain("Which database?\n1. SQLite\n2. PostgreSQL");
  await first.close();

  const second = await Editor.open(stack, ["--model", "local/m"]);
  await second.load(id);
  expect(await second.prompt("SQLite")).toBe("end_turn");
  expect(second.said()).toContain(heard("SQLite"));
  expect(second.said("user_message_chunk")).toBe("Store it");
});

test("an MCP client sees the question and answers it", async ({ stack }) => {
  askThenEcho(stack);
  const server = await overStdio(stack, "--model", "local/m");
  const { id } = await server.call("start_run", { task: "Store it" });
  expect(await server.call("get_run", { id, wait_seconds: 45 })).toMatchObject({ pending_questions: [asks] });
  await server.call("answer_question", { id, text: "SQLite" });
  expect(await server.call("get_run", { id, wait_seconds: 45 })).toMatchObject({ answer: heard("SQLite") });
});

test.skipIf(NO_TMUX)("a question is answered at the prompt, in the chat and in the app", async ({ stack }) => {
  askThenEcho(stack);
  const attached = await terminal(stack, ["run", "Store it", "--model", "local/m"]);
  await attached.shows(/2\. PostgreSQL\nAnswer:/);
  await attached.enter("no");
  await attached.shows(/answered: no\..*\[exit 0\]/s);

  const chatting = await chat(stack);
  await chatting.enter("Store it");
  await chatting.shows(/2\. PostgreSQL.*Type your answer/s);
  await chatting.enter("y");
  await chatting.shows(heard("y"));

  const { runs } = stack.outlast;
  await runs.wait((await runs.start("Store it", { model: "local/m" })).id);
  const app = await terminal(stack, ["app"], { columns: 80, rows: 24 });
  await app.shows(/❯ question .*Which database\?/);
  await app.press("Enter");
  await app.shows(/2\. PostgreSQL.*Type your answer/s);
  await app.enter("1st one");
  await app.shows(heard("1st one"));
});
