import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { rgPath } from "@vscode/ripgrep";
import { isWithin, ToolError } from "#engine";
import type { ToolContext } from "../tool.js";
import type { Roots } from "./roots.js";

const EVERY_FILE = ["--no-config", "--no-messages", "--hidden", "--no-require-git", "--glob", "!.git", "--null"];
const LINES = ["--line-number", "--with-filename", "--crlf", "--max-columns", "300", "--max-columns-preview"];
/** Printed among the matches, with no NUL to end its path, so it arrives as the start of the next one. */
const BINARY_WARNING = /^[^\0]*: WARNING: stopped searching binary file after match.*\n/;

export interface LineMatch {
  path: string;
  line: number;
  text: string;
}

/** The files under `folders` that git does not ignore. `args` can change that. */
export function filesIn(folders: readonly string[], args: string[], signal?: AbortSignal): AsyncGenerator<string> {
  return records([...EVERY_FILE, "--files", ...args, "--", ...folders], /([^\0]*)\0/y, signal);
}

/** Matching lines in the open folders, in the order of their paths, without those of secret files. */
export async function* searchLines(args: string[], { roots, signal }: ToolContext): AsyncGenerator<LineMatch> {
  const all = [...EVERY_FILE, ...LINES, "--sort", "path", ...args, "--", ...outermost(roots)];
  for await (const record of records(all, /([^\0]*\0[^\n]*)\n/y, signal)) {
    const [, path = "", line, content = ""] = /^([^\0]*)\0(\d+):(.*)$/s.exec(record.replace(BINARY_WARNING, "")) ?? [];
    if (path && !roots.hides(path)) yield { path: roots.shown(path), line: Number(line), text: content.trimEnd() };
  }
}

/** A line that matches from `offset` on, or without that, one beside it. */
export interface FoundLine extends LineMatch {
  offset?: number;
}

/** ripgrep's JSON gives what is not UTF-8 in Base64. */
type Data = { text: string } | { bytes: string };
interface Message {
  type: string;
  data: { path: Data; lines: Data; line_number: number; submatches: Array<{ start: number }> };
}

/** Where to search: real paths, or a text. */
export type Haystack = { paths: readonly string[]; text?: never } | { paths?: never; text: string };

function operandsOf({ paths }: Haystack): string[] {
  return paths ? ["--", ...paths] : ["--text", "--", "-"];
}

/** Whole lines, in the order of their real paths. The caller leaves out those of secret files. */
export async function* findLines(args: string[], where: Haystack, signal: AbortSignal): AsyncGenerator<FoundLine> {
  const bytesOf = (data: Data): Buffer => ("text" in data ? Buffer.from(data.text) : Buffer.from(data.bytes, "base64"));
  const all = [...EVERY_FILE, "--json", "--line-number", "--crlf", "--sort", "path", ...args, ...operandsOf(where)];
  for await (const record of records(all, /([^\n]*)\n/y, signal, where.text)) {
    const { type, data } = JSON.parse(record) as Message;
    if (type !== "match" && type !== "context") continue;
    const bytes = bytesOf(data.lines);
    const offset = type === "match" ? bytes.toString("utf8", 0, data.submatches[0]?.start ?? 0).length : undefined;
    yield { path: String(bytesOf(data.path)), line: data.line_number, text: String(bytes).trimEnd(), offset };
  }
}

/** How many lines match in each file that has any, by real path. */
export async function* countLines(
  args: string[],
  where: Haystack,
  signal: AbortSignal,
): AsyncGenerator<[string, number]> {
  const all = [...EVERY_FILE, "--count", "--with-filename", "--crlf", "--sort", "path", ...args, ...operandsOf(where)];
  for await (const record of records(all, /([^\0]*\0\d+)\r?\n/y, signal, where.text)) {
    const [path = "", count] = record.split("\0");
    yield [path, Number(count)];
  }
}

/** The open folders, less those that lie in another. */
export function outermost({ all }: Roots): string[] {
  return all.filter((root) => !all.some((other) => other !== root && isWithin(other, root)));
}

export function formatMatch({ path, line, text: content }: LineMatch): string {
  return `${path}:${line}: ${content}`;
}

/** Ending the iteration early kills ripgrep. */
async function* records(args: string[], record: RegExp, signal?: AbortSignal, input?: string): AsyncGenerator<string> {
  const child = spawn(rgPath, args, { signal });
  // A bad pattern ends it before it has read its input.
  child.stdin.on("error", () => undefined).end(input);
  const ended = once(child, "close").catch(() => undefined);
  const stderr = text(child.stderr).catch(() => "");
  try {
    let rest = "";
    for await (const chunk of child.stdout.setEncoding("utf8")) {
      rest += chunk;
      // Or a line of many megabytes would be searched again for each of its chunks.
      if (!/[\n\0]/.test(chunk)) continue;
      let at = 0;
      for (record.lastIndex = 0; ; at = record.lastIndex) {
        const found = record.exec(rest)?.[1];
        if (found === undefined) break;
        yield found;
      }
      rest = rest.slice(at);
    }
    await ended;
    signal?.throwIfAborted();
    const problem = (await stderr).trim();
    if (child.exitCode === 2 && problem && !problem.includes("No files were searched")) throw new ToolError(problem);
  } finally {
    child.kill();
  }
}
