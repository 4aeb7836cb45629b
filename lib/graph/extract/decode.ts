import { MAX_SOURCE_BYTES, type Problem } from "./facts.js";

const MINIFIED_LINE = 500;
const MINIFIED_FILE = 2000;

/** The text of a source file, or why it is not worth parsing. */
export function decode(bytes: Uint8Array): { text: string; problem?: Problem } {
  if (bytes.length > MAX_SOURCE_BYTES) return { text: "", problem: "huge" };
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  if (text.includes("\0")) return { text: "", problem: "binary" };
  const minified = text.length > MINIFIED_FILE && text.length > MINIFIED_LINE * text.split("\n").length;
  return minified ? { text: "", problem: "minified" } : { text };
}
