import { DETECTORS, GAP, TITLED_NAME } from "./pii-kinds.js";

export interface Span {
  kind: string;
  start: number;
  end: number;
}

const LOOK_BACK = 200;
const REFERENCE = new RegExp(
  `(?<![a-z])(?:order|invoice|receipt|ref|reference|tracking|ticket|serial|sku|part|isbn|iso|rfc|version|release|build)${GAP}$`,
  "i",
);
const IN_URL = /:\/\/[^\s"'|)\]]*$/;

/** The personal data in `text`, in order. Overlapping matches are merged, with the longer one's kind. */
export function personalData(text: string, { names = false } = {}): Span[] {
  const plain = normalizeTypography(text);
  const found: Span[] = [];
  for (const { kind, pattern, isValid, bare } of names ? [...DETECTORS, TITLED_NAME] : DETECTORS) {
    for (const { indices } of plain.matchAll(pattern)) {
      const [start, end] = indices?.groups?.value ?? indices?.[0] ?? [0, 0];
      const span = { kind, start, end };
      if (isValid?.(plain.slice(start, end)) !== false && !(bare && isLookAlike(plain, span))) found.push(span);
    }
  }
  const merged: Span[] = [];
  for (const span of found.sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (!last || last.end <= span.start) merged.push(span);
    else {
      if (span.end - span.start > last.end - last.start) last.kind = span.kind;
      last.end = Math.max(last.end, span.end);
    }
  }
  return merged;
}

/** `spans` may reach past either end of `text`. */
export function masked(text: string, spans: readonly Span[]): string {
  let at = 0;
  let shown = "";
  for (const { kind, start, end } of spans) {
    shown += `${text.slice(at, Math.max(start, 0))}[${kind}]`;
    at = end;
  }
  return shown + text.slice(at);
}

/** Converts typographic spaces, dashes and full-width characters to ASCII, keeping every offset. */
function normalizeTypography(text: string): string {
  return text
    .replace(/[\u00a0\u2007\u2009\u202f]/g, " ")
    .replace(/[\u2010-\u2013]/g, "-")
    .replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize("NFKC"));
}

/** Whether the number is an order's or a version, is in a URL, or is a slice of a longer one. */
function isLookAlike(text: string, { start, end }: Span): boolean {
  const before = text.slice(Math.max(0, start - LOOK_BACK), start);
  const after = text.slice(end, end + 5);
  if (REFERENCE.test(before) || IN_URL.test(before) || /\d[.-]$/.test(before) || /^[.-]\d/.test(after)) return true;
  // A short group after a card's number is its expiry or its code.
  return /^[\d ]+ \d+$/.test(text.slice(start, end)) && (/(?<![\d/-])\d{3,4} $/.test(before) || /^ \d{4}/.test(after));
}
