import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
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

/** A zombie that nobody has reaped has no command line. */
function isAlive(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8") !== "";
  } catch {
    return false;
  }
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
  let first: object;
  stack.model.script([
    (request) => {
      first = request;
      return together(call("mcp__all__get-env"), call("mcp__all__get-sum", { a: 40, b: 2 }));
    },
    call("mcp__all__get-sum", { a: "forty", b: 2 }),
    say("42"),
  ]);
  const id = (await stack.cli("run", "Add", "--model", MODELS.messages, "--detach")).stdout;
  expect((await stack.outlast.runs.wait(id)).pending_approvals).toMatchObject([{ tool: "mcp__all__get-sum" }]);
  await stack.outlast.runs.configure(id, { approve: "auto" });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed" });

  expect(JSON.stringify(first)).toContain("First number");
  const [env, sum, bad] = await stack.events(id, "result");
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
