import { type Document, isMap, isScalar, isSeq, LineCounter, parseDocument, type Scalar, visit } from "yaml";
import { z } from "zod";
import { messageOf } from "#engine";
import { nearest, type TaskInput } from "../tasks.js";
import { quoted, type TaskFile, TaskFileError } from "./task-source.js";

const command = z.string("must be one command. Join several with &&").trim().nullish();
const settingsSchema = z.object({
  gate: command,
  setup: command,
  protect: z.union([z.string(), z.array(z.string())], "must be a list of paths or globs").nullish(),
});
const SETTINGS = Object.keys(settingsSchema.shape);

/** Errors that come of text which YAML takes for its own syntax. */
const NEEDS_QUOTES = /IMPLICIT_KEY|BAD_SCALAR_START|UNEXPECTED_TOKEN|TAG_RESOLVE_FAILED|MISSING_CHAR/;

/** JSON is YAML too. */
export function readYaml(source: string): TaskFile {
  const { document, lineOf } = parse(source);
  const listed = isMap(document.contents) ? document.get("tasks", true) : document.contents;
  const notes = isSeq(listed) ? listed.items.flatMap((_, index) => keepText(listed.items, index, source, lineOf)) : [];
  const content = contentOf(document) ?? [];
  if (Array.isArray(content)) return { tasks: content as TaskInput[], notes };
  if (typeof content !== "object")
    throw new TaskFileError('This is YAML with no list of tasks. Start each task with "- ", or name the file .md.');

  const keys = ["tasks", ...SETTINGS];
  // Compose's convention for a key that only holds anchors.
  const unknown = Object.keys(content).find((key) => !keys.includes(key) && !key.startsWith("x-"));
  if (unknown !== undefined) {
    const meant = nearest(unknown, keys);
    const advice = meant ? `Did you mean "${meant}"?` : "The file has tasks, gate, setup and protect.";
    throw new TaskFileError(`The key ${quoted(unknown)} is unknown. ${advice}`);
  }
  const tasks = (content as { tasks?: unknown }).tasks ?? [];
  if (!Array.isArray(tasks)) throw new TaskFileError('"tasks" must be a list. Start each task with "- ".');
  return { tasks: tasks as TaskInput[], ...settingsOf(content), notes };
}

/** Front matter also holds titles, dates and the like, which are for other tools. */
export function readFrontMatter(source: string): Omit<TaskFile, "tasks"> {
  const content = contentOf(parse(source).document) as object;
  const others = Object.keys(content).filter((key) => !SETTINGS.includes(key));
  const note = `Only gate, setup and protect are read from the front matter, and not ${others.map(quoted).join(", ")}.`;
  return { ...settingsOf(content), notes: others.length > 0 ? [note] : [] };
}

function parse(source: string): { document: Document; lineOf: (offset: number) => number } {
  const lineCounter = new LineCounter();
  // Every value stays as it was typed, so that the id 1.10 is not 1.1 and the gate `true` is a command.
  const options = { schema: "failsafe", customTags: ["null" as const], merge: true, prettyErrors: false };
  const document = parseDocument(source, { ...options, lineCounter });
  const lineOf = (offset: number): number => lineCounter.linePos(offset).line;
  const [problem] = [...document.errors, ...document.warnings];
  if (problem?.code === "MULTIPLE_DOCS")
    throw new TaskFileError("A second document starts here. Keep the tasks in one list.", lineOf(problem.pos[0]));
  if (problem) {
    const advice = NEEDS_QUOTES.test(problem.code) ? " If this is a task's text, put it in quotes." : "";
    throw new TaskFileError(`${problem.message}.${advice}`, lineOf(problem.pos[0]));
  }
  visit(document, {
    Pair(_, { key }) {
      if (!isScalar(key)) throw new TaskFileError("A key is not plain text. Put text with { or [ in quotes.");
    },
  });
  return { document, lineOf };
}

function contentOf(document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw new TaskFileError(`${messageOf(error)}. If this is a task's text, put it in quotes.`);
  }
}

function settingsOf(content: object): Pick<TaskFile, "gate" | "setup" | "protect"> {
  const { data, error } = settingsSchema.safeParse(content);
  if (error) throw new TaskFileError(`"${String(error.issues[0]?.path[0])}" ${error.issues[0]?.message}.`);
  const { gate, setup, protect } = data;
  return { ...(gate && { gate }), ...(setup && { setup }), ...(protect && { protect: [protect].flat() }) };
}

/** YAML reads `Fix issue #12` as text and a comment, and `Fix the parser: it crashes` as a key and a value. */
function keepText(items: unknown[], index: number, source: string, lineOf: (offset: number) => number): string[] {
  const item = items[index];
  const [first, second] = isMap(item) ? item.items : [];
  if (isMap(item) && !second && isScalar(first?.key) && isScalar(first.value) && /\s/.test(String(first.key.value))) {
    const { key, value } = first;
    const notes = keepComment(value, source, lineOf);
    items[index] = `${key.value}: ${value.value ?? ""}`;
    return notes;
  }
  const text = isMap(item) ? !item.flow && item.get("task", true) : item;
  return isScalar(text) ? keepComment(text, source, lineOf) : [];
}

function keepComment(text: Scalar, source: string, lineOf: (offset: number) => number): string[] {
  const end = text.range?.[1] ?? 0;
  const [rest] = (text.type === "PLAIN" && /^[ \t]*#.*/.exec(source.slice(end))) || [];
  if (!rest) return [];
  text.value = `${text.value ?? ""}${rest}`.trim();
  if (/^\s*#\S/.test(rest)) return [];
  return [`Line ${lineOf(end)}: ${quoted(rest)} is kept as part of the task. Quote the task if that is a comment.`];
}
