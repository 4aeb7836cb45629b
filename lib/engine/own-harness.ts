// A user's own agent loop, from an extension or from `registerBackend`.
import { z } from "zod";
import { UsageError } from "./errors.js";
import type { Access, HarnessReport } from "./harness.js";
import type { Fields, ToolSchema } from "./messages.js";
import { NO_TOKENS } from "./usage.js";

/** What a user's harness asks of Outlast: to record a report, or to call a tool. */
export type HarnessAction = { report: HarnessReport } | { name: string; args: Fields };

/** A harness that runs in a serving client. `host` is that client's name. */
export interface ServedHarness {
  name: string;
  summary: string;
  access: Access[];
  metered: boolean;
  host: string;
}

export interface StartParams {
  launch: string;
  turn: { model?: string; system: string; prompt: string; access: Access; tools: readonly ToolSchema[] };
}

/** Asks a served harness for its `nth` step, and gives it the result of the one before. */
export interface NextParams {
  launch: string;
  nth: number;
  result?: unknown;
}

/** A script that outlives an upgrade of the service still replies under these keys. */
export type ServedStep = { action: HarnessAction } | { answer: string } | { failure: string };

const text = z.string().trim().min(1);
export const harnessSchema = z.strictObject({
  name: z.string().regex(/^[a-z][a-z0-9-]*$/, "must be lowercase letters, digits and dashes"),
  summary: text,
  access: z.array(z.enum(["write", "read", "lent"])).min(1),
  metered: z.boolean().default(false),
  run: z.custom<(turn: object, context: object) => unknown>(
    (value) => typeof value === "function",
    "must be a function",
  ),
});
const fields = z.record(z.string(), z.unknown());
export const callSchema = z.object({ name: text, args: fields });
export const reportSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text: z.string() }),
  callSchema.extend({ type: z.literal("call"), id: text }),
  z.object({ type: z.literal("result"), id: text, text: z.string(), error: z.boolean().default(false) }),
  z.object({
    type: z.literal("usage"),
    tokens: z.partialRecord(z.enum(Object.keys(NO_TOKENS)), z.int().min(0)),
    cost_usd: z.number().min(0).optional(),
    model: text.optional(),
  }),
]);

/** For what a user's code passes to `method`. */
export function parseArgument<T>(method: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const { path = [], message } = error.issues[0] ?? {};
  throw new UsageError([method, ...path, message].join(": "));
}
