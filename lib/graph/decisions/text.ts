import { oneLine, printable } from "../../engine/text.js";
import type { Decision } from "./decision.js";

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
