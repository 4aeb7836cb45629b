// Splits Markdown or plain text into headings, list items and paragraphs. It is looser than CommonMark, as to-do lists
// are: any deeper indent nests, and `•`, `[ ]`, `1.2` and `TODO:` start an item.
import { TaskFileError } from "./task-source.js";

/** A list item with all that is nested in it, or a paragraph, or fenced code. */
export interface Block {
  kind: "item" | "prose" | "code";
  line: number;
  /** Without an item's marker and indent. */
  text: string;
  /** As it was written. */
  raw: string;
  number?: string;
  ticked?: boolean;
}

export interface Section {
  level: number;
  line: number;
  title: string;
  blocks: Block[];
  sections: Section[];
}

const HEADING = /^ {0,3}(#{1,6})(?:[ \t]+|(?<=##)(?=[^#\s]))(\S.*)$/;
const RULE = /^ {0,3}([-*_=])(?: *\1){2,} *$/;
const FENCE = /^\s*(?:[-*+] +)?(`{3,}(?=[^`]*$)|~{3,})/;
const MARKER =
  /^(\s*)(?:[-*+–—](?:\s+|$|(?=\[.?\]))|-(?=\p{L})|[•◦▪●·‣]\s*|(?:TODO|FIXME): +(?=\S)|\(?(\d{1,3}(?:\.\d+)*)[.)](?:\s+|$|(?=\p{L}))|(\d{1,2}(?:\.\d{1,2})+)\s+(?=\p{Lu})|(?=\[[ xX]?\]\s|[☐☑☒✅✔✓]))/u;
const CHECKBOX = /^(?:\[(?: *|([xX✓✔-]|[xX] | [xX])|[~/>!?])\](?![([:])|☐|([☑☒✅✔✓])\uFE0F?)\s*/u;

export function outline(source: string): Section {
  const root: Section = { level: 0, line: 1, title: "", blocks: [], sections: [] };
  const open = [root];
  const lines = withoutComments(source).split("\n");
  for (let at = 0; at < lines.length; ) {
    const heading = headingAt(lines, at);
    if (heading) {
      while ((open.at(-1)?.level ?? 0) >= heading.level) open.pop();
      const section = { level: heading.level, title: heading.title, line: at + 1, blocks: [], sections: [] };
      open.at(-1)?.sections.push(section);
      open.push(section);
      at += heading.height;
    } else if (!lines[at]?.trim() || RULE.test(lines[at] ?? "")) at++;
    else {
      const end = endOfBlock(lines, at);
      open.at(-1)?.blocks.push(blockOf(lines.slice(at, end), at + 1));
      at = end;
    }
  }
  return root;
}

/** Takes a checkbox off the front of a title. Struck-out text counts as ticked. */
export function checkboxOf(title: string): { text: string; ticked?: boolean } {
  const [box, letter, sign] = CHECKBOX.exec(title) ?? [];
  const text = title.slice(box?.length);
  if (/^(~~[^~\n]+~~[^\p{L}\n]*(done\b.*)?|.*\s[([]done[)\]] *)(\n|$)/iu.test(text)) return { text, ticked: true };
  return box === undefined ? { text } : { text, ticked: Boolean(letter ?? sign) };
}

/** Everything under a heading, as it was written. */
export function bodyOf({ blocks, sections }: Section): string {
  const own = blocks.map(({ kind, raw }, index) => {
    const isNextItem = kind === "item" && blocks[index - 1]?.kind === "item";
    return `${isNextItem ? "\n" : "\n\n"}${raw}`;
  });
  const nested = sections.map((section) => `\n\n${"#".repeat(section.level)} ${section.title}\n\n${bodyOf(section)}`);
  return [...own, ...nested].join("").trim();
}

/** A comment that starts a line hides what it holds. One within a line or in code may be what a task is about. */
function withoutComments(source: string): string {
  return source.replace(/^[ \t]*(`{3,}|~{3,})[\s\S]*?^[ \t]*\1|^[ \t]*<!--[\s\S]*?-->/gm, (found, fence) =>
    fence ? found : found.replace(/[^\n]/g, ""),
  );
}

function headingAt(lines: string[], at: number): { level: number; title: string; height: number } | undefined {
  const line = lines[at] ?? "";
  const [, marks, title = ""] = HEADING.exec(line) ?? [];
  if (marks) return { level: marks.length, title: title.trim().replace(/\s#+$/, "").trim(), height: 1 };
  const [, underline] = /^([=-])\1{2,}\s*$/.exec(lines[at + 1] ?? "") ?? [];
  if (!underline || !/^\S/.test(line) || MARKER.test(line) || FENCE.test(line) || lines[at - 1]?.trim())
    return undefined;
  return { level: underline === "=" ? 1 : 2, title: line.trim(), height: 2 };
}

function indentOf(line: string): number {
  return (/^\s*/.exec(line)?.[0] ?? "").replaceAll("\t", "    ").length;
}

function endOfFence(lines: string[], start: number): number {
  const [, marks = ""] = FENCE.exec(lines[start] ?? "") ?? [];
  const close = lines.findIndex((line, at) => at > start && line.trim().startsWith(marks) && /^[\s`~]+$/.test(line));
  if (close < 0) throw new TaskFileError("This code fence is never closed, so it hides all that follows.", start + 1);
  return close + 1;
}

function endOfBlock(lines: string[], start: number): number {
  const first = lines[start] ?? "";
  const isItem = MARKER.test(first);
  let end = FENCE.test(first) ? endOfFence(lines, start) : start + 1;
  if (FENCE.test(first) && !isItem) return end;
  for (let at = end; at < lines.length; at = Math.max(at + 1, end)) {
    const line = lines[at] ?? "";
    if (!line.trim()) continue;
    // One space more is a slip, or numbers that are aligned on the right.
    const isDeeper = indentOf(line) > indentOf(first) + Number(MARKER.test(line));
    const isNested = isItem && (isDeeper || (/^(TODO|FIXME): /.test(first) && /^[-*+] /.test(line)));
    const isLabel =
      isItem && /:\**\s*$/.test(line) && MARKER.test(lines[at + 1] ?? "") && !/^\s/.test(lines[at + 1] ?? "");
    const startsBlock = MARKER.test(line) || FENCE.test(line) || RULE.test(line) || headingAt(lines, at) || isLabel;
    if (!isNested && (at > end || startsBlock)) break;
    end = FENCE.test(line) ? endOfFence(lines, at) : at + 1;
  }
  return end;
}

function blockOf(lines: string[], line: number): Block {
  const raw = lines.join("\n").trimEnd();
  const [first = "", ...rest] = raw.split("\n");
  const marker = MARKER.exec(first);
  if (!marker) return { kind: FENCE.test(first) ? "code" : "prose", line, text: raw, raw };
  const margin = Math.min(...rest.filter((text) => /^\s+\S/.test(text)).map((text) => text.search(/\S/)));
  const nested = rest.map((text) => text.slice(Math.min(margin, Math.max(0, text.search(/\S/)))));
  const { text, ticked } = checkboxOf([first.slice(marker[0].length).trimEnd(), ...nested].join("\n"));
  return { kind: "item", line, text: text.trim(), raw, number: marker[2] ?? marker[3], ticked };
}
