import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui";
import { LRUCache } from "lru-cache";
import { safe, wrap } from "./text.js";
import type { Theme } from "./theme.js";

/** Stands for a code fence while lines are laid out. No safe text holds it. */
const FENCE = "\0";

const cache = new LRUCache<string, string[]>({ max: 500 });

/** Untrusted Markdown as lines. Its sections are cached, so a reply that streams in costs only its last. */
export function markdownLines(text: string, width: number, theme: Theme): string[] {
  return sections(safe(text).trim()).flatMap((section, index) => {
    const key = `${theme.name} ${theme.version} ${width} ${section}`;
    let lines = cache.get(key);
    if (!lines) {
      const drawn = new Markdown(section.trimEnd(), 0, 0, styles(theme, width)).render(Math.max(8, width));
      lines = drawn.filter((line) => !line.includes(FENCE)).map((line) => line.trimEnd());
      cache.set(key, lines);
    }
    return index === 0 ? lines : ["", ...lines];
  });
}

/** Splits at each blank line that is outside a code block and comes before a line with no indent. */
function sections(text: string): string[] {
  const found: string[][] = [];
  let fence: string | undefined;
  let previous = "";
  for (const line of text.split("\n")) {
    if (found.length === 0 || (!fence && !previous && /^\S/.test(line))) found.push([]);
    found.at(-1)?.push(line);
    const [, marks, rest] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    if (marks && !fence) fence = marks;
    else if (fence && marks?.startsWith(fence) && !rest?.trim()) fence = undefined;
    previous = line;
  }
  return found.map((lines) => lines.join("\n"));
}

function styles(theme: Theme, width: number): MarkdownTheme {
  const as = (style: Parameters<Theme["paint"]>[0]) => (text: string) => theme.paint(style, text);
  return {
    heading: as("cyan"),
    link: as("blue"),
    linkUrl: as("dim"),
    code: as("cyan"),
    codeBlock: (text) => text,
    codeBlockBorder: () => FENCE,
    quote: as("dim"),
    quoteBorder: as("dim"),
    hr: as("dim"),
    listBullet: as("dim"),
    bold: as("bold"),
    italic: as("italic"),
    strikethrough: as("strikethrough"),
    underline: as("underline"),
    highlightCode: (code, language) => theme.highlight(code, language).flatMap((line) => wrap(line, width - 2)),
  };
}
