import { z } from "zod";
import { limitOptionsSchema, parseDuration, runOptionsSchema } from "#engine";
import { scanChoicesSchema } from "../scan/options.js";

const MAX_CAUGHT_UP = 100;
const MAX_INTERVAL_MS = 366 * 86_400_000;

export const DEFAULTS = { maxWall: "30m", maxCost: 2, maxDailyCost: 10 } as const;

export const scheduleName = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,47}$/, "A name is at most 48 letters, digits, dots and dashes, such as nightly-review");

const text = z.string().trim().min(1, "must not be empty").max(20_000, "must be at most 20,000 characters");

export const interval = z.union([z.number(), z.string()]).transform((typed, context) => {
  const ms = parseDuration(String(typed)) ?? 0;
  if (ms >= 1000 && ms % 1000 === 0 && ms <= MAX_INTERVAL_MS) return ms;
  context.addIssue(`must be whole seconds from 1s to 366d, such as 30m, 1h30m or 1d, not "${typed}"`);
  return z.NEVER;
});

export const pageAddress = text.refine((typed) => {
  const [, authority] = /^https?:\/\/([^/?#]+)/i.exec(typed) ?? [];
  return authority && !authority.includes("@") && URL.canParse(typed);
}, "must be an address with no password, such as https://example.com/changelog");

const catchup = z.union([z.number(), z.string()]).transform((typed, context) => {
  const word = String(typed);
  const count = { none: 0, once: 1, all: MAX_CAUGHT_UP }[word] ?? (/^\d+$/.test(word) ? Number(word) : -1);
  if (count >= 0 && count <= MAX_CAUGHT_UP) return count;
  context.addIssue(`must be once, none, all or a number up to ${MAX_CAUGHT_UP}, not "${typed}"`);
  return z.NEVER;
});

export const scheduleOptionsSchema = runOptionsSchema
  .omit({ id: true, worktree: true, setup: true, resume: true, attach: true, faults: true, seed: true })
  .extend(scanChoicesSchema.omit({ since: true }).shape)
  .extend({
    /** Seconds, or a duration such as `30m`. */
    every: interval,
    cron: z.string().max(300),
    /** By default, the user's. */
    timezone: z.string(),
    /** `once` (the default), `none`, `all` or a number. */
    catchup,
    maxDailyCost: limitOptionsSchema.shape.maxCost,
    /** For an agent to do at every fire. */
    task: text,
    /** What a scan or a watch does about each change. Where there is nothing to scan, it is a `task`. */
    prompt: text,
    /** The default, in a git repository. */
    scan: z.boolean(),
    remind: text,
    url: pageAddress,
    search: text,
    folder: text,
    pattern: text,
    /** What `notify` is given. By default, the note's text. */
    notifyFormat: z.enum(["text", "json"]),
  })
  .partial();

export type ScheduleOptions = z.input<typeof scheduleOptionsSchema>;
