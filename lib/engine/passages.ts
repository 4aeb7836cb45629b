const PASSAGE_CHARACTERS = 900;
const K1 = 1.2;
const B = 0.75;

/** A word or a number. Scripts that are written without spaces are matched a character at a time. */
const TERM =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}])+/gu;

/** Cuts text into pieces of at most `size` characters: at a paragraph's end, or else a line's, a sentence's or a word's. */
export function piecesOf(text: string, size: number): string[] {
  const pieces: string[] = [];
  for (let at = 0; at < text.length; ) {
    const reach = text.slice(at, at + size);
    const breaks = at + reach.length < text.length ? ["\n\n", "\n", ". ", " "] : [];
    const end = breaks.map((mark) => reach.lastIndexOf(mark) + 1).find((index) => index > size / 2);
    const piece = end ? reach.slice(0, end) : reach.replace(/(?<=.)[\ud800-\udbff]$/s, "");
    pieces.push(piece);
    at += piece.length;
  }
  return pieces;
}

export function passagesOf(text: string): string[] {
  return piecesOf(text, PASSAGE_CHARACTERS).flatMap((piece) => piece.trim() || []);
}

export function termsOf(text: string): string[] {
  const plain = text.toLowerCase().normalize("NFKD");
  // So that Zurich finds Zürich, and 6650 finds 6,650.
  return plain.replace(/[\u0300-\u036f]|(?<=\d),(?=\d{3})/g, "").match(TERM) ?? [];
}

/** Ranks passages against one query by BM25. It keeps only those that match, so a large corpus can stream through. */
export class Ranking<Source> {
  private readonly terms: Set<string>;
  private readonly matches: Array<{ source: Source; text: string; length: number; counts: Map<string, number> }> = [];
  private readonly holders = new Map<string, number>();
  private passages = 0;
  private words = 0;

  constructor(query: string) {
    this.terms = new Set(termsOf(query));
  }

  /** The words of `label` count as those of each passage. */
  add(source: Source, whole: string, label = ""): void {
    for (const text of passagesOf(whole)) {
      const words = termsOf(`${label} ${text}`);
      const counts = new Map<string, number>();
      for (const word of words) if (this.terms.has(word)) counts.set(word, (counts.get(word) ?? 0) + 1);
      for (const term of counts.keys()) this.holders.set(term, (this.holders.get(term) ?? 0) + 1);
      if (counts.size > 0) this.matches.push({ source, text, length: words.length, counts });
      this.passages += 1;
      this.words += words.length;
    }
  }

  /** Best first, and in the order added on a tie. */
  best(most: number): Array<{ source: Source; text: string }> {
    const scored = this.matches.map(({ source, text, length, counts }) => {
      const damping = K1 * (1 - B + (B * length * this.passages) / this.words);
      let score = 0;
      for (const [term, count] of counts) score += (this.rarity(term) * count * (K1 + 1)) / (count + damping);
      return { source, text, score };
    });
    return scored.sort((a, b) => b.score - a.score).slice(0, most);
  }

  private rarity(term: string): number {
    const holders = this.holders.get(term) ?? 0;
    return Math.log(1 + (this.passages - holders + 0.5) / (holders + 0.5));
  }
}

/** The first of the texts, and as many after it as fit with `gap` characters between them. */
export function takeFitting(texts: readonly string[], characters: number, gap = 2): string[] {
  let left = characters;
  return texts.filter((text, index) => {
    left -= text.length + gap;
    return index === 0 || left >= 0;
  });
}
