import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  type Tool as Listed,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  McpError,
  ReadResourceRequestSchema,
  type ToolAnnotations,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { type Effect, type Fields, messageOf, oneLine } from "#engine";
import { thisBuild } from "../../../../lib/system/service-record.js";
import { schemaOf } from "../../schema.js";
import type { CallContext, ServedResult, ServedTool, ServerDefinition } from "./definition.js";

/** Room for the longest task and the largest file, with their escapes. */
export const MAX_MESSAGE_BYTES = 4 * 1024 * 1024;

const RESOURCE_NOT_FOUND = -32002;
const TEXT = z.object({ text: z.string() });

const READS = { readOnlyHint: true, destructiveHint: false, openWorldHint: false };
const ADDS = { ...READS, readOnlyHint: false };
const CHANGES = { ...ADDS, destructiveHint: true };
const HINTS: Partial<Record<Effect, ToolAnnotations>> = {
  read: READS,
  recall: READS,
  watch: READS,
  browse: { ...READS, openWorldHint: true },
  note: ADDS,
  record: ADDS,
  erase: CHANGES,
  edit: CHANGES,
};
/** What the protocol tells a client to assume of a tool with no annotations. */
const DEFAULT_HINTS = { ...CHANGES, openWorldHint: true };

/** A server for one connection. It keeps no state, so any number of them can serve one definition. */
export function mcpServer({ tools, resources = [], instructions }: ServerDefinition): Server {
  const capabilities = { tools: {}, resources: {} };
  const server = new Server({ name: "outlast", version: thisBuild().version }, { capabilities, instructions });

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(describeTool) }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const tool = tools.find(({ name }) => name === params.name);
    if (!tool) return resultOf({ error: true, text: unknownTool(params.name, tools) });
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (message: string): void => {
      if (progressToken === undefined) return;
      const update = { progressToken, progress: ++progress, message };
      // Fails only if the client has disconnected.
      sendNotification({ method: "notifications/progress", params: update }).catch(() => undefined);
    };
    return resultOf(await answer(tool, params.arguments ?? {}, { signal, report }));
  });

  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({
    resourceTemplates: resources.map(({ prefix, name, description, mimeType }) => ({
      name,
      description,
      mimeType,
      uriTemplate: `${prefix}{+id}`,
    })),
  }));
  server.setRequestHandler(ListResourcesRequestSchema, async () => {
    const lists = resources.map(async ({ prefix, mimeType, list }) =>
      (await list()).map(({ id, title }) => ({ uri: prefix + id, name: id, title, mimeType })),
    );
    return { resources: (await Promise.all(lists)).flat() };
  });
  server.setRequestHandler(ReadResourceRequestSchema, async ({ params: { uri } }) => {
    const type = resources.find(({ prefix }) => uri.startsWith(prefix));
    if (!type) throw new McpError(ErrorCode.InvalidParams, `${oneLine(uri, 200)} is not one of Outlast's resources.`);
    const text = await type.read(uri.slice(type.prefix.length)).catch((error: unknown) => {
      throw new McpError(RESOURCE_NOT_FOUND, messageOf(error));
    });
    return { contents: [{ uri, mimeType: type.mimeType, text }] };
  });
  return server;
}

function describeTool(tool: ServedTool): Listed {
  const { name, description, parameters } = schemaOf(tool);
  return {
    name,
    description,
    inputSchema: { ...parameters, type: "object" },
    outputSchema: { ...schemaOf({ name, description, input: tool.output ?? TEXT }).parameters, type: "object" },
    annotations: HINTS[tool.effect] ?? DEFAULT_HINTS,
  };
}

/** Every failure becomes a result, because clients show results to their model but not protocol errors. */
async function answer(tool: ServedTool, args: Fields, context: CallContext): Promise<ServedResult> {
  try {
    return await tool.call(args, context);
  } catch (error) {
    return { error: true, text: messageOf(error) };
  }
}

function resultOf({ data, text = JSON.stringify(data), error }: ServedResult): CallToolResult {
  const content = [{ type: "text", text } as const];
  return error ? { content, isError: true } : { content, structuredContent: { ...(data ?? { text }) } };
}

function unknownTool(name: string, tools: readonly ServedTool[]): string {
  return `There is no tool named ${oneLine(name, 100)}. The tools are: ${tools.map((tool) => tool.name).join(", ")}.`;
}
