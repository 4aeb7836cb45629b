import { z } from "zod";
import { parseDuration, parseOptions } from "#engine";
import { DEFAULT_ATTEMPTS, type PatternName } from "../model.js";

const MAX_ROUNDS = 100;
const MAX_GATE_MS = 24 * 60 * 60 * 1000;

export interface UntilTerms {
  /** A command that must exit with 0. */
  gate?: string;
  /** Seconds, or a duration such as `30m`. A gate that takes longer is red. By default, 10 minutes. */
  gateTimeout?: number | string;
  /** What a model with no history must find true. With a gate, both must pass. */
  condition?: string;
  /** The most attempts. By default, 5. */
  maxIter?: number;
  /** Globs for more files that the gate must also pass with as they were, besides the usual tests and configuration. */
  protect?: readonly string[];
}

export type PatternRequest =
  | ({ pattern: "until"; subject: string } & UntilTerms)
  | { pattern: "check"; subject: string }
  | { pattern: "review"; subject?: string; base?: string }
  /** `against` and `judge` are models. */
  | { pattern: "debate"; subject: string; rounds?: number; against?: string; judge?: string };

/** What any pattern can be asked. Each takes only some of it. */
export interface Terms extends UntilTerms {
  pattern: PatternName;
  subject?: string;
  rounds?: number;
  base?: string;
  account?: string;
}

export const PATTERN_DEFAULTS: Record<PatternName, { subject?: string; count?: number }> = {
  gate: {},
  check: { subject: "condition" },
  until: { subject: "goal", count: DEFAULT_ATTEMPTS },
  second_opinion: { subject: "prompt" },
  review: { subject: "subject" },
  refine: { subject: "goal", count: 3 },
  challenge: { subject: "claim", count: 2 },
  debate: { subject: "topic", count: 2 },
};

const RANGE = `must be a whole number from 1 to ${MAX_ROUNDS}`;
const count = z.int(RANGE).min(1, RANGE).max(MAX_ROUNDS, RANGE).optional();
const DURATION = "must be a duration of at most a day, such as 90s";
export const termsSchema = z.object({
  pattern: z.enum(Object.keys(PATTERN_DEFAULTS)),
  subject: z.string().optional(),
  condition: z.string().optional(),
  base: z.string().optional(),
  gate: z
    .string("must be a command")
    .regex(/\S/, "must be a command")
    .refine((text) => !text.includes("\0") && Buffer.byteLength(text) <= 100_000, "must be under 100 kB, with no NUL")
    .optional(),
  gateTimeout: z
    .union([z.number(), z.string()], DURATION)
    .transform((typed) => parseDuration(String(typed)))
    .pipe(z.number(DURATION).positive(DURATION).max(MAX_GATE_MS, DURATION))
    .prefault("10m"),
  protect: z
    .array(z.string().regex(/^[^!\s]/, "must be a glob, such as checks/**"), "must be a list of globs")
    .optional(),
  maxIter: count,
  rounds: count,
});

export function parseMaxIter({ maxIter }: { maxIter?: unknown }): number | undefined {
  return parseOptions(termsSchema.pick({ maxIter: true }), { maxIter }).maxIter;
}
