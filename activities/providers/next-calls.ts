// Narrows what a small model may call next to what can work. Told in words, it makes the same mistake again.
import { isDeepStrictEqual } from "node:util";
import { type Briefing, type CallPart, callsOf, type Fields, type Message, type ToolSchema } from "#engine";

/** A grammar with more choices than this slows the sampler. */
const MAX_LINES = 300;

interface PastCall extends Pick<CallPart, "name" | "args"> {
  text: string;
  error: boolean;
}

export function callable({ tools, on_demand = [] }: Briefing, messages: readonly Message[]): ToolSchema[] {
  const past = pastCalls(messages);
  const last = messages.at(-1)?.role === "results" ? past.at(-1) : undefined;
  const isStuck = isDeepStrictEqual(last, past.at(-2));
  const canView = tools.some(({ name }) => name === "view_file");
  return tools.flatMap((tool) => {
    if (isStuck && tool.name === last?.name) return [];
    // Its arguments are free, so it must not be a way round another tool's schema.
    if (tool.name === "call_tool" && on_demand.length > 0)
      return narrowed(tool, { name: { enum: on_demand.map(({ name }) => name) } });
    return tool.name === "replace_text" && canView ? possibleEdit(tool, past) : tool;
  });
}

/** Only a file that it has read. After a miss, only whole lines of that file, since it would make up the text again. */
function possibleEdit(tool: ToolSchema, past: PastCall[]): ToolSchema[] {
  const done = past.filter(({ error }) => !error);
  const seen = done.flatMap(({ name, args }) => (name === "view_file" || name === "create_file" ? `${args.path}` : []));
  if (seen.length === 0) return [];

  const [last, view] = [past.at(-1), done.at(-1)];
  const hasMissed =
    last?.name === tool.name &&
    last.error &&
    view?.name === "view_file" &&
    view.args.path === last.args.path &&
    !view.args.hashes;
  const lines = hasMissed ? linesThatOccurOnce(view.text) : [];
  if (lines.length === 0) return [narrowed(tool, { path: { enum: [...new Set(seen)] } })];
  const properties = { oldText: { enum: lines }, newText: { type: "string" } };
  const items = { type: "object", properties, required: ["oldText", "newText"] };
  return [
    narrowed(tool, { path: { enum: [view?.args.path] }, edits: { type: "array", items, minItems: 1, maxItems: 1 } }),
  ];
}

function linesThatOccurOnce(view: string): string[] {
  const lines = [...view.matchAll(/^\d+\|(.*)/gm)].map(([, line = ""]) => line.trim());
  if (lines.length > MAX_LINES) return [];
  return lines.filter((line) => line && lines.filter((other) => other.includes(line)).length === 1);
}

function narrowed(tool: ToolSchema, changed: Fields): ToolSchema {
  const properties = { ...(tool.parameters.properties as Fields), ...changed };
  return { ...tool, parameters: { ...tool.parameters, properties } };
}

function pastCalls(messages: readonly Message[]): PastCall[] {
  return messages.flatMap((message, at) => {
    const before = messages[at - 1];
    if (message.role !== "results" || before?.role !== "assistant") return [];
    return callsOf(before.parts).map(({ name, args }, index) => {
      const { text = "", error = true } = message.results[index] ?? {};
      return { name, args, text, error };
    });
  });
}
