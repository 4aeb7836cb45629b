import { plainLines } from "../tools/files/text-file.js";

const SOURCE =
  /\.([cm]?[jt]sx?|py[iw]?|rb|php|go|rs|java|kts?|scala|groovy|gradle|[ch](pp|xx|\+\+)?|cc|hh|cs|fs|vb|mm?|swift|dart|lua|p[lm]|r|jl|exs?|erl|hs|ml|clj|zig|sol|sh|bash|zsh|ps[dm]?1|bat|cmd|sql|tf|vue|svelte)$|(^|\/)(Dockerfile|Makefile)$/i;
/** Text that is run or obeyed, and that may also be a large dump of data. */
const MARKUP = /\.(html?|css|xml|svg|json|ya?ml|toml|ini|cfg|conf|md|txt)$/i;

/** Whether the file is code, which is never skipped for its size. */
export function isSource(path: string, bytes?: Buffer): boolean {
  return SOURCE.test(path) || bytes?.toString("latin1", 0, 2) === "#!";
}

/** A NUL in a comment must not hide a file from review. */
export function isBinary(path: string, bytes: Buffer): boolean {
  if (!bytes.includes(0) || isSource(path, bytes) || MARKUP.test(path) || encodingOf(bytes) !== "utf-8") return false;
  const unprintable = bytes.toString().match(/[^\P{Cc}\s]|\ufffd/gu) ?? [];
  return unprintable.length > bytes.length / 50;
}

export function encodingOf(bytes: Buffer): string {
  return { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
}

/** A file's lines as a reviewer is shown them, and quotes them. */
export function sourceLines(bytes: Buffer): string[] {
  return plainLines(visible(new TextDecoder(encodingOf(bytes)).decode(bytes)));
}

export function visible(text: string): string {
  return text.replaceAll("\0", "␀");
}
