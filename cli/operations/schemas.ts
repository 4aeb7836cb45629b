// The fields and results that operations share. A result declares only what a caller acts on, and has more.
import { z } from "zod";

export const STATUSES = ["running", "waiting", "paused", "completed", "failed", "stopped", "limit"] as const;

export const nonEmpty = z.string().min(1);
export const runId = nonEmpty.describe("A run's id, or last");

export function oneOrMore<Item extends z.ZodType>(item: Item): z.ZodUnion<readonly [Item, z.ZodArray<Item>]> {
  return z.union([item, z.array(item).min(1)]);
}

export const runSchema = z.looseObject({
  id: z.string(),
  status: z.enum(STATUSES),
  answer: z.string().nullable(),
  cause: z.string().nullable(),
  usage: z.looseObject({ cost_usd: z.number().nullable() }),
  pending_approvals: z.array(
    z.looseObject({
      call: z.string(),
      tool: z.string(),
      preview: z.string(),
      digest: z.string(),
      changed: z.boolean().optional(),
    }),
  ),
  pending_questions: z.array(z.looseObject({ call: z.string(), question: z.string(), options: z.array(z.string()) })),
});

export const workSchema = runSchema.extend({
  branch: z.string().nullish(),
  tasks: z
    .array(
      z.looseObject({
        id: z.string(),
        state: z.string(),
        run: z.string().nullable(),
        commit: z.string().nullable(),
        cause: z.string().nullable(),
      }),
    )
    .optional(),
});
