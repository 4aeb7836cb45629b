import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { listen } from "../../dist/activities/tools/mcp/server/listener.js";
import { serverDefinition } from "../../dist/cli/mcp/definition.js";
import { seatDefinition } from "../../dist/cli/mcp/seat.js";
import { GROUPS } from "../../dist/cli/operations/groups.js";
import { Scope } from "../../dist/cli/operations/scope.js";
import { Repo } from "../support/graph-repo.js";
import { listening, overHttp, overStdio } from "../support/mcp.js";
import { held, say } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";

/** The server in this process, which spares a test the program's start. */
async function hosted(stack, { write = false, groups = GROUPS, seat, transport, ...runs } = {}) {
  const scope = new Scope({ env: stack.env, write, runs: { roots: [stack.dir], ...runs }, onNotice() {} });
  const definition = seat ? seatDefinition(scope.outlast, scope.session, seat) : serverDefinition(scope, groups);
  const listener = await listen(definition, { transport });
  onTestFinished(() => listener.close().then(() => scope.close()));
  return { ...listener, ...(await overHttp(listener)) };
}

async function finished({ call }, id) {
  const run = await call("get_run", { id, wait_seconds: 45 });
  return run.status === "running" ? finished({ call }, id) : run;
}

test.for(["stdio", "streamable-http", "sse"])(
  "over %s, a run outlives its connection",
  async (transport, { stack }) => {
    const answer = held(say("Forty-two."));
    stack.model.script([answer]);
    const address = transport !== "stdio" && (await listening(stack, transport, "--model", "local/m"));
    const connect = () => (address ? overHttp(address) : overStdio(stack, "--model", "local/m"));
    const start = { task: "Think.", idempotency_key: "the first / try" };

    const first = await connect();
    const { id, status } = await first.call("start_run", start);
    expect(status).toBe("running");
    await answer.reached;
    await first.client.close();

    const { call, client, names } = await connect();
    expect(names).toEqual(expect.arrayContaining(["ask", "start_fleet", "query_graph", "view_file"]));
    expect(names.length).toBeLessThan(35);
    expect(await call("start_run", start)).toMatchObject({ id });
    // Only a progress notification lets the model answer.
    const run = await call("get_run", { id, wait_seconds: 45 }, { onprogress: () => answer.release() });
    expect(run).toMatchObject({ id, kind: "turn", status: "completed", answer: "Forty-two." });
    expect((await call("list_runs")).runs).toMatchObject([{ id }]);
    const [{ uri }] = (await client.listResources()).resources;
    expect((await client.readResource({ uri })).contents[0].text).toMatch(/Think\..*Forty-two\./s);
    if (address) expect(address.server.kill() && (await address.server)).toMatchObject({ exitCode: 0, stdout: "" });
  },
);

test("stdio answers malformed and oversized lines, reads on, and carries nothing but protocol", async ({ stack }) => {
  const noisy = join(stack.outside, "noisy.cjs");
  writeFileSync(noisy, 'process.on("exit", () => console.log("A dependency prints."));');
  const huge = { method: "tools/call", params: { name: "ls", arguments: { path: "x".repeat(5e6) } } };
  const lines = ["{nope", { id: 1 }, { ...huge, jsonrpc: "2.0", id: 2 }, "", { jsonrpc: "2.0", id: 3, method: "ping" }];
  const input = lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\r\n");
  const { stdout, stderr, exitCode } = await stack.cli("mcp", { input, env: { NODE_OPTIONS: `--require ${noisy}` } });
  expect(stdout.split("\n").map((line) => JSON.parse(line))).toMatchObject([
    { id: null, error: { code: -32700 } },
    { id: 1, error: { code: -32600 } },
    { id: 2, error: { message: "The message is over 4 MiB." } },
    { id: 3, result: {} },
  ]);
  expect({ stderr, exitCode }).toEqual({ stderr: "A dependency prints.", exitCode: 0 });
});

test("HTTP needs the token, its own Host and no foreign Origin, and outlives bad bodies", async ({ stack }) => {
  const { url, token, call } = await hosted(stack);
  const status = async (headers, body = '{"jsonrpc":"2.0","id":1,"method":"ping"}') => {
    const usual = { authorization: `Bearer ${token}`, accept: "application/json, text/event-stream" };
    const sent = request(url, {
      method: "POST",
      headers: { ...usual, "content-type": "application/json", ...headers },
    });
    const [response] = await once(sent.on("error", () => {}).end(body), "response");
    return response.resume().statusCode;
  };
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect(await status({})).toBe(200);
  expect(await status({ authorization: "" })).toBe(401);
  expect(await status({ authorization: `Bearer ${token}0` })).toBe(401);
  expect(await status({ host: "other.example" })).toBe(403);
  expect(await status({ origin: "https://other.example" })).toBe(403);
  expect(await status({}, "{nope")).toBe(400);
  expect(await status({ "content-length": "5000000", connection: "close" }, "{")).toBe(413);
  expect(await call("ls")).toEqual({ text: "Nothing is there." });
  await expect(overHttp({ ...(await hosted(stack, { transport: "sse" })), token })).rejects.toThrow("401");
});

test("the host's tools keep to the roots, and write only with --write", async ({ stack }) => {
  const repo = Repo.create();
  repo.commit({ "auth.py": "def login(): pass\n" });
  writeFileSync(join(stack.outside, "private.txt"), "private");
  const reader = await hosted(stack, { roots: [repo.dir] });
  const writer = await hosted(stack, { roots: [repo.dir], write: true });

  for (const { name, annotations, outputSchema } of writer.tools) {
    expect(outputSchema.type, name).toBe("object");
    expect(annotations.readOnlyHint, name).toBeTypeOf("boolean");
  }
  expect(reader.tools.filter(({ annotations }) => annotations.destructiveHint)).toEqual([]);
  expect(writer.names.filter((name) => !reader.names.includes(name))).toEqual(
    expect.arrayContaining(["create_file", "run_shell", "git_commit", "record_decision", "approve_call"]),
  );
  expect((await reader.call("create_file", { path: "a" })).error).toContain("There is no tool named create_file");
  expect((await reader.call("view_file", { path: 7 })).error).toMatch(/Bad arguments.*at path/s);
  expect((await reader.call("view_file", { path: join(stack.outside, "private.txt") })).error).toContain("outside");
  expect((await reader.call("query_graph", { question: "login" })).text).toContain("auth.py:1");
  expect((await reader.call("git_log")).text).toMatch(/[\da-f]{7}/);

  expect((await writer.call("create_file", { path: "new.txt", text: "made\n" })).text).toMatch(/^Created new.txt./);
  expect((await writer.call("run_shell", { command: "cat new.txt" })).text).toMatch(/^made/);
  expect((await writer.call("run_shell", { command: "exit 3" })).error).toMatch(/^Exit status 3/);
  await writer.call("record_decision", { question: "Which auth?", options: ["JWT"], chosen: 0 });
  expect((await reader.call("list_decisions")).text).toContain("Which auth? → JWT");
});

test("what a client's own call overwrites or deletes is kept, and its result says how to get it back", async ({
  stack,
}) => {
  const files = { ".gitignore": "notes.txt\n", "notes.txt": "mine\n", "data.csv": "1,2\n" };
  for (const [name, text] of Object.entries(files)) stack.writeFile(name, text);
  const { call } = await hosted(stack, { write: true });
  const undoOf = ({ text, error }) => /`outlast undo (\S+)`/.exec(text ?? error)?.[1];
  await call("view_file", { path: "notes.txt" });
  const edit = undoOf(await call("create_file", { path: "notes.txt", text: "theirs\n" }));
  const command = undoOf(await call("run_shell", { command: "rm data.csv; exit 1" }));
  expect(undoOf(await call("run_shell", { command: "true" }))).toBeUndefined();

  expect(await stack.json("undo", String(edit))).toMatchObject({ restored: ["notes.txt"] });
  expect(existsSync(stack.path("data.csv"))).toBe(false);
  expect(await stack.json("undo", String(command))).toMatchObject({ restored: ["data.csv"] });
  expect(Object.keys(files).map((name) => stack.readFile(name))).toEqual(Object.values(files));

  const { runs } = await call("list_runs");
  expect(runs).toMatchObject([{ status: "completed", files_changed: ["notes.txt", "data.csv"] }]);
  await expect(stack.outlast.runs.get("last")).rejects.toThrow("No run has been started");
  await stack.outlast.records.remove(runs[0].id);
  const later = undoOf(await call("run_shell", { command: "echo > data.csv" }));
  expect(await stack.outlast.changes.undo(later)).toMatchObject({ restored: ["data.csv"] });
});

test("read_url works outside a run, and --no-web takes it away", async ({ stack }) => {
  const site = createServer((_, response) => response.setHeader("content-type", "text/plain").end("One two three."));
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => site.close().closeAllConnections());
  const host = `127.0.0.1:${site.address().port}`;
  const { call } = await hosted(stack, { allowHost: [host] });
  expect((await call("read_url", { url: `http://${host}/`, offset: 4 })).text).toContain("\ntwo three.");
  expect((await hosted(stack, { web: false })).names).not.toContain("read_url");
});

test("a run has no more rights than the server that started it", async ({ stack }) => {
  const calls = [tool("add_root", { path: stack.outside }), tool("create_file", { path: "made.txt", text: "x" })];
  const model = stack.script([{ calls }, { text: "Done." }]);
  const errors = async (id) => (await stack.events(id, "result")).map(({ error }) => error);

  const reader = await hosted(stack, { model });
  const asked = await reader.client.callTool({ name: "ask", arguments: { prompt: "Write." } });
  expect(asked.content).toEqual([{ type: "text", text: "Done." }]);
  expect(await errors(asked.structuredContent.id)).toEqual([true, true]);
  expect((await reader.call("start_run", { task: "Write.", approve: "none" })).error).toContain(
    "approve needs a server with --write",
  );
  expect((await reader.call("start_run", { task: "Read.", model })).error).toContain("outside the open folders");
  expect((await reader.call("start_fleet", { question: "?", fleet: model })).error).toContain("outside");

  const careful = await hosted(stack, { model, write: true, approve: "ask" });
  expect(careful.names.filter((name) => /approve|create_file|run_shell/.test(name))).toEqual([]);
  const waiting = await finished(careful, (await careful.call("start_run", { task: "Write." })).id);
  expect(waiting).toMatchObject({ status: "waiting", pending_approvals: [{ tool: "create_file" }] });
  expect((await reader.call("send_to_run", { id: waiting.id, text: "More." })).error).toContain("may do more");
  expect(existsSync(stack.path("made.txt"))).toBe(false);

  const writer = await hosted(stack, { model, write: true });
  expect(await writer.call("send_to_run", { id: waiting.id, text: "More." })).toMatchObject({ id: waiting.id });
  await writer.call("approve_call", { id: waiting.id, call: waiting.pending_approvals[0].call });
  expect(await finished(writer, waiting.id)).toMatchObject({ status: "completed", files_changed: ["made.txt"] });
  expect(await errors(waiting.id)).toEqual([true, false]);

  const { id } = await stack.outlast.runs.start("Widen.", { model });
  const [{ call }] = (await finished(writer, id)).pending_approvals;
  expect((await writer.call("approve_call", { id, call })).error).toContain("Only a person can allow this add_root");
  expect(await writer.call("stop_run", { id })).toMatchObject({ status: "stopped" });

  mkdirSync(`${stack.dir}-old`);
  const stranger = await hosted(stack, { model, write: true, roots: [`${stack.dir}-old`] });
  expect(await stranger.call("list_runs")).toEqual({ runs: [] });
  for (const [name, args] of [
    ["get_run", { id }],
    ["stop_run", { id }],
    ["start_run", { task: "Go.", resume: id }],
  ])
    expect((await stranger.call(name, args)).error).toContain(`There is no run ${id}`);
  await expect(stranger.client.readResource({ uri: `outlast://runs/${id}` })).rejects.toThrow("There is no run");
});

test("a client resumes a paused run, and steers none that has an editor's tools", async ({ stack }) => {
  const answer = held(say("Back."));
  stack.model.script([answer]);
  const server = await hosted(stack, { model: "local/m", write: true });
  const { id } = await server.call("start_run", { task: "Think." });
  await stack.outlast.runs.pause(id);
  expect((await (await hosted(stack)).call("resume_run", { id })).error).toContain("may do more");
  expect(await server.call("resume_run", { id })).toMatchObject({ status: "running" });
  await answer.reached;
  answer.release();
  expect(await finished(server, id)).toMatchObject({ answer: "Back." });
  expect((await server.call("resume_run", { id })).error).toContain("is not paused");
  expect((await server.call("send_to_run", { id, text: "More." })).error).toContain("start_run's resume");

  const model = stack.script([{ text: "Done." }]);
  for (const added of [
    { host: { name: "editor", methods: [] } },
    { mcpServers: { own: { command: "true" } } },
    { passEnv: ["GITHUB_TOKEN"] },
  ]) {
    const { id } = await stack.outlast.runs.start("Go.", { model, ...added });
    expect((await server.call("send_to_run", { id, text: "More." })).error).toContain("may do more");
  }
});

test("fleets and sweeps start and are followed as runs", async ({ stack }) => {
  stack.writeFile("questions.csv", "question,answer\nWhat?,42\n");
  const server = await hosted(stack, { groups: ["fleets", "sweeps"], web: false });
  const fleet = await server.call("start_fleet", { question: "What?", fleet: "mock@local:42*2", strategy: "vote" });
  expect(await finished(server, fleet.id)).toMatchObject({ outcome: { status: "committed", answer: "42" } });
  const sweep = { questions_file: "questions.csv", fleets: ["mock@local:42"], strategies: ["single"] };
  const { id } = await server.call("start_sweep", sweep);
  expect((await finished(server, id)).cells).toMatchObject([{ n: 1, accuracy: 1 }]);
});

test("a scan gives its findings, and a schedule is a scan unless it has a task", async ({ stack }) => {
  const repo = Repo.create();
  repo.commit({ "ledger.py": "share = 1 / 0\n" });
  const finding = { path: "ledger.py", line: 1, code: "share = 1 / 0", severity: "high", message: "Divides by zero." };
  const model = stack.script([
    { calls: [tool("report_finding", finding), tool("finish_review", { summary: "Read." })] },
  ]);
  const server = await hosted(stack, { model, roots: [repo.dir], readOutside: true });
  expect((await server.call("start_scan", { root: stack.dir })).error).toContain("root must lie within");
  expect(await finished(server, (await server.call("start_scan")).id)).toMatchObject({ findings: [finding] });

  const { call } = await hosted(stack, { model, roots: [repo.dir, stack.dir], write: true, allow: ["ls"] });
  for (const [kind, what] of Object.entries({ scan: { prompt: "Bugs" }, prompt: { task: "Tidy." } })) {
    expect(await call("add_schedule", { name: kind, every: "1d", ...what })).toMatchObject({ kind });
    await call("change_schedule", { name: kind, action: "remove" });
  }
});

test("a schedule needs --write to be made, and only its own folder's clients see it and its notes", async ({
  stack,
}) => {
  const writer = await hosted(stack, { write: true });
  const reader = await hosted(stack);
  const name = "stretch";
  expect(reader.names.filter((tool) => tool.includes("schedule"))).toEqual(["list_schedules"]);
  expect(await writer.call("add_schedule", { name, every: "1d", remind: "Stand up." })).toMatchObject({ name });
  await finished(writer, (await writer.call("change_schedule", { name, action: "trigger" })).running);
  await expect.poll(() => reader.call("list_notes")).toMatchObject({ notes: [{ schedule: name, text: "Stand up." }] });
  expect(await reader.call("list_schedules")).toMatchObject({ schedules: [{ name, beats: 1 }] });

  mkdirSync(`${stack.dir}-old`);
  const stranger = await hosted(stack, { write: true, roots: [`${stack.dir}-old`] });
  expect(await stranger.call("list_schedules")).toEqual({ schedules: [] });
  expect(await stranger.call("list_notes")).toEqual({ notes: [] });
  expect((await stranger.call("change_schedule", { name, action: "remove" })).error).toContain("There is no schedule");
  await writer.call("change_schedule", { name, action: "remove" });
  expect(await reader.call("list_schedules")).toEqual({ schedules: [] });
});

test("an outside agent plays its seat, and its calls are the seat's own", async ({ stack }) => {
  const { call, names } = await overStdio(stack, "--seat", "duel/a0");
  expect(names).toEqual(expect.arrayContaining(["next_turn", "read_board", "post_claim", "propose_answer"]));
  expect(names.filter((name) => /run|file|url|page/.test(name))).toEqual([]);
  expect((await call("next_turn")).error).toContain("There is no run duel");

  await stack.outlast.fleets.start("What is the answer?", { id: "duel", fleet: "external@mcp,mock@local:42" });
  expect(await call("next_turn")).toMatchObject({ status: "your_turn", brief: expect.stringContaining("You are a0") });
  expect((await call("post_claim", { source: "a book" })).error).toMatch(/Bad arguments.*at value/s);
  await stack.reaches("duel/r1-a1", "completed");
  expect((await call("read_board")).text).toContain("a1");
  const [posted, voted] = await Promise.all([
    call("post_claim", { value: "42", source: "a book", confidence: 0.9 }),
    call("cast_vote", { window_id: "w1", ranking: ["c1"] }),
  ]);
  expect(posted.error).toBeUndefined();
  expect(voted.error).toContain("There is no tool named cast_vote");
  expect((await call("propose_answer", { value: "42", rationale: "I read it." })).text).toContain("Recorded");
  expect((await call("read_board")).error).toContain("Your turn is over");
  expect(await call("next_turn")).toMatchObject({ status: "over", brief: expect.stringContaining("42") });

  expect(await stack.outlast.runs.get("duel")).toMatchObject({
    answer: "42",
    agents: [{ alive: true, tool_calls: 5 }, { alive: true }],
  });
  expect((await stack.events("duel", "posted")).filter(({ agent }) => agent === "a0")).toMatchObject([
    { post: { kind: "claim" } },
    { post: { kind: "proposal" } },
  ]);
  expect((await stack.events("duel", "notice")).map(({ text }) => text).join()).toContain("outlast mcp --seat duel/a0");
});

test("an outside agent is dropped by its silence or by a fault, and the fleet goes on", async ({ stack }) => {
  const fleet = "external@mcp:100ms,mock@local:42*2";
  const { id } = await stack.outlast.fleets.start("What?", { fleet, strategy: "vote" });
  const run = await stack.outlast.runs.wait(id);
  expect(run).toMatchObject({ answer: "42", agents: [{ alive: false }, { alive: true }, { alive: true }] });
  expect(await (await hosted(stack, { seat: `${id}/a0` })).call("next_turn")).toMatchObject({ status: "dropped" });
  expect((await (await hosted(stack, { seat: `${id}/a1` })).call("next_turn")).error).toContain("not an external@mcp");

  await stack.outlast.fleets.start("What?", { id: "doomed", fleet: "external@mcp*2", drop: 2, dropAfter: 1 });
  const { call } = await hosted(stack, { seat: "doomed/a0" });
  await call("next_turn");
  expect((await call("read_board")).error).toBeUndefined();
  expect((await call("read_board")).error).toBe("Your turn is over. The agent went dark.");
  await expect(stack.outlast.fleets.start("What?", { fleet: "external@mcp:soon" })).rejects.toThrow("needs a time");
});
