// The `exact` rule: the same words and signs in the same order, or the same day.

const MONTHS = "january february march april may june july august september october november december".split(" ");
/** A capital A before one of these is a name: a key, a blood group or a choice. */
const ARTICLE = /^(?:the|an|a(?! (?:positive|negative|major|minor|flat|sharp|and|or)\b)) (?=\p{L}{3})/iu;
const SHORT_WORD = /^(?:no|ok)$/i;
/** Pairs of letters, as in a genotype, where case is the whole meaning. */
const PAIRS = /^(?:(\p{L})\1)+$/iu;
const TOKEN = /\d+(?:[.:]\d+)+|[\p{L}\p{M}\p{N}]+|\S/gu;

/** Equal for two texts that differ only in spacing, a sentence's case and punctuation, or a leading article. */
export function textKey(written: string): string {
  const text = written
    .replace(/^"([^"]+)"$|^'([^']+)'$/, "$1$2")
    .replace(/(?<=(?<!\p{L})\p{Lu}\.) (?=\p{Lu}\.)/gu, "")
    .replace(/(?<![\p{L}.])\p{L}(?:\.\p{L})+(?!\p{L})\.?/gu, (initials) => initials.replaceAll(".", ""))
    .replace(/(?<![\d,.([])\d{1,3}(?:,\d{3})+(?!,?\d)/g, (figure) => figure.replaceAll(",", ""));
  const isProse = text.match(/(?<![\\\p{L}])\p{L}+/gu)?.some(isWord);
  // In a formula or a symbol, such as Co and CO, every character counts.
  if (!isProse || /[\\^=]/.test(text)) return dayOf(text) ?? tokens(text).join(" ");

  const words = text
    .replace(ARTICLE, "")
    .replace(/(?<=\p{L}{2})-(?=\p{L}{2})|"|[,;:.!?]+(?= |$)|(?<=\p{L}),|[。、]/gu, " ")
    .replace(/(?<= )\(([\p{L}\p{N} ]+)\)/gu, "$1");
  return (
    dayOf(words) ??
    tokens(words)
      .map((token) => (PAIRS.test(token) ? token : token.toLowerCase()))
      .join(" ")
  );
}

function tokens(text: string): string[] {
  return text.match(TOKEN) ?? [];
}

function isWord(letters: string): boolean {
  return (letters.length > 2 && !PAIRS.test(letters)) || SHORT_WORD.test(letters);
}

export function monthOf(word: string): number {
  return 1 + MONTHS.findIndex((month) => word.length >= 3 && month.startsWith(word.toLowerCase()));
}

/** A date that can be read in only one way, which 03/05/1999 cannot. */
function dayOf(text: string): string | undefined {
  const parts = text
    .replace(/(?<=\d)(?:st|nd|rd|th)\b(?: of\b)?/i, "")
    .trim()
    .split(/[ ,./-]+/);
  const [first = "", second = "", third = ""] = parts;
  if (parts.length !== 3) return undefined;
  const day = (year: string, month: number, date: string): string | undefined =>
    /^\d{4}$/.test(year) && /^\d\d?$/.test(date) && month >= 1 && month <= 12 && Number(date) <= 31
      ? `day:${year}-${month}-${Number(date)}`
      : undefined;
  if (monthOf(first)) return day(third, monthOf(first), second);
  if (monthOf(second)) return day(third, monthOf(second), first) ?? day(first, monthOf(second), third);
  if (!/^\d+([/-])\d+\1\d+$|^\d\d\.\d\d\.\d{4}$/.test(text)) return undefined;
  const readings = [day(first, +second, third), day(third, +first, second), day(third, +second, first)];
  const [only, other] = new Set(readings.filter(Boolean));
  return other ? undefined : only;
}
