import { execaNode } from "execa";
import type { z } from "zod";
import { oneLine, ToolError } from "#engine";
import { findCheckoutTop } from "../../../lib/system/git.js";
import { programPath } from "../../../lib/system/installation.js";
import type { Tool, ToolContext } from "../tool.js";
import type { VisibleGraph } from "./visible-graph.js";

/** All that a graph tool needs. It holds no run state, so an MCP server can call the same tools. */
export type GraphContext = Pick<ToolContext, "roots" | "env" | "budget" | "signal">;

export interface GraphTool<Input extends z.ZodObject = z.ZodObject> extends Tool<Input> {
  /** Runs in the reader's process. An `OutlastError` is for the model. */
  read(args: z.output<Input>, visible: VisibleGraph): Promise<string>;
  run(args: z.output<Input>, context: GraphContext): Promise<{ text: string }>;
}

export interface GraphRequest extends Pick<GraphContext, "roots" | "env" | "budget"> {
  name: string;
  args: Record<string, unknown>;
}

export type GraphReply = { text: string } | { refusal: string };

export function graphTool<Input extends z.ZodObject>(tool: Omit<GraphTool<Input>, "effect" | "run">): GraphTool<Input> {
  const run = (args: z.output<Input>, context: GraphContext) => readInChildProcess(tool.name, args, context);
  return { effect: "read", needsLargeWindow: true, offered: offeredInRepository, ...tool, run };
}

export const offeredInRepository: Tool["offered"] = ({ spec }) => Boolean(findCheckoutTop(spec.roots[0] ?? spec.cwd));

/** Linking a large repository blocks the thread for seconds, which in the worker would stall every run's heartbeat. */
async function readInChildProcess(
  name: string,
  args: GraphRequest["args"],
  { roots, env, budget, signal }: GraphContext,
): Promise<{ text: string }> {
  const { ipcOutput, isCanceled, stderr, shortMessage } = await execaNode(programPath("graphReader"), {
    ipcInput: { name, args, roots, env, budget } satisfies GraphRequest,
    nodeOptions: [],
    stdin: "ignore",
    cancelSignal: signal,
    reject: false,
  });
  const [reply] = ipcOutput as GraphReply[];
  if (reply && "text" in reply) return reply;
  if (reply) throw new ToolError(reply.refusal);
  if (isCanceled) throw new ToolError("It was stopped before the graph was up to date.");
  throw new ToolError(`The graph could not be read: ${oneLine(stderr || (shortMessage ?? ""), 500)}`);
}
