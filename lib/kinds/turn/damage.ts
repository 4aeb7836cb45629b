// What the silent faults do to a reply or a result. Each `random` is a seeded number in [0, 1).
import { type Part, sumBy, truncate } from "#engine";

/** A cut keeps from a quarter to three quarters. */
function keptOf(length: number, random: number): number {
  return Math.floor(length * (0.25 + random / 2));
}

/** Undefined for a text that is too short to cut. */
export function cutText(text: string, random: number): string | undefined {
  const kept = truncate(text, Math.max(1, keptOf(text.length, random)));
  return kept && kept.length < text.length ? kept : undefined;
}

function textOfPart(part: Part): string {
  if (part.type === "call") return `${part.name} ${JSON.stringify(part.args)}`;
  return part.type === "text" ? part.text : "";
}

/** A reply's text and calls, for a person to read. */
export function replyText(parts: readonly Part[]): string {
  return parts.map(textOfPart).filter(Boolean).join("\n");
}

/** A call is kept whole or not at all, since half of one would be refused, and so noticed. */
export function cutReply(parts: readonly Part[], random: number): Part[] {
  const length = sumBy(parts, (part) => textOfPart(part).length);
  let room = keptOf(length, random);
  const kept: Part[] = [];
  for (const part of parts) {
    const size = textOfPart(part).length;
    if (size > room) {
      const text = part.type === "text" ? truncate(part.text, room).trimEnd() : "";
      if (part.type === "text" && text) kept.push({ ...part, text });
      break;
    }
    kept.push(part);
    room -= size;
  }
  // Providers refuse thinking that nothing follows.
  return kept.slice(0, kept.findLastIndex(({ type }) => type !== "reasoning") + 1);
}

const OPPOSITES = new Map(
  ["true false", "yes no", "pass fail", "passed failed", "passing failing", "success failure", "enabled disabled"]
    .map((pair) => pair.split(" ") as [string, string])
    .flatMap(([one, other]) => [[one, other] as const, [other, one] as const]),
);

/** What a tool puts around its content: a note in brackets, an exit status, and a line's number or address. */
const FRAME = /^\[[A-Z].*\]$|^Exit status \d+\.$|^\d+\|(?:[\da-f]{4}\|)?|^[^\s:]+:\d+:/gm;

interface Change {
  at: number;
  from: string;
  to: string;
}

/**
 * Changes one fact in the first `within` characters: a number, or a word that has an opposite. Where there is neither, it
 * swaps two letters of a word. Undefined if there is no such word either.
 */
export function corrupt(text: string, random: number, within = text.length): string | undefined {
  const content = text.replace(FRAME, (frame) => " ".repeat(frame.length));
  const words = [...content.slice(0, within).matchAll(/\d+|\p{L}+/gu)];
  const changes = (change: (word: string) => string | undefined): Change[] =>
    words.flatMap(({ 0: from, index: at }) => {
      const to = change(from);
      return to && to !== from ? { at, from, to } : [];
    });
  // The number's first digits choose the place, and later ones the new value.
  const facts = changes((word) => (/^\d/.test(word) ? otherNumber(word, (random * 1e4) % 1) : opposite(word)));
  const choices = facts.length > 0 ? facts : changes(misspelt);
  const chosen = choices[Math.floor(random * choices.length)];
  return chosen && text.slice(0, chosen.at) + chosen.to + text.slice(chosen.at + chosen.from.length);
}

function otherNumber(digits: string, random: number): string {
  return digits.slice(0, -1) + ((Number(digits.at(-1)) + 1 + Math.floor(random * 9)) % 10);
}

function opposite(word: string): string | undefined {
  const other = OPPOSITES.get(word.toLowerCase());
  if (!other || word === word.toLowerCase()) return other;
  return word === word.toUpperCase() ? other.toUpperCase() : other.charAt(0).toUpperCase() + other.slice(1);
}

function misspelt(word: string): string {
  return word.replace(/(.)(?!\1)(.)(\2*)$/u, "$2$1$3");
}
