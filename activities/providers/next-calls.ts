// Narrows what a small model may call next to what can work. Told in words, it makes the same mistake again.
import { isDeepStrictEqual } from "node:util";
import { type CallPart, callsOf, type Fields, type Message, type ToolSchema } from "#engine";

interface PastCall extends Pick<CallPart, "name" | "args"> {
  text: string;
  error: boolean;
}

export function callable(tools: readonly ToolSchema[], messages: readonly Message[]): ToolSchema[] {
  const past = pastCalls(messages);
  const last = messages.at(-1)?.role === "results" ? past.at(-1) : undefined;
  const isStuck = isDeepStrictEqual(last, past.at(-2));
  const canView = tools.some(({ name }) => name === "view_file");
  const seen = past.flatMap(({ name, args, error }) =>
    !error && (name === "view_file" || name === "create_file") ? String(args.path) : [],
  );
  return tools.flatMap((tool) => {
    if (isStuck && tool.name === last?.name) return [];
    if (tool.name !== "replace_text" || !canView) return tool;
    // It would make up the text to replace.
    if (seen.length === 0) return [];
    const properties = { ...(tool.parameters.properties as Fields), path: { enum: [...new Set(seen)] } };
    return { ...tool, parameters: { ...tool.parameters, properties } };
  });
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
