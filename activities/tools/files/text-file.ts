import { readFileSync, statSync } from "node:fs";
import { crc32 } from "node:zlib";
import { ToolError } from "#engine";
import { plainText } from "./splice.js";

export const MAX_FILE_BYTES = 2 * 1024 * 1024;

/** The bytes of a text file, or undefined if there is none. `shown` is its name in messages. */
export function findTextFile(real: string, shown: string): Buffer | undefined {
  const found = statSync(real, { throwIfNoEntry: false });
  if (!found) return undefined;
  if (!found.isFile()) throw new ToolError(`${shown} is ${found.isDirectory() ? "a folder: use ls" : "not a file"}.`);
  if (found.size > MAX_FILE_BYTES) throw new ToolError(`${shown} is over 2 MB. Use grep, or a command.`);
  const bytes = readFileSync(real);
  if (bytes.includes(0))
    throw new ToolError(`${shown} is not UTF-8 text: it holds NUL bytes. Inspect it with a command.`);
  return bytes;
}

export function throwNoSuchFile(shown: string): never {
  throw new ToolError(`There is no file ${shown}. Find it with ls or grep.`);
}

/** The lines of the plain text, so that their lengths add up to the offsets that `applySplices` takes. */
export function plainLines(source: string): string[] {
  const plain = plainText(source);
  return plain ? plain.replace(/\n$/, "").split("\n") : [];
}

/** A line's number and a hash of its text, so that an edit aimed at a line that has moved is noticed. */
export function addressOf(line: string, index: number): string {
  return `${index + 1}|${(crc32(line) & 0xffff).toString(16).padStart(4, "0")}|`;
}
