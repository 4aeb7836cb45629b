import { once } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "./overlap.js";
import { BIN } from "./stack.js";

/** The official client. It has listed the tools, so it checks each result against its tool's output schema. */
async function connect(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  const call = async (name, args = {}, options?) => {
    const { content, structuredContent, isError } = await client.callTool(
      { name, arguments: args },
      undefined,
      options,
    );
    return isError ? { error: content[0].text } : structuredContent;
  };
  return { client, call, tools, names: tools.map(({ name }) => name) };
}

export function overStdio({ dir, env }, ...flags) {
  return connect(new StdioClientTransport({ command: process.execPath, args: [BIN, "mcp", ...flags], cwd: dir, env }));
}

export function overHttp({ url, token }) {
  const Transport = url.endsWith("/sse") ? SSEClientTransport : StreamableHTTPClientTransport;
  return connect(new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } }));
}

/** Starts `outlast mcp` on a free port, and gives the address and the token that it printed. */
export async function listening(stack, transport, ...flags) {
  const server = stack.cli("mcp", "--transport", transport, "--port", "0", ...flags);
  onTestFinished(async () => void (server.kill() && (await server)));
  const printed = String(await once(server.stderr, "data"));
  const [, url, token] = /at (\S+).*Bearer (\S+)"/s.exec(printed) ?? [];
  if (!token) throw new Error(printed);
  return { url, token, server };
}
