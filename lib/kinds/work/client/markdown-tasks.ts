// Finds a document's tasks, which are its list items, its headings or its lines, and what it says to all of them.
import { plural } from "#engine";
import { MAX_TASKS } from "../tasks.js";
import {
  CONTEXT,
  DONE,
  GENERIC,
  GROUP,
  hasCheckboxes,
  isDone,
  itemsOf,
  nameOf,
  PLACEHOLDER,
  sortHeadings,
} from "./headings.js";
import { type Block, bodyOf, checkboxOf, outline, type Section } from "./outline.js";
import { type Entry, hasFields, linkEntries } from "./task-links.js";
import { quoted, type TaskFile, TaskFileError } from "./task-source.js";

const TABLE_RULE = /^(?=.*\|)(?=.*-)[ |:-]+$/m;

/** What a section says to all the tasks under it, and what the user is told. Both grow as it is read. */
interface Scope {
  shared: string[];
  notes: string[];
}

export function readMarkdown(source: string, existing: string[]): TaskFile {
  const notes: string[] = [];
  const entries = readSection(outline(source), { shared: [], notes });
  const done = entries.filter((entry) => entry.done);
  const count = entries.length - done.length;
  // Before they are linked, which compares each with every other.
  if (count > MAX_TASKS)
    throw new TaskFileError(`This has ${count} tasks, and a run takes at most ${MAX_TASKS}. Split the list.`);
  if (done.length > 0)
    notes.push(`${plural(done.length, "ticked item")} ${done.length === 1 ? "was" : "were"} left out.`);
  for (const { line } of done.filter(({ text }) => /^\s*[-*+] \[ \]/m.test(text)))
    notes.push(`Line ${line}: this is ticked, so the unticked items in it were left out too.`);
  return { tasks: linkEntries(entries, notes, existing), notes };
}

function backgroundNote(title: string): string {
  return `${quoted(title)} is read as background for the tasks, and not as a task.`;
}

/** Reads the document, or a section of it that stands over tasks. */
function readSection(section: Section, { shared: inherited, notes }: Scope): Entry[] {
  const { tasks, background } = sortHeadings(section);
  const rest = section.sections.filter((inner) => !background.includes(inner));
  const name = nameOf(section.title);
  const shared = name && !GENERIC.test(name) ? [...inherited, `Listed under: ${section.title}`] : [...inherited];
  const [firstItem] = itemsOf(section);
  let own: Entry[] = [];
  if (firstItem && tasks.length > 0 && !hasCheckboxes(section) && !GROUP.test(name)) {
    shared.push(bodyOf({ ...section, sections: [] }));
    notes.push(`Line ${firstItem.line}: this list is read as background for the tasks below it.`);
  } else own = (firstItem || rest.length > 0 ? readList : readLines)(section.blocks, { shared, notes });
  for (const inner of background) {
    shared.push(`${inner.title}\n${bodyOf(inner)}`);
    notes.push(backgroundNote(inner.title));
  }

  const withList = tasks.find((task) => itemsOf(task).length > 0 && !isDone(task));
  if (withList) notes.push(`A heading such as ${quoted(withList.title)} is read as one task, with its list.`);
  const entries = [
    ...own.map((entry) => ({ ...entry, context: [...shared, ...entry.context] })),
    ...rest.flatMap((inner) =>
      tasks.includes(inner) ? [headingEntry(inner, shared)] : readSection(inner, { shared, notes }),
    ),
  ];
  const hasText = section.blocks.some(({ text }) => text && !PLACEHOLDER.test(text)) || background.length > 0;
  if (entries.length === 0 && hasText && section.level > 0)
    notes.push(`${quoted(section.title)} holds no task, so its text was left out.`);
  return isDone(section) ? entries.map((entry) => ({ ...entry, done: true })) : entries;
}

function headingEntry(section: Section, context: string[]): Entry {
  const items = itemsOf(section);
  const text = `${checkboxOf(section.title).text}\n\n${bodyOf(section)}`.trim();
  const done = isDone(section) || (items.length > 0 && items.every(({ ticked }) => ticked));
  return { line: section.line, text, done, context };
}

/** Gives the items as tasks. The text before and after the list is shared. */
function readList(blocks: Block[], { shared, notes }: Scope): Entry[] {
  const entries: Entry[] = [];
  const last = blocks.findLastIndex(({ kind }) => kind === "item");
  const hasSeveralLists =
    blocks.filter(({ kind }, at) => kind === "item" && blocks[at - 1]?.kind !== "item").length > 1;
  let label = "";
  let hasParagraphs = false;
  for (const [index, block] of blocks.entries()) {
    const { kind, line, text, number, ticked } = block;
    const previous = entries.at(-1);
    const name = nameOf(label);
    if (kind === "item" && CONTEXT.test(name) && ticked === undefined && hasSeveralLists) {
      const isFirst = blocks[index - 1]?.kind !== "item";
      if (isFirst) notes.push(backgroundNote(name));
      shared.push(`${isFirst ? label : shared.pop()}\n${block.raw}`);
    } else if (kind === "item") {
      const context = label && !GENERIC.test(name) ? [label] : [];
      if (text && !PLACEHOLDER.test(text))
        entries.push({ line, text, number, done: ticked === true || DONE.test(name), context });
    } else if (isLabel(block, blocks[index + 1]) && (previous || label || nameOf(text).split(" ").length <= 3)) {
      label = text;
    } else if (previous && (index < last || hasParagraphs || kind === "code" || hasFields(text))) {
      previous.text += `\n\n${text}`;
      hasParagraphs = true;
    } else {
      shared.push(text);
      if (CONTEXT.test(name)) label = "";
      if (last >= 0 && (index === 0 || index === last + 1))
        notes.push(`Line ${line}: the text ${previous ? "after" : "before"} the list is given to each of its tasks.`);
    }
  }
  return entries;
}

/** A line such as `Bugs:` or `**Bugs**` over a list does a heading's job. */
function isLabel({ kind, text }: Block, next: Block | undefined): boolean {
  const isNamed = [GROUP, DONE, CONTEXT].some((names) => names.test(nameOf(text)));
  return kind === "prose" && next?.kind === "item" && (isNamed || /^(.*:\**|\*\*.*\*\*)$/.test(text));
}

/** With no list, each line is a task, except in a paragraph of wrapped text. */
function readLines(blocks: Block[], { shared, notes }: Scope): Entry[] {
  const entries: Entry[] = [];
  const margin = blocks[0]?.text.search(/\S/) ?? 0;
  for (const { kind, line, text } of blocks.filter((block) => !PLACEHOLDER.test(block.text))) {
    if (kind === "prose" && TABLE_RULE.test(text))
      throw new TaskFileError("A table is not read as tasks. Write each task as a list item.", line);
    for (const [offset, part] of (kind === "code" || isWrapped(text) ? [text] : text.split("\n")).entries()) {
      const previous = entries.at(-1);
      const isField = /^[*_]*[\w -]+:/.test(part) && hasFields(`\n${part}`);
      const isTitle = GROUP.test(nameOf(part)) || (/:\s*$/.test(part) && blocks[1]?.kind !== "code");
      if (previous && (kind === "code" || part.search(/\S/) > margin || isField)) previous.text += `\n${part}`;
      else if (!previous && isTitle) shared.push(...(GENERIC.test(nameOf(part)) ? [] : [part]));
      else
        entries.push({ line: line + offset, text: part.trim(), done: checkboxOf(part).ticked === true, context: [] });
    }
  }
  if (entries.length > 1)
    notes.push(`Line ${entries[0]?.line}: there is no list, so the lines are read as ${entries.length} tasks.`);
  return entries;
}

/** Whether a sentence runs on from a long line into the next. */
function isWrapped(text: string): boolean {
  return /^(?=.*\p{Lu}).{50,}[^.!?\n]\n\p{Ll}/mu.test(text);
}
