import { z } from "zod";
import { oneLine, printable } from "#engine";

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
export type CheckedDraft = z.output<typeof draftSchema>;
export type DecisionLink = z.output<typeof linkSchema>;

export interface Decision extends Omit<CheckedDraft, "status"> {
  id: string;
  /** Where it was made, under that branch's present name. `HEAD` if none was checked out. */
  branch: string;
  commit_sha: string | null;
  timestamp: string;
  status: (typeof DECISION_STATUSES)[number];
  superseded_by: string | null;
  /** The file in which it is shared, from the repository's root. */
  file?: string;
}

/** Reads `Label:Description`. The colons of `std::map` and `https://` belong to the label. */
export function optionFrom(text: string): z.input<typeof optionSchema> {
  const at = text.search(/(?<!:):(?!:|\/\/)/);
  return at < 0 ? { label: text } : { label: text.slice(0, at), description: text.slice(at + 1) };
}

export function decisionLine({ id, question, status, options, chosen }: Decision): string {
  const state = status === "active" ? "" : ` [${status}]`;
  return printable(`${id} ${oneLine(question, 100)} → ${oneLine(options[chosen]?.label ?? "", 60)}${state}`);
}

export function decisionDetail(decision: Decision): string {
  const lines = [
    `${decision.id} ${decision.question}`,
    ...decision.options.map(
      (option, index) => `  ${index === decision.chosen ? "✓" : " "} ${index} ${optionText(option)}`,
    ),
    ...factsOf(decision).map(([name, value]) => `${name}: ${value}`),
    ...decision.links.map(({ kind, target }) => `${linkName(kind)}: ${target}`),
    ...(decision.superseded_by ? [`Superseded by: ${decision.superseded_by}`] : []),
    ...(decision.context_files.length > 0 ? [`Files: ${decision.context_files.join(", ")}`] : []),
    ...(decision.file ? [`Shared in: ${decision.file}`] : []),
  ];
  return printable(lines.join("\n"));
}

/** How an id or a path is written. In a vault they are links. */
type Refer = (target: string) => string;

export function decisionMarkdown(decision: Decision, heading = "##", refer: Refer = escapeMarkdown): string {
  const { id, question, options, chosen, links, superseded_by, context_files } = decision;
  const choices = options.map((option, index) => {
    const text = escapeMarkdown(optionText(option));
    return index === chosen ? `- [x] **${text}**` : `- [ ] ${text}`;
  });
  const facts = [
    ["Id", id],
    ...factsOf(decision).map(([name, value]) => [name, escapeMarkdown(value)]),
    ...links.map(({ kind, target }) => [linkName(kind), refer(target)]),
    ["Superseded by", superseded_by && refer(superseded_by)],
    ["Files", context_files.map(refer).join(", ")],
  ];
  const rows = facts.flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
  return `${heading} ${escapeMarkdown(question)}\n\n${choices.join("\n")}\n\n${rows.join("\n\n")}\n`;
}

/** Markdown that shows `text` as it is, on one line: no link, tag, image, HTML or formula in it is rendered. */
export function escapeMarkdown(text: string): string {
  return printable(text.trim().replace(/\s+/g, " ")).replace(
    /[\\`*[\]<>#|~$&^]|(?<![\p{L}\d])_|_(?![\p{L}\d])|=(?==)|%(?=%)|:(?=\/\/)/gu,
    "\\$&",
  );
}

function optionText(option: Decision["options"][number]): string {
  const { label, description, pros = [], cons = [], estimated_effort, proposed_by } = option;
  const notes = [
    ...pros.map((pro) => `for: ${pro}`),
    ...cons.map((con) => `against: ${con}`),
    ...(estimated_effort ? [`effort: ${estimated_effort}`] : []),
    ...(proposed_by && proposed_by !== "user" ? [`proposed by ${proposed_by}`] : []),
  ];
  return `${label}${description && `: ${description}`}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
}

function factsOf(decision: Decision): Array<[string, string]> {
  const { rationale, status, category, confidence, branch, commit_sha, timestamp } = decision;
  const facts: Array<[string, string]> = [
    ["Rationale", rationale],
    ["Status", `${status}, ${category}, confidence ${confidence}`],
    ["Made", `${timestamp.slice(0, 10)} on ${branch}${commit_sha ? ` at ${commit_sha.slice(0, 8)}` : ""}`],
  ];
  return facts.filter(([, value]) => value);
}

function linkName(kind: string): string {
  return kind.replace("_", " ").replace(/^./, (first) => first.toUpperCase());
}
