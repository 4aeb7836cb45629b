import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { rgPath } from "@vscode/ripgrep";
import { isWithin, ToolError } from "#engine";
import type { ToolContext } from "../tool.js";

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
  const folders = roots.all.filter((root) => !roots.all.some((other) => other !== root && isWithin(other, root)));
  const all = [...EVERY_FILE, ...LINES, "--sort", "path", ...args, "--", ...folders];
  for await (const record of records(all, /([^\0]*\0[^\n]*)\n/y, signal)) {
    const [, path = "", line, content = ""] = /^([^\0]*)\0(\d+):(.*)$/s.exec(record.replace(BINARY_WARNING, "")) ?? [];
    if (path && !roots.hides(path)) yield { path: roots.shown(path), line: Number(line), text: content.trimEnd() };
  }
}

export function formatMatch({ path, line, text: content }: LineMatch): string {
  return `${path}:${line}: ${content}`;
}

/** Ending the iteration early kills ripgrep. */
async function* records(args: string[], record: RegExp, signal?: AbortSignal): AsyncGenerator<string> {
  const child = spawn(rgPath, args, { stdio: ["ignore", "pipe", "pipe"], signal });
  const ended = once(child, "close").catch(() => undefined);
  const stderr = text(child.stderr).catch(() => "");
  try {
    let rest = "";
    for await (const chunk of child.stdout.setEncoding("utf8")) {
      rest += chunk;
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
