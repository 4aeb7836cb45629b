import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { readAttachments } from "../../lib/client/attachments.js";

const MAX_PATH_LENGTH = 1000;

/** The files that go with the next message. */
export class Attachments {
  paths: string[] = [];

  /** Validates the file now, so that sending the message cannot fail on it. */
  add(typed: string): void {
    const paths = [...new Set([...this.paths, absolute(unquoted(typed))])];
    readAttachments(process.cwd(), paths, (text) => text);
    this.paths = paths;
  }

  remove(paths: readonly string[]): void {
    this.paths = this.paths.filter((path) => !paths.includes(path));
  }
}

/** The files that a message names as `@path` or `@"a path"`. Anything else after an @ is only text. */
export function mentionedFiles(text: string): string[] {
  return [...text.matchAll(/(?<!\S)@(?:"([^"\n]+)"|(\S+))/g)].flatMap(([, quoted, bare = ""]) => {
    const spellings = quoted ? [quoted] : [bare, bare.replace(/[.,;:!?)]{1,3}$/, "")];
    return spellings.map(absolute).find(isFile) ?? [];
  });
}

export function mention(path: string): string {
  return /\s/.test(path) ? `@"${path}"` : `@${path}`;
}

/** The file that a paste names, if it is all that a terminal types when a file is dropped on it. */
function droppedFile(pasted: string): string | undefined {
  const path = pasted.length < MAX_PATH_LENGTH ? unquoted(pasted.trim()) : "";
  return path.startsWith("/") && isFile(path) ? path : undefined;
}

function unquoted(typed: string): string {
  return /^(["'])(.*)\1$/.exec(typed)?.[2] ?? typed.replace(/\\(.)/g, "$1");
}

export function absolute(path: string): string {
  return resolve(path.replace(/^~(?=\/|$)/, homedir()));
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** A file that was dropped on the terminal becomes a mention of it, unless it is a command's argument. */
export function pastedText(text: string, typed: string): string {
  const file = typed.startsWith("/") ? undefined : droppedFile(text);
  return file ? `${/\S$/.test(typed) ? " " : ""}${mention(file)} ` : text;
}
