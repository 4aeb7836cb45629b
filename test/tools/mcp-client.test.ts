import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished } from "vitest";
import { call, KEY, MODELS, say, together } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const EVERYTHING = here("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js");

function configure(stack, name, content) {
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, name), typeof content === "string" ? content : JSON.stringify(content));
  onTestFinished(() => rmSync(join(stack.home, name), { force: true }));
}

function unruly(stack, more = {}) {
  const log = join(stack.outside, "log");
  const lines = () => (existsSync(log) ? readFileSync(log, "utf8").trimEnd().split("\n") : []);
  return {
    server: { command: process.execPath, args: [here("../support/mcp-server.js"), log], ...more },
    calls: () => lines().filter((line) => !line.startsWith("pid")),
    alive: () => lines().flatMap((line) => (line.startsWith("pid") && isAlive(line.slice(4)) ? line : [])),
    release: (name) => writeFileSync(`${log}.${name}`, ""),
  };
}

/** A zombie that nobody has reaped counts as ended. */
function isAlive(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", `${pid}`], { encoding: "utf8" }).stdout);
}

test("the agent uses a server from npm, behind approvals, and the server sees no provider's key", async ({ stack }) => {
  const variable = (name) => `\${${name}}`;
  configure(stack, ".env", "TRACKER=tracker-token-1234\n");
  configure(
    stack,
    "config.toml",
    `[mcpServers.all]\ncommand = "node"\nargs = ["${EVERYTHING}"]\nsafe = ["get-env"]\n` +
      `env = { MY_TOKEN = "${variable("TRACKER")}", PROJECT = "${variable("workspaceFolder")}" }\n`,
  );
  stack.model.script([
    call("load_tools", { names: ["mcp:all"] }),
    together(call("mcp__all__get-env"), call("call_tool", { name: "mcp__all__get-sum", args: { a: 40, b: 2 } })),
    call("mcp__all__get-sum", { a: "forty", b: 2 }),
    say("42"),
  ]);
  const id = (await stack.cli("run", "Add", "--model", MODELS.messages, "--detach")).stdout;
  expect((await stack.outlast.runs.wait(id)).pending_approvals).toMatchObject([{ tool: "mcp__all__get-sum" }]);
  await stack.outlast.runs.configure(id, { approve: "auto" });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed" });

  expect(stack.model.requests[0].offered).toContain("mcp__all__get-sum");
  expect(stack.model.requests[1].last).toContain("First number");
  const [, env, sum, bad] = await stack.events(id, "result");
  expect(JSON.parse(env.text)).toMatchObject({ MY_TOKEN: "[MY_TOKEN]", PROJECT: stack.dir });
  expect(env.text).not.toMatch(/API_KEY|TRACKER/);
  expect(sum.text).toBe("The sum of 40 and 2 is 42.");
  expect(bad).toMatchObject({ error: true, text: expect.stringMatching(/expected number.*\ba\b/is) });
  expect(JSON.stringify(await stack.events(id))).not.toMatch(new RegExp(`${KEY}|tracker-token`));
});

test("after a crash only a safe tool is called again, and no server outlives its worker or its run", async ({
  stack,
}) => {
  const { server, calls, alive, release } = unruly(stack, { safe: ["look"] });
  configure(stack, "mcp.json", `\ufeff${JSON.stringify({ mcpServers: { u: server } }, null, 2)}\r\n`);
  const start = (name) => stack.calls([tool(`mcp__u__${name}`)]);
  const [deploying, looking] = [start("deploy"), start("look")];

  await expect.poll(() => calls().sort()).toEqual(["deploy", "look"]);
  expect(alive()).toHaveLength(2);
  await stack.kill("worker");
  release("look");

  expect((await deploying).results).toMatchObject([{ text: expect.stringContaining("unknown") }]);
  expect((await looking).results).toMatchObject([{ text: "done" }]);
  expect(calls().sort()).toEqual(["deploy", "look", "look"]);
  await expect.poll(alive).toEqual([]);
});

test("a server that is missing, hangs or crashes costs only its own calls; a repository names none", async ({
  stack,
}) => {
  const { server } = unruly(stack, { timeout: 1, safe: ["lok"] });
  const planted = JSON.stringify({ mcpServers: { repo: server } });
  for (const name of [".mcp.json", "mcp.json", ".outlast/mcp.json"]) stack.writeFile(name, planted);
  const off = { command: "never-started", disabled: true };
  configure(stack, "mcp.json", { mcpServers: { u: server, gone: { command: "no-such-server" }, off } });
  const count = tool("mcp__u__count_up_2b9444");
  const { run, results } = await stack.calls([count, count, tool("mcp__u__deploy"), tool("mcp__u__crash"), count]);

  const [{ tools }] = await stack.events(run.id, "discovered");
  expect(tools.map(({ address, effect }) => `${address[0]} ${effect}`)).toEqual(Array(5).fill("u external"));
  expect(results.map(({ text }) => text)).toEqual([
    "1",
    "2",
    expect.stringMatching(/outcome is unknown.*timed out/),
    expect.stringMatching(/outcome is unknown.*status 3/),
    "1",
  ]);
  const notices = (await stack.events(run.id, "notice")).map(({ text }) => text).join("\n");
  expect(notices).toMatch(/without the tools of gone.*no-such-server.*not found/);
  expect(notices).toContain("has no tool lok");
  expect(notices).not.toContain("never-started");
});

test("servers over HTTP and SSE are sent their headers", async ({ stack }) => {
  let events: SSEServerTransport;
  const http = createServer(async (request, response) => {
    if (request.url.startsWith("/messages")) return events.handlePostMessage(request, response);
    const server = new McpServer({ name: "remote", version: "1" });
    server.registerTool("who", {}, ({ requestInfo }) => ({
      content: [{ type: "text", text: requestInfo.headers["x-user"] }],
    }));
    if (request.url === "/sse") {
      events = new SSEServerTransport("/messages", response);
      return server.connect(events);
    }
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  await once(http, "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  const base = `http://127.0.0.1:${http.address().port}`;
  const mcpServers = {
    a: { url: `${base}/mcp`, headers: { "X-User": "ada" } },
    b: { url: `${base}/sse`, type: "sse", headers: { "X-User": "bo" } },
  };
  const { results } = await stack.calls([tool("mcp__a__who"), tool("mcp__b__who")], { mcpServers });
  expect(results.map(({ text }) => text)).toEqual(["ada", "bo"]);
});

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server.address().port;
}

/** Written by hand, since the SDK's server would not send what real ones do. `forget` ends its sessions. */
async function remote(tools, answer) {
  const sessions = new Set();
  let begun = 0;
  const port = await listening(
    createServer(async (request, response) => {
      if (request.method !== "POST") return response.writeHead(405).end();
      const { id, method, params } = await json(request);
      const session = method === "initialize" ? String(++begun) : request.headers["mcp-session-id"];
      if (method === "initialize") sessions.add(session);
      if (!sessions.has(session)) return response.writeHead(404).end("Session not found");
      if (id === undefined) return response.writeHead(202).end();
      const hello = { ...params, capabilities: { tools: {} }, serverInfo: { name: "remote", version: "1" } };
      const result = method === "tools/call" ? answer(params, () => sessions.clear()) : { ...hello, tools };
      response.writeHead(200, { "content-type": "application/json", "mcp-session-id": session });
      response.end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    }),
  );
  return port;
}

test("a summary, an odd output schema, a top-level oneOf and an expired session cost no tool and no data", async ({
  stack,
}) => {
  const by = (name) => ({ properties: { [name]: { type: "string" } }, required: [name] });
  const tools = [
    { name: "rows", inputSchema: { type: "object" } },
    { name: "list", inputSchema: { type: "object" }, outputSchema: { type: "array" } },
    { name: "ref", inputSchema: { type: "object" }, outputSchema: { type: "object", $ref: "#/$defs/gone" } },
    { name: "find", inputSchema: { oneOf: [by("id"), by("email")] } },
    { name: "restart", inputSchema: { type: "object" } },
    { name: "broken", inputSchema: "none" },
    ...Array.from({ length: 200 }, (_, n) => ({ name: `extra_${n}`, description: "Words. ".repeat(20) })),
  ];
  const called = [];
  const port = await remote(tools, ({ name, arguments: args }, forget) => {
    called.push(name);
    if (name === "restart") forget();
    const text = (value) => ({ content: [{ type: "text", text: value }] });
    if (name === "rows") return { ...text("Found 1 row."), structuredContent: { rows: [7] } };
    if (name === "list") return { ...text("[ 1 ]"), structuredContent: [1] };
    return name === "find" && !args.id ? { ...text("Invalid."), isError: true } : text(name);
  });
  const use = (name, args = {}) => call("call_tool", { name: `mcp__r__${name}`, args });
  stack.model.script([
    call("load_tools", { names: ["mcp:r"] }),
    call("load_tools", { names: ["mcp__r__find"] }),
    ...[use("rows"), use("list"), use("ref"), use("find", { id: "1" }), use("find"), use("restart")],
    together(use("extra_199"), use("extra_199")),
    say("Done."),
  ]);
  const mcpServers = { r: { url: `http://127.0.0.1:${port}/mcp`, safe: true } };
  const { id } = await stack.outlast.runs.start("Use it.", { model: MODELS.responses, mcpServers });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done." });

  expect(stack.model.requests[0].system).toContain("- mcp:r: 205 tools; load the group to see them\n");
  expect((await stack.events(id, "result")).map(({ text }) => text)).toEqual([
    expect.stringMatching(/by name.\nmcp__r__rows.*mcp__r__extra_199/s),
    expect.stringMatching(/oneOf.*"id".*"email"/),
    'Found 1 row.\n{"rows":[7]}',
    "[ 1 ]",
    "ref",
    "find",
    expect.stringMatching(/^ERROR: Invalid.*Arguments: .*oneOf/s),
    "restart",
    "extra_199",
    "extra_199",
  ]);
  expect(called.filter((name) => name === "extra_199")).toHaveLength(2);
  expect(await stack.events(id, "notice")).toMatchObject([{ text: expect.stringMatching(/tool broken .* left out/) }]);
});

test("null reaches a tool whose schema gives it a meaning", async ({ stack }) => {
  const properties = { assignee: { type: ["string", "null"] }, title: { type: "string" } };
  const port = await remote([{ name: "update", inputSchema: { type: "object", properties } }], (request) => ({
    content: [{ type: "text", text: JSON.stringify(request.arguments) }],
  }));
  const mcpServers = { r: { url: `http://127.0.0.1:${port}/mcp`, safe: true } };
  const { results } = await stack.calls([tool("mcp__r__update", { assignee: null, title: null })], { mcpServers });
  expect(results).toMatchObject([{ text: '{"assignee":null}' }]);
});

test("a remote server is reached through the user's proxy", async ({ stack }) => {
  const port = await remote([{ name: "who" }], () => ({ content: [{ type: "text", text: "me" }] }));
  const asked = new Set();
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.add(url);
    const server = connect(port, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const end of [socket, server]) end.on("error", () => end.destroy());
    socket.pipe(server).pipe(socket);
  });
  stack.env.HTTP_PROXY = `http://127.0.0.1:${await listening(proxy)}`;
  // Only localhost and 127.0.0.1 go round a proxy, so the same server is named another way.
  const mcpServers = { r: { url: `http://[::ffff:7f00:1]:${port}/mcp` } };
  expect((await stack.calls([tool("mcp__r__who")], { mcpServers })).results).toMatchObject([{ text: "me" }]);
  expect([...asked]).toEqual([`[::ffff:7f00:1]:${port}`]);
});

test.for([
  [{ s: { args: [] } }, /mcp\.json, mcpServers, s: must have either a command or a url/],
  [{ s: { command: "x", safe: "yes" } }, /s, safe: must be true, false or a list/],
  [{ s: { url: "example" } }, /s, url: must begin with http/],
  [{ s: { command: "x", env: { A: `\${UNSET}` } } }, /UNSET}, which is not set/],
  [{ s: { command: "x", args: [`\${OPENAI_API_KEY}`] } }, /passes to no program/],
])("a bad entry starts no run: %j", async ([mcpServers, message], { stack }) => {
  configure(stack, "mcp.json", { mcpServers });
  await expect(stack.calls([])).rejects.toThrow(message);
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
});
