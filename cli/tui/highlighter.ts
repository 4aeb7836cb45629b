import type { BundledLanguage, BundledTheme, GrammarState, Highlighter as Shiki } from "shiki";
import { colour } from "./theme.js";

export type SchemeName = BundledTheme;

const MAX_LINE_LENGTH = 500;
const MAX_LINES = 400;
/** A grammar's first line also compiles it, which on a busy machine takes longer than Shiki's own limit. */
const TIMEOUT_MS = 3000;

/** A line, with the lines that have been seen to follow it. A block that streams in costs only its last line. */
interface Line {
  painted: string;
  state?: GrammarState;
  next: Map<string, Line>;
}

let shared: Promise<Shiki> | undefined;

/** Colours code in one scheme. Shiki and each grammar load on first use, so that no screen waits for them. */
export class Highlighter {
  private readonly asked = new Set<string>();
  private readonly loaded = new Map<string, { shiki: Shiki; first: Line }>();

  constructor(
    private readonly scheme: SchemeName,
    private readonly onLoaded: () => void,
  ) {}

  lines(code: string, language: string): string[] {
    const lang = language.toLowerCase().replace(/\s.*/s, "") as BundledLanguage;
    const found = this.loaded.get(lang);
    if (!found) {
      // Code in a grammar that will not load stays plain.
      if (lang && !this.asked.has(lang)) this.load(lang).catch(() => {});
      return code.split("\n");
    }
    let last = found.first;
    return code.split("\n").map((text, index) => {
      if (index >= MAX_LINES || text.length > MAX_LINE_LENGTH) return text;
      const line = last.next.get(text) ?? this.tokenise(found.shiki, lang, text, last.state);
      last.next.set(text, line);
      last = line;
      return line.painted;
    });
  }

  private tokenise(shiki: Shiki, lang: BundledLanguage, text: string, grammarState?: GrammarState): Line {
    const options = { lang, theme: this.scheme, grammarState, tokenizeTimeLimit: TIMEOUT_MS };
    const { tokens, fg, grammarState: state } = shiki.codeToTokens(text, options);
    const painted = tokens
      .flat()
      .map(({ content, color }) =>
        color && color.toLowerCase() !== fg?.toLowerCase() ? colour(color, content) : content,
      );
    return { painted: painted.join(""), state, next: new Map() };
  }

  private async load(lang: BundledLanguage): Promise<void> {
    this.asked.add(lang);
    shared ??= import("shiki").then(({ createHighlighter }) => createHighlighter({ themes: [], langs: [] }));
    const shiki = await shared;
    await Promise.all([shiki.loadTheme(this.scheme), shiki.loadLanguage(lang)]);
    this.loaded.set(lang, { shiki, first: { painted: "", next: new Map() } });
    this.onLoaded();
  }
}
