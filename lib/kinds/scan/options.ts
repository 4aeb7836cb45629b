import { z } from "zod";
import { PRESETS } from "./model.js";

const text = z.string().trim().min(1, "must not be empty");
const revision = text.max(250).regex(/^[^-\0][^\0]*$/, "must name a branch, tag or commit");

export const scanChoicesSchema = z.object({
  /** By default `review`, unless there is a prompt. */
  preset: z.enum(PRESETS).optional(),
  prompt: text.max(20_000, "must be at most 20,000 characters").optional(),
  /** By default, the one that is checked out. With `fetch`, it may be `REMOTE/BRANCH`. */
  branch: revision.optional(),
  /** Follow the branch on its remote. A schedule does by default, if the branch has an upstream. */
  fetch: z.boolean().optional(),
  since: revision.optional(),
  /** Set the mark to this revision first. */
  from: revision.optional(),
});

export type ScanChoices = z.input<typeof scanChoicesSchema>;
