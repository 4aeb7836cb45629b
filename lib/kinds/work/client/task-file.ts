import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { codeOf, messageOf, UsageError } from "#engine";
import { readMarkdown } from "./markdown-tasks.js";
import { type TaskFile, TaskFileError } from "./task-source.js";
import { readFrontMatter, readYaml } from "./yaml-tasks.js";

export type { TaskFile };

/** One fence around everything, as when it is copied from a chat. */
const PASTED = /^(\s*)(`{3,})\w*(\n(?:(?!\2).*\n)*)\2\s*$/;
const FRONT_MATTER = /^---[ \t]*\n([\w-]+:.*\n(?:.*\n)*?)---[ \t]*(?=\n|$)/;
const LOOKS_LIKE_YAML = /^\s*(\{|\[\s*["{])|^(tasks|gate|setup|protect):|^- +(\{ *)?(id|task):/;

export function readTaskFile(path: string, existing: string[] = []): TaskFile {
  return parseTaskFile(textOf(path), path, existing);
}

/**
 * The name's ending decides between YAML and Markdown. Where it does not, the text does.
 * `existing` are the ids of the tasks in the run that these are added to.
 */
export function parseTaskFile(text: string, name = "standard input", existing: string[] = []): TaskFile {
  // Text that is pasted from a terminal brings colour codes, and from a web page no-break spaces.
  const source = stripVTControlCharacters(text)
    .replaceAll("\u00a0", " ")
    .replace(/^\uFEFF/, "")
    .replace(/\r\n?/g, "\n")
    .replace(PASTED, "$1$3");
  try {
    if (source.includes("\0")) throw new TaskFileError("This is not UTF-8 text. Save it as UTF-8.");
    const file = isYaml(source, name) ? readYaml(source) : readDocument(source, existing);
    if (file.tasks.length === 0) throw new TaskFileError(["There are no tasks.", ...file.notes].join(" "));
    return file;
  } catch (error) {
    if (!(error instanceof TaskFileError)) throw error;
    throw new UsageError(`${name}${error.line ? `, line ${error.line}` : ""}: ${error.message}`);
  }
}

function textOf(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: "There is no such file.",
      EISDIR: "This is a folder. Name a file of tasks.",
      ERR_ENCODING_INVALID_ENCODED_DATA: "This is not UTF-8 text. Save it as UTF-8.",
    };
    throw new UsageError(`${path}: ${causes[codeOf(error) ?? ""] ?? messageOf(error)}`);
  }
}

function isYaml(source: string, name: string): boolean {
  if (/\.(ya?ml|json)$/i.test(name)) return true;
  if (/\.(md|markdown)$/i.test(name) || (FRONT_MATTER.test(source) && !/^tasks:/m.test(source))) return false;
  const [first = ""] = /^(?!\s*(#|$)|---)[\s\S]*/m.exec(source) ?? [];
  return LOOKS_LIKE_YAML.test(first) || /^tasks:\s*\n\s*- +(id|task):/m.test(source);
}

function readDocument(source: string, existing: string[]): TaskFile {
  const [whole = "", matter] = FRONT_MATTER.exec(source) ?? [];
  // Blank lines take its place, so that errors give the file's own line numbers.
  const body = readMarkdown(whole.replace(/[^\n]/g, "") + source.slice(whole.length), existing);
  if (!matter) return body;
  const settings = readFrontMatter(`\n${matter}`);
  return { ...settings, tasks: body.tasks, notes: [...settings.notes, ...body.notes] };
}
