// A client reads every tool's listing in each of its requests, so a listing is brief and `describe_tool` has the whole.
import { z } from "zod";
import { type Fields, oneLine, parametersOf, ToolError } from "#engine";
import { type ServedTool, servedTool } from "../../activities/tools/mcp/server/index.js";

interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
}

/** The arguments whose meaning neither their name nor their tool's description gives. */
const EXPLAINED = [
  "commands",
  "hashes",
  "fleet",
  "every",
  "resume",
  "wait_seconds",
  "goal",
  "path_filter",
  "approve",
  "timeout",
  "after",
  "pattern",
];

/** Types, choices and defaults. Bounds are left to the error. With `common`, the other arguments go in `more`. */
export function briefParameters(input: z.ZodObject, common?: readonly string[]): Fields {
  const { properties = {}, ...rest } = brief(parametersOf(input));
  if (!common) return { ...rest, properties };
  const listed = Object.fromEntries(common.map((name) => [name, properties[name]]));
  return { ...rest, properties: { ...listed, more: { type: "object" } } };
}

/** Of several forms it keeps the first, which is the usual one. */
function brief(schema: Schema, name = ""): Schema {
  const { type, properties, required, items, ...form } = schema.anyOf?.[0] ?? schema;
  return {
    type: [type].flat()[0],
    description: EXPLAINED.includes(name) ? schema.description : undefined,
    enum: form.enum,
    default: schema.default,
    items: items && brief(items),
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, each]) => [key, brief(each, key)])),
    required,
  };
}

export function describeTool(tools: readonly ServedTool[]): ServedTool {
  return servedTool({
    name: "describe_tool",
    description: "All of a tool's arguments, explained. Those not in its listing go in `more`.",
    effect: "read",
    input: NAME,
    parameters: briefParameters(NAME),
    output: z.object({ name: z.string(), description: z.string(), input: z.record(z.string(), z.unknown()) }),
    async run({ name }) {
      const tool = tools.find((each) => each.name === name);
      if (!tool) throw new ToolError(`There is no tool named ${oneLine(name, 100)}.`);
      return { data: { name, description: tool.description, input: parametersOf(tool.input) } };
    },
  });
}

const NAME = z.strictObject({ name: z.string() });
