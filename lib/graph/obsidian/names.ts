import { createHash } from "node:crypto";
import { escapeMarkdown } from "../decisions/text.js";

const MAX_BYTES = 120;
/** What Obsidian reads as link syntax, what some file system refuses, and dots that would hide a note or leave its folder. */
const UNSAFE = /[[\]#^|\\/:*?"<>`%$\p{C}]|^[. ]|[. ]$|\.(?=md$)/giu;

/** Gives each note a path that a wikilink can spell, and that is its own even where case is ignored. */
export class Names {
  private readonly taken = new Set<string>();

  claim(...parts: string[]): string {
    const plain = parts.map(safe).join("/");
    let path = plain;
    for (let copy = 2; this.taken.has(path.toLowerCase()); copy++) path = `${plain} (${copy})`;
    this.taken.add(path.toLowerCase());
    return path;
  }
}

/** A wikilink's label has no escapes, so harmless punctuation is left bare and the rest becomes spaces. */
export function wikilink(note: string, label: string): string {
  const shown = escapeMarkdown(label)
    .replace(/\\([_&~$*#^=%:])/g, "$1")
    .replace(/\\./g, " ");
  return `[[${note}|${shown}]]`;
}

function safe(part: string): string {
  const name = part.normalize("NFC").replace(UNSAFE, "_") || "_";
  if (Buffer.byteLength(name) <= MAX_BYTES) return name;
  return `${[...name].slice(0, 25).join("")}-${createHash("sha1").update(part).digest("hex").slice(0, 8)}`;
}
