// Text from a model or a repository, as GitHub's Markdown. Escaping is not enough there, since mentions, references
// and addresses are linked after it is undone. So each word that could be markup becomes code, which is left alone.
import { fence, oneLine, printable } from "#engine";

/** A model's own code span is one word, whatever spaces it holds. */
const WORD = /(?:`[^`]+`|\S)+/g;
const MARKUP = /[\\`*_~^[\]{}<>&#@|$]|:\S*[:/]|www\.|[a-z]-\d|GHSA-|\b[\da-f]{7,40}\b|^[-+=]+$/i;
/** Each gives a word's code, and the punctuation before and after that stays outside it. */
const QUOTED = /^(["'(]*)`([^`]+)`([,.;:!?"')]*)$/;
const BARE = /^()(.+?)([,.;:!?]?)$/;
/** GitHub does not take a very long run of backticks for a delimiter. */
const LONG_RUN = /`{11,}/g;

const MAX_CODE_LENGTH = 500;

function flat(text: string, limit: number): string {
  return oneLine(printable(text), limit).replace(LONG_RUN, `${"`".repeat(10)}…`);
}

export function codeSpan(text: string, limit = MAX_CODE_LENGTH): string {
  const code = flat(text, limit);
  const ticks = "`".repeat(Math.max(1, ...(code.match(/`+/g) ?? []).map((run) => run.length + 1)));
  const space = code.includes("`") ? " " : "";
  return code && `${ticks}${space}${code}${space}${ticks}`;
}

export function codeBlock(text: string): string {
  return fence(flat(text, MAX_CODE_LENGTH));
}

/** One line that renders as the words of `text`. */
export function markdownText(text: string, limit: number, asCode = codeSpan): string {
  const line = flat(text, limit).replace(WORD, (word) => {
    if (!MARKUP.test(word)) return word;
    const [, before = "", code = "", after = ""] = QUOTED.exec(word) ?? BARE.exec(word) ?? [];
    return `${before}${asCode(code, limit)}${after}`;
  });
  // A number would begin a list.
  return line.replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}
