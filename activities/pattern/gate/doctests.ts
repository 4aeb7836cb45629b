// Python keeps examples that are tests in the docstrings of the code that they test, and in documents.

const EXAMPLE = /^[ \t]*(?:[a-z]?(?:"""|'''))?>>> .*(?:\r?\n[ \t]*\S.*)*/gim;
const COMMENT_OR_STRING = /#.*|(?:\b[rubf]{1,2})?(?:("""|''')(?:\\[\s\S]|[^\\])*?\1|(["'])(?:\\[\s\S]|[^\\\n])*?\2)/gi;
const DEFINITION = /^([ \t]*)(?:async[ \t]+)?(?:def|class)[ \t]+([^\s(:[]+)/gm;
const MAIN = /^if __name__ ==|(?![\s\S])/m;

/** Where a module, class or function has its docstring. Without one, it is the empty span before the first statement. */
interface Docstring {
  /** Such as `Ledger.post`. */
  owner: string;
  start: number;
  end: number;
}

export function hasDoctests(text: string): boolean {
  return examplesIn(text) !== "";
}

/** A document's examples build on each other, so if any differs, all of it goes back. */
export function withOriginalDocument(original: string, current: string): string {
  return hasDoctests(original) && examplesIn(original) !== examplesIn(current) ? original : current;
}

/** The code of `current`, with the docstrings of `original` wherever their examples differ. New docstrings stay. */
export function withOriginalDoctests(original: string, current: string): string {
  if (!hasDoctests(original)) return current;
  const textOf = ({ start, end }: Docstring): string => original.slice(start, end);
  const missing = docstringsOf(original);
  let merged = "";
  let at = 0;
  for (const { owner, start, end } of docstringsOf(current)) {
    const index = missing.findIndex((docstring) => docstring.owner === owner);
    const was = index < 0 ? "" : missing.splice(index, 1).map(textOf).join("");
    if (!hasDoctests(was) || examplesIn(was) === examplesIn(current.slice(start, end))) continue;
    const indent = current.slice(0, start).split("\n").at(-1) ?? "";
    const separator = indent.trim() ? "; " : `\n${indent}`;
    merged += current.slice(at, start) + was + (start === end ? separator : "");
    at = end;
  }
  const homeless = missing
    .map(textOf)
    .filter(hasDoctests)
    .map((text, index) => `    "original_example_${index}": ${text},\n`);
  merged += current.slice(at);
  if (homeless.length === 0) return merged;
  // Unlike a function, doctest's own table gives a gate's type checker or formatter nothing to object to.
  const table = `__test__ = {\n${homeless.join("")}}\n`;
  // Before the block that may call `doctest.testmod()`.
  return merged.replace(MAIN, (main) => (main ? `${table}\n${main}` : `\n\n${table}`));
}

function examplesIn(text: string): string {
  return (text.match(EXAMPLE) ?? []).join("\n\n");
}

function docstringsOf(source: string): Docstring[] {
  const code = source.replace(COMMENT_OR_STRING, (text) => (text.startsWith("#") ? " " : '"').repeat(text.length));
  const opening = /(\s*)("*)/y;
  const docstringAt = (owner: string, body: number): Docstring => {
    opening.lastIndex = body;
    const [whole = "", space = ""] = opening.exec(code) ?? [];
    return { owner, start: body + space.length, end: body + whole.length };
  };
  const found = [docstringAt("", 0)];
  let scopes: Array<{ name: string; depth: number }> = [];
  for (const { 1: indent = "", 2: name = "", index } of code.matchAll(DEFINITION)) {
    scopes = [...scopes.filter(({ depth }) => depth < indent.length), { name, depth: indent.length }];
    found.push(docstringAt(scopes.map((scope) => scope.name).join("."), endOfHeader(code, index)));
  }
  return found;
}

function endOfHeader(code: string, from: number): number {
  let depth = 0;
  for (let at = from; at < code.length; at++) {
    const char = code.charAt(at);
    if ("{[(".includes(char)) depth += 1;
    if ("}])".includes(char)) depth -= 1;
    if (depth === 0 && char === ":") return at + 1;
  }
  return code.length;
}
