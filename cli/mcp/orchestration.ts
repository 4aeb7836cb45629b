// What the tools that start and steer runs have in common.
import { hash } from "node:crypto";
import { z } from "zod";
import { EFFORTS, given, ToolError } from "#engine";
import { type CallContext, MAX_WAIT_MS, type ServedTool, servedTool } from "../../activities/tools/mcp/server/index.js";
import type { RunOptions, RunView } from "../../lib/client/index.js";
import type { Scope } from "../operations/scope.js";

const GRACE_MS = 1500;

export const STATUSES = ["running", "waiting", "paused", "completed", "failed", "stopped", "limit"] as const;

/** Only the fields that a client acts on, since every tool's listing repeats it. */
export const runSchema = z.object({
  id: z.string(),
  status: z.enum(STATUSES),
  answer: z.string().nullable(),
  cause: z.string().nullable(),
  usage: z.object({ cost_usd: z.number().nullable() }),
  pending_approvals: z.array(z.object({ call: z.string(), tool: z.string(), preview: z.string() })),
  pending_questions: z.array(z.object({ call: z.string(), question: z.string(), options: z.array(z.string()) })),
});

/** For the two tools that a client follows a work run with. The others return the tasks too. */
export const workSchema = runSchema.extend({
  branch: z.string().optional(),
  tasks: z
    .array(
      z.object({
        id: z.string(),
        state: z.string(),
        run: z.string().nullable(),
        commit: z.string().nullable(),
        cause: z.string().nullable(),
      }),
    )
    .optional(),
});

export const nonEmpty = z.string().min(1);
export const runId = nonEmpty.describe("A run's id, or last");

export const startFields = {
  idempotency_key: nonEmpty.optional().describe("The same key again gives the same run, and starts nothing"),
  max_cost_usd: z.number().positive().optional(),
  effort: z.enum(EFFORTS).optional(),
  temperature: z.number().min(0).max(2).optional(),
  max_output_tokens: z.int().min(16).optional(),
};

type Start = z.output<z.ZodObject<typeof startFields>>;

/** A call's other arguments. */
export function withoutStart<Args extends Start>(args: Args): Omit<Args, keyof Start> {
  return Object.fromEntries(Object.entries(args).filter(([name]) => !(name in startFields))) as Omit<Args, keyof Start>;
}

/** A run's id, model settings and cost cap. A client may lower the server's cap, and never raise it. */
export function startOptions(
  { spec, options }: Scope,
  tool: string,
  { idempotency_key: key, max_cost_usd: wanted, ...settings }: Start,
): Pick<RunOptions, "id" | "maxCost" | "effort" | "temperature" | "maxOutputTokens"> {
  const cap = Math.min(wanted ?? Infinity, spec.limits.max_cost_usd ?? Infinity);
  return {
    // Two projects' clients may well choose the same key.
    id: key && hash("sha256", JSON.stringify([spec.roots, tool, key])).slice(0, 16),
    maxCost: cap < Infinity ? cap : undefined,
    ...given({
      effort: settings.effort ?? options.effort,
      temperature: settings.temperature ?? options.temperature,
      maxOutputTokens: settings.max_output_tokens ?? options.maxOutputTokens,
    }),
  };
}

/** A tool that answers before a client's request times out. What it began carries on regardless. */
export const toolWithTimeout: typeof servedTool = (tool) =>
  servedTool({
    ...tool,
    run: (args, context) =>
      new Promise((resolve, reject) => {
        const late = `${tool.name} is still under way. Look with list_runs, or repeat it with the same idempotency_key.`;
        const timer = setTimeout(() => reject(new ToolError(late)), MAX_WAIT_MS + GRACE_MS);
        tool
          .run(args, context)
          .then(resolve, reject)
          .finally(() => clearTimeout(timer));
      }),
  });

/** A tool that gives a run. */
export function runTool<Input extends z.ZodObject>({
  run,
  ...tool
}: Pick<ServedTool, "name" | "description" | "effect" | "output"> & {
  input: Input;
  run(args: z.output<Input>, context: CallContext): Promise<RunView>;
}): ServedTool {
  return toolWithTimeout({
    output: runSchema,
    ...tool,
    run: async (args, context) => ({ data: await run(args, context) }),
  });
}
