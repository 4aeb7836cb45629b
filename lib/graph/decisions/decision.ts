import { z } from "zod";

export const CATEGORIES = [
  "architecture",
  "implementation",
  "dependency",
  "naming",
  "algorithm",
  "refactor",
  "config",
  "test_strategy",
  "api_design",
  "data_model",
  "performance",
  "security",
] as const;

/** `superseded` is never stored: it holds on those branches that have the successor. */
export const STORED_STATUSES = ["active", "deferred", "reversed"] as const;
export const DECISION_STATUSES = [...STORED_STATUSES, "superseded"] as const;

export const LINK_KINDS = [
  "led_to",
  "supersedes",
  "conflicts_with",
  "depends_on",
  "implemented_in",
  "reverted_by",
  "informed_by",
] as const;

const short = z.string().trim().min(1, "Must not be blank").max(500);
const long = z.string().trim().max(10_000);

export const optionSchema = z.object({
  label: short,
  description: long.default(""),
  proposed_by: short.optional(),
  pros: z.array(short).max(20).optional(),
  cons: z.array(short).max(20).optional(),
  estimated_effort: short.optional(),
});

export const linkSchema = z.object({ kind: z.enum(LINK_KINDS), target: short });

export const draftSchema = z.object({
  question: short,
  options: z.array(optionSchema).min(1).max(20),
  chosen: z.int().min(0),
  rationale: long.default(""),
  category: z.enum(CATEGORIES).default("implementation"),
  confidence: z.number().min(0).max(1).default(0.8),
  context_files: z.array(short).max(50).default([]),
  status: z.enum(STORED_STATUSES).default("active"),
  links: z.array(linkSchema).max(50).default([]),
  session_id: z.string().nullable().default(null),
});

export type DecisionDraft = z.input<typeof draftSchema>;
export type DecisionLink = z.output<typeof linkSchema>;

export interface Decision extends Omit<z.output<typeof draftSchema>, "status"> {
  id: string;
  /** Where it was made, under that branch's present name. `HEAD` if none was checked out. */
  branch: string;
  commit_sha: string | null;
  timestamp: string;
  status: (typeof DECISION_STATUSES)[number];
  superseded_by: string | null;
}

/** Reads `Label:Description`. The colons of `std::map` and `https://` belong to the label. */
export function optionFrom(text: string): z.input<typeof optionSchema> {
  const at = text.search(/(?<!:):(?!:|\/\/)/);
  return at < 0 ? { label: text } : { label: text.slice(0, at), description: text.slice(at + 1) };
}
