// Rust keeps unit tests and examples in the files that they test.

const NOT_CODE =
  /\/\/.*|\/\*[\s\S]*?\*\/|\b[bc]?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\u\{\w+\}|\\x\w\w|\\.|[^'\\])'/gu;
const ATTRIBUTES = /(?:#\[(?:[^[\]]|\[[^\]]*\])*\]\s*)+/g;
const FOR_TESTS = /#\[\s*(cfg\(\s*(all\((?![^\]]*not\(\s*test)[^\]]*)?\btest\b|(\w+::)*(test|rstest|test_case)\b)/;
const FILE_CONDITION = /^#!\[cfg\(.*/gm;
const EXAMPLE = /^[ \t]*\/\/[/!] ?```.*\n(?:[ \t]*\/\/[/!].*\n)*?[ \t]*\/\/[/!] ?```/gm;

interface Item {
  /** Such as `mod tests`. */
  name: string;
  start: number;
  end: number;
}

export function hasRustTests(source: string): boolean {
  return testItems(source).length > 0 || examplesIn(source).length > 0;
}

/** The code of `current`, with the tests of `original`. Tests under new names stay. */
export function withOriginalRustTests(original: string, current: string): string {
  if (!hasRustTests(original)) return current;
  const missing = testItems(original);
  const textOf = ({ start, end }: Item): string => original.slice(start, end);
  let merged = "";
  let at = 0;
  for (const { name, start, end } of testItems(current)) {
    const index = missing.findIndex((item) => item.name === name);
    if (index < 0) continue;
    merged += current.slice(at, start) + missing.splice(index, 1).map(textOf).join("");
    at = end;
  }
  const kept = examplesIn(current);
  const examples = examplesIn(original)
    .filter((example) => !kept.includes(example))
    .map((example, index) => `${example}\n#[cfg(doctest)]\npub struct OriginalExample${index};`);
  const whole = [merged + current.slice(at), ...missing.map(textOf), ...examples].join("\n");
  return whole.replace(FILE_CONDITION, (line) => (original.includes(line) ? line : ""));
}

function examplesIn(source: string): string[] {
  const found = source.replaceAll("\r\n", "\n").match(EXAMPLE) ?? [];
  return found.map((example) => example.replace(/^[ \t]*\/\/[/!]/gm, "///"));
}

/** The outermost items that exist only for tests, each with its attributes. */
function testItems(source: string): Item[] {
  const code = source.replace(NOT_CODE, (text) => " ".repeat(text.length));
  const items: Item[] = [];
  for (const { 0: attributes, index: start } of code.matchAll(ATTRIBUTES)) {
    if (start < (items.at(-1)?.end ?? 0) || !FOR_TESTS.test(attributes)) continue;
    const body = start + attributes.length;
    const end = endOfItem(code, body);
    const item = code.slice(body, end);
    const name = /^[^{;]*?\b((mod|fn|struct|enum|const|static)\s+\w+)/.exec(item)?.[1] ?? item.replace(/\{.*/s, "");
    items.push({ name: name.replace(/\s+/g, " "), start, end });
  }
  return items;
}

function endOfItem(code: string, from: number): number {
  let depth = 0;
  for (let at = from; at < code.length; at++) {
    const char = code.charAt(at);
    if ("{[(".includes(char)) depth += 1;
    if ("}])".includes(char)) depth -= 1;
    // A field or an argument ends where the list that holds it does.
    if (depth < 0) return at;
    if (depth === 0 && (char === ";" || (char === "}" && code[at + 1] !== ";"))) return at + 1;
  }
  return code.length;
}
