// Loaded by pi, not by Outlast. pi has no MCP client, so this gives it the lent tools.
import { readFileSync } from "node:fs";
import type { Fields, ToolSchema } from "#engine";

interface Result {
  content: Array<{ text: string }>;
  isError?: boolean;
}

export default function lendTools(pi: { registerTool(tool: object): void }): void {
  const { OUTLAST_LENT = "", OUTLAST_SEAT_TOKEN } = process.env;
  const { url, tools } = JSON.parse(readFileSync(OUTLAST_LENT, "utf8")) as { url: string; tools: ToolSchema[] };
  const headers = {
    Authorization: `Bearer ${OUTLAST_SEAT_TOKEN}`,
    Accept: "application/json, text/event-stream",
    "Content-Type": "application/json",
  };
  for (const tool of tools) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(id: string, args: Fields): Promise<object> {
        const request = { jsonrpc: "2.0", id, method: "tools/call", params: { name: tool.name, arguments: args } };
        const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(request) });
        // The endpoint keeps no session, and answers with a stream of one event.
        const [, event = ""] = /^data: ([^\n]+)/m.exec(await response.text()) ?? [];
        const { content, isError } = (JSON.parse(event) as { result: Result }).result;
        if (isError) throw new Error(content[0]?.text);
        return { content, details: {} };
      },
    });
  }
}
