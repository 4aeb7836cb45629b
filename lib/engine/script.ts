import { z } from "zod";

const reply = z
  .strictObject({
    /** The reply is only for a conversation whose first message begins with this. */
    task: z.string().min(1).optional(),
    text: z.union([z.string(), z.number(), z.boolean()]).transform(String).optional(),
    calls: z
      .array(z.strictObject({ name: z.string(), args: z.record(z.string(), z.unknown()).default({}) }))
      .optional(),
    delay_ms: z.number().min(0).optional(),
  })
  .refine(({ text, calls }) => text !== undefined || calls?.length, "needs text, calls or both");

/** The replies of a `script/` model, in order. */
export const scriptSchema = z.array(reply, "must be a list of replies").min(1, "has no replies");

export type Script = z.infer<typeof scriptSchema>;
