// A run's declared tools cannot change without breaking caches and signed thinking. So few are declared, the rest are
// listed by name, and two fixed tools describe and call those.
import { z } from "zod";
import type { CallPart, Fields, Part, TurnSpec } from "#engine";
import { argumentsFor, groupBy, normalizeArguments, oneLine, plural, ToolError } from "#engine";
import { parseObject } from "../providers/calls.js";
import { schemaOf } from "./schema.js";
import { defineTool, type Tool, type ToolResult } from "./tool.js";

const MAX_ADDED_CHARACTERS = 1500;

/** `name` is what `load_tools` takes for the whole group. */
export interface Group {
  name: string;
  /** A few words, where the tools' names do not say what they are for. */
  about?: string;
  /** From an MCP server or an extension, so there may be any number. */
  added?: true;
}

export type GroupedTool = Tool & { group?: Group };

/** Whether every request describes the tool. A run that names its tools has no others. */
export function isDeclared(spec: TurnSpec, { group }: GroupedTool): boolean {
  return Boolean(spec.tools) || !group;
}

/** A line for each group. The more tools were added, the less is said of each. */
export function listing(tools: readonly GroupedTool[]): string {
  const groups = [...groupBy(tools, ({ group }) => group?.name ?? "").values()];
  const own = groups.filter(([tool]) => !tool?.group?.added);
  const added = groups.filter(([tool]) => tool?.group?.added).sort((a, b) => a.length - b.length);
  const lines = own.map((members) => groupLine(members, namesOf(members)));
  let room = MAX_ADDED_CHARACTERS;
  for (const [index, members] of added.entries()) {
    const described = members.map(({ name, description }) => `${name} (${oneLine(description, 70)})`).join(", ");
    const fitting = [described, namesOf(members)].find(({ length }) => length <= room / (added.length - index));
    const line = groupLine(members, fitting ?? `${plural(members.length, "tool")}; load the group to see them`);
    lines.push(line);
    room -= line.length;
  }
  return lines.join("\n");
}

function namesOf(tools: readonly Tool[]): string {
  return tools.map(({ name }) => name).join(" ");
}

function groupLine([first]: GroupedTool[], content: string): string {
  return `- ${first?.group?.name}${first?.group?.about ? ` (${first.group.about})` : ""}: ${content}`;
}

export function noSuchTool(name: string, spec: TurnSpec, tools: readonly GroupedTool[]): string {
  const declared = tools.filter((tool) => isDeclared(spec, tool)).map((tool) => tool.name);
  const more = listing(tools.filter((tool) => !isDeclared(spec, tool)));
  return `There is no tool named ${oneLine(name, 100)}. The tools are: ${declared.join(", ")}.${more && ` And through call_tool:\n${more}`}`;
}

function usageOf(tool: Tool): string {
  const { name, description, parameters } = schemaOf(tool);
  return `${name}: ${description}\nArguments: ${JSON.stringify(parameters)}`;
}

const namesToLoad = z.object({ names: z.array(z.string()).min(1).describe("Tools or groups") });

export function loadTools(tools: readonly GroupedTool[]): Tool {
  return defineTool({
    name: "load_tools",
    description: 'Get the descriptions and arguments of tools listed under "More tools".',
    effect: "read",
    input: namesToLoad,
    async run({ names }, { run, budget }) {
      const isNamed = (tool: GroupedTool, name: string): boolean => tool.name === name || tool.group?.name === name;
      const wanted = tools.filter((tool) => names.some((name) => isNamed(tool, name)));
      const unknown = names.filter((name) => !wanted.some((tool) => isNamed(tool, name)));
      const missing = unknown.length > 0 && noSuchTool(unknown.join(" or "), run.spec, tools);
      if (missing && wanted.length === 0) throw new ToolError(missing);

      const whole = wanted.map(usageOf).join("\n\n");
      const index = wanted.map(({ name, description }) => `${name}: ${oneLine(description, 100)}`).join("\n");
      // Small enough that loading one server does not cost as much as declaring it would have.
      const fits = whole.length <= Math.min(budget, 12_000) || wanted.length === 1;
      const text = fits ? whole : `These are too many to describe at once. Load those that you need by name.\n${index}`;
      return { text: missing ? `${text}\n\n${missing}` : text, details: { summary: plural(wanted.length, "tool") } };
    },
  });
}

const toolName = z.string().regex(/^[\w-]{1,64}$/, "Must be the name of one tool");

/** It runs only if `unwrapCalls` found no call inside it. */
export const callTool = defineTool({
  name: "call_tool",
  description: 'Call a tool listed under "More tools".',
  effect: "read",
  input: z.looseObject({ name: toolName }),
  parameters: {
    type: "object",
    properties: {
      name: { type: "string" },
      args: { type: "object", description: "Its arguments", additionalProperties: true },
    },
    required: ["name", "args"],
  },
  async run() {
    throw new ToolError('Give another tool\'s name, and its arguments once, as an object: {"name": …, "args": {…}}.');
  },
});

/** Puts the real call in place of each `call_tool`, so that only the model ever sees the wrapping. */
export function unwrapCalls(parts: readonly Part[]): Part[] {
  return parts.map((part) => (part.type === "call" && part.name === callTool.name && unwrap(part)) || part);
}

function unwrap(part: CallPart): CallPart | undefined {
  const { name: given, ...rest } = part.args;
  const name = toolName.safeParse(given).data;
  const key = ["args", "arguments", "parameters"].find((each) => each in rest) ?? "args";
  // Models also write the arguments as JSON text, or beside the name.
  const { [key]: inner, ...beside } = rest;
  const args = parseObject(typeof inner === "string" ? inner.trim() || "{}" : JSON.stringify(inner ?? {}));
  if (!name || !args || Object.keys(beside).some((each) => each in args)) return undefined;
  return { ...part, name, args: { ...beside, ...args }, written: { name: part.name, args: part.args } };
}

/** The model may never have seen the schema of a tool that is not declared, so a call that breaks it is sent it. */
export async function withUsage(
  result: ToolResult,
  args: Fields,
  tool: GroupedTool | undefined,
  spec: TurnSpec,
): Promise<ToolResult> {
  if (!result.error || !tool || isDeclared(spec, tool) || (await fitsSchema(args, tool))) return result;
  return { ...result, text: `${result.text}\n\n${usageOf(tool)}` };
}

async function fitsSchema(args: Fields, tool: Tool): Promise<boolean> {
  try {
    if (!tool.parameters) return Boolean(argumentsFor(tool, normalizeArguments(tool, args)));
    const { AjvJsonSchemaValidator } = await import("@modelcontextprotocol/sdk/validation/ajv");
    return new AjvJsonSchemaValidator().getValidator(tool.parameters)(args).valid;
  } catch {
    return false;
  }
}
