// The MCP server over stdio: its start, and direct calls of its tools in a project of one file.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { execa } from "execa";
import { BIN, median, seconds } from "./bench.js";

export default async function mcp(bench) {
  const connect = async () => {
    const client = new Client({ name: "bench", version: "1" });
    const server = { command: process.execPath, args: [BIN, "mcp"], cwd: bench.dir, env: bench.env };
    await client.connect(new StdioClientTransport(server));
    return client;
  };
  const start = await median(7, async () => {
    let client;
    const took = await seconds(async () => {
      client = await connect();
    });
    await client.close();
    return took;
  });
  bench.report("outlast mcp, from launch to the answer to initialize", start, "s", { most: 1 });

  const lines = Array.from({ length: 200 }, (_, line) => `export const value${line} = ${line};\n`);
  writeFileSync(join(bench.dir, "values.ts"), lines.join(""));
  await execa("git", ["init", "--quiet"], { cwd: bench.dir });
  const client = await connect();
  const { tools } = await client.listTools();
  const timed = (name, args) =>
    median(51, async () => {
      const took = await seconds(async () => {
        const { isError, content } = await client.callTool({ name, arguments: args });
        if (isError) throw new Error(content[0].text);
      });
      return took * 1000;
    });
  bench.report("view_file of 200 lines, over stdio", await timed("view_file", { path: "values.ts" }), "ms", {
    most: 20,
  });
  bench.report("grep, over stdio", await timed("grep", { pattern: "value199" }), "ms");
  bench.report("query_graph, over stdio", await timed("query_graph", { question: "value199" }), "ms");
  const read = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  bench.report(`the ${tools.length} default tools, as a model reads them`, JSON.stringify(read).length / 1000, "kB");
  await client.close();
}
