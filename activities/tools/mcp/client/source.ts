import { isDeepStrictEqual } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { clip, type DiscoveredTool, type McpServer, maskerFor, messageOf, oneLine, redactor, ToolError } from "#engine";
import { hashOf } from "../../../../lib/store/blobs.js";
import { readEnvironment } from "../../../../lib/system/handover.js";
import type { Attempt } from "../../../runtime/attempt.js";
import type { ToolSource } from "../../discovered.js";

const MAX_DESCRIPTION_CHARACTERS = 2000;
const MAX_NAME_LENGTH = 64;

/** The part of a tool's entry that is used. */
const listedTool = z.object({
  name: z.string().min(1),
  title: z.string().nullish(),
  description: z.string().nullish(),
  inputSchema: z.looseObject({}).nullish(),
  execution: z.object({ taskSupport: z.unknown().optional() }).nullish(),
});

type Listed = z.output<typeof listedTool>;
type Found = Omit<DiscoveredTool, "source">;

/** The SDK is slow to load, and most runs have no server. */
const connections = () => import("./connections.js");

export const mcpSource: ToolSource = {
  serves: (spec) => Boolean(spec.mcp_servers),

  async discover(attempt) {
    const servers = Object.entries(attempt.environment.mcp_servers ?? {});
    return (await Promise.all(servers.map(([name, server]) => toolsOf(attempt, name, server)))).flat();
  },

  async call({ address: [name = "", tool = ""] }, args, { store, run, settings, signal }) {
    // A server is the user's own program, so it keeps the credentials that commands lose.
    const { mcp_servers, shell: env = {} } = readEnvironment(store.home, run.id) ?? {};
    const server = mcp_servers?.[name];
    if (!server) throw new ToolError(`The MCP server ${name} is no longer configured.`);
    const { callServer } = await connections();
    const result = await callServer({ store, run: run.id, name, server, env, settings, signal }, tool, args).catch(
      (error) => {
        throw new ToolError(maskCredentials(server, messageOf(error)));
      },
    );
    return { text: maskCredentials(server, textOf(result)), error: result.isError };
  },
};

async function toolsOf(attempt: Attempt, name: string, server: McpServer): Promise<Found[]> {
  const { store, run, environment, signal, redact, notice } = attempt;
  const warn = async (problem: string, topic = ""): Promise<void> => {
    const text = oneLine(redact(maskCredentials(server, problem)), 600);
    if (!signal.aborted) await notice(`mcp ${name}${topic}`, text);
  };
  const { listTools } = await connections();
  let entries: unknown[];
  try {
    const { shell: env, settings } = environment;
    entries = await listTools({ store, run: run.id, name, server, env, settings, signal });
  } catch (error) {
    await warn(`This run goes on without the tools of ${name}. ${messageOf(error)}`);
    return [];
  }

  const listed: Listed[] = [];
  for (const [index, entry] of entries.entries()) {
    const { data, error } = listedTool.safeParse(entry);
    const which = Object(entry).name ?? `number ${index + 1}`;
    if (data) listed.push(data);
    else await warn(`The tool ${which} of the MCP server ${name} was left out. ${z.prettifyError(error)}`, ` ${index}`);
  }

  // A tool that requires MCP's task protocol cannot be called directly.
  const usable = listed.filter(({ execution }) => execution?.taskSupport !== "required");
  const byName = new Map(usable.map((tool) => [tool.name, tool]));
  const named = [...(server.tools ?? []), ...(Array.isArray(server.safe) ? server.safe : [])];
  const unknown = named.filter((tool) => !byName.has(tool));
  if (unknown.length > 0)
    await warn(`The MCP server ${name} has no tool ${unknown.join(", ")}. It has ${[...byName.keys()].join(", ")}.`);
  return [...byName.values()]
    .filter((tool) => server.tools?.includes(tool.name) ?? true)
    .map((tool) => describeTool(name, server, tool));
}

/** A server's read-only hints are not trusted: only the user's `safe` setting marks a tool as safe. */
function describeTool(name: string, { safe }: McpServer, tool: Listed): Found {
  const { $schema: _, ...parameters } = tool.inputSchema ?? {};
  return {
    name: toolName(name, tool.name),
    description: clip(tool.description || tool.title || tool.name, MAX_DESCRIPTION_CHARACTERS),
    parameters: { type: "object", ...parameters },
    effect: safe === true || (Array.isArray(safe) && safe.includes(tool.name)) ? "watch" : "external",
    address: [name, tool.name],
  };
}

/** Valid for every provider. A name that had to be changed, or could be read two ways, ends in a hash. */
function toolName(server: string, tool: string): string {
  const plain = `mcp__${server}__${tool}`;
  const valid = plain.replace(/[^\w-]/g, "_");
  if (valid === plain && plain.length <= MAX_NAME_LENGTH && !/__|_$/.test(server)) return plain;
  return `${valid.slice(0, MAX_NAME_LENGTH - 7)}_${hashOf(JSON.stringify([server, tool])).slice(0, 6)}`;
}

function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `${part.name}: ${part.uri}`;
    if (part.type !== "resource") return `[Left out: ${part.type} of type ${part.mimeType}.]`;
    return "text" in part.resource ? part.resource.text : `[Left out: the bytes of ${part.resource.uri}.]`;
  });
  const isMissing = structuredContent != null && !parts.some((text) => repeats(text, structuredContent));
  return [...parts, ...(isMissing ? [JSON.stringify(structuredContent)] : [])].join("\n");
}

/** Servers should repeat structured content as text, but many give only a summary. Python's wrap a plain value in `result`. */
function repeats(text: string, structured: unknown): boolean {
  const isIt = (value: unknown): boolean =>
    [value, { result: value }].some((one) => isDeepStrictEqual(one, structured));
  try {
    return isIt(text) || isIt(JSON.parse(text));
  } catch {
    return false;
  }
}

/** Keeps a server's own credentials out of the journal, should it repeat them. */
function maskCredentials({ env, headers, url, args = [] }: McpServer, text: string): string {
  const secrets = Object.entries({ ...env, ...headers })
    .filter(([name]) => /key|token|secret|password|authorization/i.test(name))
    .map(([name, value]) => ({ name, value: value.replace(/^(Bearer|Basic) /i, "") }));
  return maskerFor(secrets)(redactor({ ...env, ...headers, url, args: args.join(" ") })(text));
}
