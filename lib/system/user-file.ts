import { readFileSync, statSync } from "node:fs";
import type { z } from "zod";
import { messageOf, OutlastError } from "#engine";
import { readText } from "./home.js";

const MAX_SMALL_FILE_BYTES = 1_000_000;

/** Reads a file that a person wrote. Whatever is wrong with it becomes one line that names the file and the place. */
export function readUserFile<T>(path: string, parse: (text: string) => unknown, schema: z.ZodType<T>): T | undefined {
  const text = naming(path, () => readText(path));
  return text === undefined ? undefined : parseUserText(path, text, parse, schema);
}

function naming<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    const line = (error as { line?: number }).line;
    throw new OutlastError(`${path}${line ? `, line ${line}` : ""}: ${messageOf(error).replace(/:?\n.*/s, "")}`);
  }
}

/** As `readUserFile`, for a file that has been read already. */
export function parseUserText<T>(
  path: string,
  text: string,
  parse: (text: string) => unknown,
  schema: z.ZodType<T>,
): T {
  const { data, error } = schema.safeParse(naming(path, () => parse(text)));
  if (!error) return data;
  const { path: keys = [], message } = error.issues[0] ?? {};
  const place = keys.map((key) => (typeof key === "number" ? `item ${key + 1}` : String(key)));
  throw new OutlastError(`${[path, ...place].join(", ")}: ${message}`);
}

/** Undefined for a file that is missing, unreadable or over 1 MB, and for a pipe, which would block for ever. */
export function readSmallFile(path: string | Buffer): string | undefined {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    return found?.isFile() && found.size <= MAX_SMALL_FILE_BYTES ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}
