import { piecesOf } from "#engine";
import type { Section } from "../../../lib/store/vault.js";

const SECTION_CHARACTERS = 3000;
/** With more backticks on the line, it is inline code. */
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^ {0,3}(#{1,6})[ \t]+(\S.{0,300})$/;
/** How a PDF's text marks its pages. */
const PAGE = /^\[(page \d+)\]$/;

/** Cuts Markdown at its headings, and a long section into several with the same trail. No character is lost. */
export function sectionsOf(markdown: string): Section[] {
  const sections: Section[] = [];
  let open: Array<{ level: number; name: string }> = [];
  let text = "";
  let hasBody = false;
  let fence: string | undefined;
  const close = (): void => {
    const trail = open.map(({ name }) => name);
    for (const piece of piecesOf(text, SECTION_CHARACTERS)) sections.push({ trail, text: piece });
    text = "";
    hasBody = false;
  };

  for (const line of markdown.split(/(?<=\n)/)) {
    const mark = FENCE.exec(line)?.[1];
    if (!fence) fence = mark;
    else if (mark?.startsWith(fence) && line.trim() === mark) fence = undefined;

    const heading = fence ? undefined : headingOf(line.trimEnd());
    // A heading with nothing under it but another stays with that one.
    if (heading && hasBody) close();
    if (heading) open = [...open.filter(({ level }) => level < heading.level), heading];
    else hasBody ||= line.trim() !== "";
    text += line;
  }
  close();
  return sections;
}

function headingOf(line: string): { level: number; name: string } | undefined {
  const [, page] = PAGE.exec(line) ?? [];
  if (page) return { level: 1, name: page };
  const [, hashes, name] = HEADING.exec(line) ?? [];
  return hashes && name ? { level: hashes.length, name: name.replace(/ #+$/, "") } : undefined;
}
