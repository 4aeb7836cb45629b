// Decided here, and not by the kernel, so that Enter answers at once even while a cell is running.

export const INDENT = "    ";

const STRING_OR_COMMENT = /#.*|("""|''')(?:\\.|[^\\])*?(\1|$(?![\s\S]))|(["'])(?:\\[\s\S]|(?!\3)[^\\\n])*\3/g;

/** Whether Enter should begin another line. A block goes on until a blank line, as at Python's own prompt. */
export function isUnfinished(code: string): boolean {
  if (/^\s*[%!](?!%)/.test(code)) return false;
  const bare = code.replace(STRING_OR_COMMENT, (found, triple, closed) => {
    if (triple && !closed) return "(";
    return found.startsWith("#") ? "#" : "_";
  });
  const lines = bare.split("\n");
  const last = lines.at(-1) ?? "";
  if (!last.trim()) return depthOf(bare) > 0 && (lines.at(-2)?.trim() !== "" || /("""|''')/.test(code));
  const isBlock = /^(%%|@)/.test(bare) || hasBlockHeader(lines);
  return depthOf(bare) > 0 || isBlock || last.endsWith("\\");
}

/** The indentation of the line after this one. */
export function indentAfter(line: string): string {
  const own = /^ */.exec(line)?.[0] ?? "";
  if (/^\s+(return|raise|pass|break|continue)\b/.test(line)) return own.slice(INDENT.length);
  return opensBlock(line) ? own + INDENT : own;
}

function opensBlock(line: string): boolean {
  return /^[^#]*:\s*(#.*)?$/.test(line);
}

/** A header may span lines. A colon inside brackets is a dictionary's or a slice's. */
function hasBlockHeader(bareLines: readonly string[]): boolean {
  let depth = 0;
  return bareLines.some((line) => {
    depth += depthOf(line);
    return depth === 0 && opensBlock(line);
  });
}

function depthOf(bare: string): number {
  return (bare.match(/[([{]/g)?.length ?? 0) - (bare.match(/[)\]}]/g)?.length ?? 0);
}
