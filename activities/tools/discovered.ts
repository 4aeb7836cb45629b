import { z } from "zod";
import type { DiscoveredTool, Fields, TurnSpec } from "#engine";
import type { Home } from "../../lib/system/home.js";
import type { Attempt } from "../runtime/attempt.js";
import { extensionSource } from "./extensions/source.js";
import { mcpSource } from "./mcp/client/source.js";
import type { GroupedTool } from "./on-demand.js";
import type { Tool, ToolContext, ToolResult } from "./tool.js";

/** A source of tools that are not known until a run begins. */
export interface ToolSource {
  serves(spec: TurnSpec, home: Home): boolean;
  /** An unreachable server or extension causes a notice, and the run continues without its tools. */
  discover(attempt: Attempt): Promise<Array<Omit<DiscoveredTool, "source">>>;
  preview?(tool: DiscoveredTool, args: Fields, context: ToolContext): Promise<string>;
  call(tool: DiscoveredTool, args: Fields, context: ToolContext): Promise<ToolResult>;
}

const SOURCES: Record<string, ToolSource> = { extension: extensionSource, mcp: mcpSource };

/** The tool's source validates the arguments against its own JSON Schema. */
const anyArguments = z.looseObject({});

/** Sources are asked once and their answer is journaled, so a tool's effect cannot change between two attempts. */
export async function discoveredTools(attempt: Attempt, builtIn: readonly Tool[]): Promise<GroupedTool[]> {
  const { store, run, notice } = attempt;
  const sources = Object.entries(SOURCES).filter(([, source]) => source.serves(run.spec, store.home));
  if (sources.length === 0) return [];

  const journaled = await store.journal.find(run.id, "discovered");
  if (journaled) return journaled.tools.flatMap(toolOf);

  const found: DiscoveredTool[] = [];
  for (const [name, source] of sources) {
    for (const tool of await source.discover(attempt)) {
      const text = `The tool ${tool.name} of ${tool.address[0]} was left out, because its name is taken.`;
      if (![...builtIn, ...found].some((other) => other.name === tool.name)) found.push({ ...tool, source: name });
      else await notice(`taken ${tool.name}`, text);
    }
  }
  attempt.signal.throwIfAborted();
  await store.journal.append(run.id, { type: "discovered", tools: found });
  return discoveredTools(attempt, builtIn);
}

export function toolOf(found: DiscoveredTool): GroupedTool[] {
  const { name, description, parameters, effect } = found;
  const source = SOURCES[found.source];
  if (!source) return [];
  const run: Tool["run"] = (args, context) => source.call(found, args, context);
  const preview = source.preview?.bind(source, found);
  const group = { name: `${found.source}:${found.address[0]}`, added: true } as const;
  return [{ name, description, parameters, effect, input: anyArguments, preview, run, group }];
}
