import { oneLine } from "#engine";

/** What a reply was found to say. `fields` are its parts, by name. */
export interface ParsedReply {
  verdict?: string;
  fields: Record<string, string>;
}

/** A reply that does not keep to its grammar. It never counts as a verdict of either kind. */
export class Unclear extends Error {
  override name = "Unclear";
}

const MAX_LINES_BEFORE_VERDICT = 10;
const DOUBT = /\b(cannot|can['’]t|couldn['’]t|could not|unable|unknown|unsure|not sure|no idea)\b|\?/i;
const BOTH_WAYS = /^\W*(yes|no)\W*(and|or|\/)\W*(yes|no)\b/i;
/** "No, it fails" is a verdict, where "No test fails" need not be one. */
const EXCLAIMED = /^[^\w~]*(yes|no)[*_]*\s*([,.:;!–—]|- )/i;

export const REVIEW_VERDICTS = ["APPROVE", "REQUEST_CHANGES", "REJECT"] as const;

/** Each `format` is what the model is told, and `read` is all that is accepted. */
export const GRAMMARS = {
  check: {
    format:
      "Begin your answer with a line that holds only YES or NO, and then give your evidence. If you cannot tell, say so and give neither.",
    read: readCheck,
  },
  review: {
    format: `Answer in exactly this form, with one VERDICT line:
VERDICT: one of ${REVIEW_VERDICTS.join(", ")}
FINDINGS: what you found, citing path:line
CHANGES: what must change, or "none"`,
    read(reply) {
      const section = sectionsOf(reply, ["VERDICT", "FINDINGS", "CHANGES"]);
      const verdict = wordOf(section("VERDICT"), REVIEW_VERDICTS);
      return { verdict, fields: { findings: section("FINDINGS"), changes: section("CHANGES") } };
    },
  },
  attack: {
    format: "Give the objection after ATTACK: at the start of a line. Write that label once.",
    read: (reply) => ({ fields: { attack: sectionsOf(reply, ["ATTACK"])("ATTACK") } }),
  },
  defence: {
    format: "Begin your answer with a line that holds only DEFENDED or CONCEDED, and then give your reasons.",
    read(reply) {
      const [verdict, another] = wordsAlone(linesOf(reply), ["DEFENDED", "CONCEDED"]);
      if (!verdict || another) throw new Unclear("it needs exactly one line that is only DEFENDED or CONCEDED");
      return { verdict, fields: {} };
    },
  },
  ruling: {
    format:
      "Begin your answer with one line: RULING: SUSTAINED if the objection stands, or RULING: WITHDRAWN if the defence answers it. Then give your reasons.",
    read: (reply) => ({
      verdict: wordOf(sectionsOf(reply, ["RULING"])("RULING"), ["SUSTAINED", "WITHDRAWN"]),
      fields: {},
    }),
  },
} satisfies Record<string, { format: string; read(reply: string): ParsedReply }>;

export type Grammar = keyof typeof GRAMMARS;

function readCheck(reply: string): ParsedReply {
  const lines = linesOf(reply);
  const alone = new Set(wordsAlone(lines.slice(0, MAX_LINES_BEFORE_VERDICT), ["YES", "NO"]));
  const [first = ""] = lines;
  const exclaimed = EXCLAIMED.exec(first)?.[1]?.toUpperCase() ?? [];
  if (new Set([...alone, exclaimed].flat()).size > 1) throw new Unclear("it says both YES and NO");
  const opening =
    DOUBT.test(first) || BOTH_WAYS.test(first) ? undefined : /^[^\w~]*(yes|no)(?![\w-])/i.exec(first)?.[1];
  const [verdict = opening?.toUpperCase()] = alone;
  if (!verdict) throw new Unclear("it has no plain YES or NO");
  const evidence = lines.filter((line) => bare(line) !== verdict).join("\n");
  return { verdict, fields: { evidence: evidence.trim() } };
}

function linesOf(reply: string): string[] {
  return reply.trim().split(/\r?\n/);
}

/** Without Markdown's marks and closing punctuation. A question mark or a strike through it is part of what it says. */
function bare(line: string): string {
  return line
    .replace(/[\s*#>`"'“”.!:,;()[\]-]+/g, " ")
    .trim()
    .replace(/^_{1,3}|_{1,3}$/g, "")
    .replaceAll(" ", "_")
    .toUpperCase();
}

function wordsAlone(lines: readonly string[], words: readonly string[]): string[] {
  return lines.map(bare).filter((line) => words.includes(line));
}

function wordOf(section: string, words: readonly string[]): string {
  const [first = ""] = linesOf(section);
  const [word] = wordsAlone([first], words);
  if (!word) throw new Unclear(`"${oneLine(first, 60)}" is not one of ${words.join(", ")}`);
  return word;
}

/** A section runs from its label, at the start of a line, to the next label. Each must be there once, and not empty. */
function sectionsOf(reply: string, labels: readonly string[]): (label: string) => string {
  const [, ...parts] = reply.split(new RegExp(`^[ \\t*_#]{0,8}(${labels.join("|")})[*_]{0,2}:(?:\\*\\*|__)?`, "im"));
  return (label) => {
    const found = parts.filter((_, index) => index % 2 === 1 && parts[index - 1]?.toUpperCase() === label);
    if (found.length !== 1) throw new Unclear(`it has ${found.length} ${label}: lines, and needs one`);
    const text = String(found[0]).trim();
    if (!text) throw new Unclear(`there is nothing after ${label}:`);
    return text;
  };
}

/** The JSON of a reply that is nothing else, or that holds it in its only fenced block. */
export function jsonIn(reply: string): unknown {
  const [block, another] = reply.matchAll(/^```\w*\r?\n(.*?)^```/gms);
  try {
    return JSON.parse(block && !another ? String(block[1]) : reply);
  } catch {
    throw new Unclear("it is not one JSON value");
  }
}
