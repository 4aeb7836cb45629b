// A graph of the new code has no edge to a name that is gone, and those are the very users that a change breaks.
import { escapeRegExp, oneLine } from "#engine";
import type { DiffRow } from "./patch.js";

export interface OldName {
  /** The word to search for. */
  word: string;
  /** Such as `share, which ledger.py no longer defines`. */
  label: string;
  /** A line that has this too is the likelier user. */
  hint: string;
}

export interface Mention {
  path: string;
  line: number;
  text: string;
}

const MAX_MENTIONS = 12;
const MAX_DEFINITION_LENGTH = 500;
const NAME = String.raw`([\p{L}_$][\p{L}\p{N}_$]*)`;
const DEFINITIONS = [
  String.raw`^\s*(?:[\w()]+\s+)*?(?:def|class|function\*?|fn|fun|sub|interface|struct|enum|trait|type|module|record|#define)\s+(?:self\.)?${NAME}`,
  String.raw`^func\s+(?:\([^)]*\)\s*)?${NAME}`,
  // At the top level, since a local variable has no users elsewhere.
  String.raw`^(?:(?:export|pub|const|let|var|val|static)\s+)*(?:(?:module\.)?exports\.)?${NAME}\s*(?::[^=]+)?=(?!=)`,
  // A method or a C function, which no keyword announces.
  String.raw`^\s*(?!\s|(?:if|else|for|while|switch|catch|return|with|await|new|match|func)\b)(?:[\w<>\[\],.:*&?]+\s+)*[*&]*(?:\w+::)?${NAME}\s*(?:<[^()]*>)?\((?:[^()]*\)[^;=()]*\{|(?<=\w\s+\w+\()[^;]*$(?<![:.]))`,
].map((source) => new RegExp(source, "u"));
/** Files that are imported by their folder's name. */
const INDEX = /^(index|__init__|mod)$/;

/** The names that `rows` stop defining, and the parts of the path `was` that `path` lacks. A deleted file has no `path`. */
export function oldNamesOf(was: string, path: string | undefined, rows: readonly DiffRow[]): OldName[] {
  const kept = new Set(definedOn("+", rows));
  const before = segmentsOf(was);
  const hint = before.at(-1) ?? "";
  const defined = definedOn("-", rows).filter((name) => !kept.has(name));
  const names = defined.map((word) => ({ word, hint, label: `${word}, which ${was} no longer defines` }));
  if (path === was) return names;

  const after = path === undefined ? [] : segmentsOf(path);
  // A file that only went deeper keeps every part of its path, and its importers break all the same.
  const word = before.findLast((segment) => !after.includes(segment)) ?? hint;
  return [{ word, hint, label: `${word}, as in the old path ${was}` }, ...names];
}

export function definedOn(mark: DiffRow["mark"], rows: readonly DiffRow[]): string[] {
  return rows.flatMap((row) => (row.mark === mark && definedIn(row.text)) || []);
}

function definedIn(line: string): string | undefined {
  if (line.length > MAX_DEFINITION_LENGTH) return undefined;
  return DEFINITIONS.map((pattern) => pattern.exec(line)?.[1]).find(Boolean);
}

function segmentsOf(path: string): string[] {
  const segments = path.replace(/(?<=[^/])\.[^./]*$/, "").split("/");
  return segments.length > 1 && INDEX.test(String(segments.at(-1))) ? segments.slice(0, -1) : segments;
}

/** A paragraph for each name that is still mentioned, in about `budget` characters. */
export function mentionsText(names: readonly OldName[], mentions: readonly Mention[], budget: number): string {
  const paragraphs: string[] = [];
  const leftOut: string[] = [];
  let used = 0;
  for (const word of new Set(names.map((name) => name.word))) {
    const own = names.filter((name) => name.word === word);
    const whole = new RegExp(`(?<!\\w)${escapeRegExp(word)}(?!\\w)`);
    const isLikely = ({ text }: Mention): number => Number(own.some(({ hint }) => text.includes(hint)));
    const found = mentions.filter(({ text }) => whole.test(text)).sort((a, b) => isLikely(b) - isLikely(a));
    if (found.length === 0) continue;
    const lines = found.slice(0, MAX_MENTIONS).map(({ path, line, text }) => `${path}:${line} ${oneLine(text, 120)}`);
    if (found.length > lines.length) lines.push(`${found.length - lines.length} more`);
    const paragraph = [`${own[0]?.label}:`, ...lines].join("\n  ");
    if (used > budget) leftOut.push(word);
    else paragraphs.push(paragraph);
    used += paragraph.length;
  }
  if (leftOut.length > 0) paragraphs.push(oneLine(`Search also for: ${leftOut.join(", ")}`, budget));
  return paragraphs.join("\n");
}
