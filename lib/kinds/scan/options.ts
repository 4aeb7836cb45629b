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
  /** By default, a second agent tries to refute each finding. */
  verify: z.boolean().optional(),
  verifyModel: text.optional(),
  /** Leave a branch with a proved fix for each confirmed finding. It needs `gate`. */
  fix: z.boolean().optional(),
  /** The command that runs the project's tests. */
  gate: text.optional(),
  /** Seconds, or a duration such as `30m`. */
  gateTimeout: z.union([z.number(), z.string()]).optional(),
  /** Runs in each fix's worktree, before the agent. By default, it is chosen from the project's files. */
  setup: z.string().optional(),
});

export type ScanChoices = z.input<typeof scanChoicesSchema>;

/** A scan's own options, and the rest. */
export function splitChoices<Options extends ScanChoices>(
  options: Options,
): [choices: ScanChoices, rest: Omit<Options, keyof ScanChoices>] {
  const having = (isChoice: boolean): object =>
    Object.fromEntries(Object.entries(options).filter(([name]) => name in scanChoicesSchema.shape === isChoice));
  return [having(true), having(false) as Omit<Options, keyof ScanChoices>];
}
