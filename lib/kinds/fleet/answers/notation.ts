// Removes an answer's formatting, so that every rule reads the same characters.

const SYMBOLS: Record<string, string> = {
  ...{ left: "", right: "", displaystyle: "", "!": "", ",": " ", ";": " ", ":": " ", " ": " ", quad: " " },
  ...{ dfrac: "\\frac", tfrac: "\\frac", $: "$", "%": "%", degree: "°", times: "×", cdot: "·", div: "÷" },
  ...{ pi: "π", pm: "±", infty: "∞", cup: "∪", in: "∈", le: "≤", leq: "≤", ge: "≥", geq: "≥", approx: "≈" },
};
const WRAPPERS = [/^\*\*([^*]+)\*\*$/, /^\*([^*]+)\*$/, /^`+([^`]+)`+$/, /^\$\$?([^$]+)\$?\$$/, /^\\[([](.+)\\[)\]]$/];
const LEAD_IN = /^(?:#### *|\**(?:(?:the|my) )?(?:(?:final|correct|right) )?answer(?: is\b:?|\**:)(?:\*\* )? *)(?=\S)/i;

/** What a worked solution has in `\boxed{…}`. */
export function boxesOf(text: string): string[] {
  const boxes = new Set<string>();
  let end = 0;
  for (const { 0: opening, index } of text.matchAll(/\\(?:boxed|fbox) *\{/g)) {
    if (index < end) continue;
    const start = index + opening.length;
    let depth = 1;
    for (end = start; end < text.length && depth > 0; end++) {
      if (text[end] === "\\") end++;
      else depth += Number(text[end] === "{") - Number(text[end] === "}");
    }
    if (depth > 0) return [];
    boxes.add(text.slice(start, end - 1).trim());
  }
  return [...boxes].filter(Boolean);
}

/** Without Markdown, "The answer is", a box or a full stop, and with LaTeX's and Unicode's spellings made one. */
export function bare(written: string): string {
  // Boxes that differ are all part of the answer.
  let text = (boxesOf(written).join(", ") || written).replace(/\s+/g, " ");
  for (let before = ""; before !== text; ) {
    before = text;
    text = text.trim().replace(LEAD_IN, "");
    text = text.replace(/(?<=[^.])\.$/, "");
    for (const wrapper of WRAPPERS) text = text.replace(wrapper, "$1");
  }
  return plainLatex(plainUnicode(text)).replace(/ +/g, " ").trim();
}

/** NFKC alone would make 102 of 10², and 11/2 of 1½. */
function plainUnicode(text: string): string {
  return text
    .replace(/[⁰¹²³⁴-⁹⁻]+/g, "^$&")
    .replace(/(?<=\d)(?=[₀-₉])/g, "_")
    .replace(/(?<=\d)(?=[¼-¾⅐-⅞])/g, " ")
    .replaceAll("º", "°")
    .normalize("NFKC")
    .replace(/[−‐-—]/g, "-")
    .replaceAll("⁄", "/")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"');
}

function plainLatex(text: string): string {
  return text
    .replace(/,\\! *|\{,\}/g, ",")
    .replace(/\^ *(?:\\circ|\{\\circ\})/g, "°")
    .replace(/\\(?:text|textbf|textrm|mathrm|mathbf|mbox|operatorname) *\{([^{}]*)\}/g, " $1")
    .replace(/\\([a-zA-Z]+|.)/g, (command, name: string) =>
      Object.hasOwn(SYMBOLS, name) ? `${SYMBOLS[name]}` : command,
    )
    .replace(/\\frac *(\w)/g, "\\frac{$1}")
    .replace(/(\\frac\{[^{}]*\}) *(\w)/g, "$1{$2}")
    .replace(/([_^])\{(-?\d+)\}(?![\d.])/g, "$1$2");
}
