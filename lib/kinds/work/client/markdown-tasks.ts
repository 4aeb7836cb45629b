// Decides what in a document is a task: its list items, its headings, or its lines.
import { plural } from "#engine";
import { type Block, bodyOf, checkboxOf, outline, type Section } from "./outline.js";
import { type Entry, hasFields, linkEntries } from "./task-links.js";
import { quoted, type TaskFile, TaskFileError } from "./task-source.js";

function anyOf(names: string, ending = "$"): RegExp {
  return new RegExp(
    `^(${names
      .trim()
      .split(/\s*,\s*/)
      .join("|")})${ending}`,
    "i",
  );
}

const DONE = anyOf("(already |recently )?(done|completed?|finished|shipped|fixed|closed)( tasks| items)?, archived?");
const CONTEXT = anyOf(`(general |implementation |technical )?notes?, context, background, overview, intro(duction)?,
  about, summary, goals?, (ground )?rules, guidelines, conventions, constraints, instructions, references?, links,
  resources, non-goals, out of scope, won'?t (do|fix), do not( \\w+)?, definition of done, legend, (table of )?contents`);
const DETAIL = anyOf(`acceptance( criteria)?, details?, description, steps( to reproduce)?, files, requirements, why,
  done when, expected( \\w+)?, actual( \\w+)?, examples?, problem, solution, verification`);
const GROUP = anyOf(`(open |remaining )?(to[- ]?dos?|tasks|issues|items)( list)?, bugs, (bug ?)?fixes, (new )?features,
  chores, backlog, in progress, doing, now, next( up| steps)?, later, today, tonight, this week, ideas, misc\\w*, other,
  improvements, enhancements, nice to have, must have, urgent, (high|medium|low)( priority)?, p\\d,
  (phase|milestone|sprint|week|stage) \\w+.*, v?\\d+\\.\\d+(\\.\\w+)?`);
const ACTION = anyOf(
  `accept, add, allow, avoid, bump, change, clean up, convert, create, delete, deprecate, disable, document, drop,
  enable, ensure, extract, fix, handle, implement, improve, introduce, make, migrate, move, port, prevent, refactor,
  reject, remove, rename, replace, return, rewrite, set up, show, simplify, speed up, split, stop, support, switch,
  update, upgrade, use, validate, write`,
  "\\s+\\S",
);
const NUMBERED_TASK = /^\W*(task|ticket|issue|story|step) *#?\d|^\W*[A-Z]+-\d+\b/i;
const PLACEHOLDER = /^\W*(none|nothing|empty|n\/a|tbd)( \w+){0,3}\W*$/i;

interface Reading {
  entries: Entry[];
  notes: string[];
}

export function readMarkdown(source: string): TaskFile {
  const reading: Reading = { entries: [], notes: [] };
  const root = outline(source);
  readGroup(root, [], reading);
  if (reading.entries.length === 0) readPlainText(root, reading);
  const done = reading.entries.filter((entry) => entry.done).length;
  if (done > 0) reading.notes.push(`${plural(done, "ticked item")} ${done === 1 ? "was" : "were"} left out.`);
  return { tasks: linkEntries(reading.entries, reading.notes), notes: reading.notes };
}

/** A title without its checkbox, number, emphasis and emoji. */
function nameOf(title: string): string {
  return checkboxOf(title).text.replace(/^[^\p{L}\d]*(\d+(\.\d+)*[.):]?\s+)?|\s*\(\d+\)$|[^\p{L}\d]+$/gu, "");
}

function itemsOf({ blocks }: Section): Block[] {
  return blocks.filter(({ kind }) => kind === "item");
}

function hasCheckboxes(section: Section): boolean {
  return itemsOf(section).some(({ ticked }) => ticked !== undefined);
}

function isContext(section: Section): boolean {
  const name = nameOf(section.title);
  return CONTEXT.test(name) && !(hasCheckboxes(section) && /^(goals?|notes?)$/i.test(name));
}

function isEmpty(section: Section): boolean {
  return !bodyOf(section) || PLACEHOLDER.test(bodyOf(section));
}

/** Reads a section that holds tasks. `inherited` is what the sections around it say to all of them. */
function readGroup(group: Section, inherited: string[], reading: Reading, done = false): void {
  const isTitle = group.level === 0 && group.sections.length === 1 && itemsOf(group).length === 0;
  const background = group.sections.filter((section) => !isTitle && isContext(section));
  const rest = group.sections.filter((section) => !background.includes(section));
  const tasks = headingTasks(rest, isTitle);
  // Plain bullets above the headings of tasks are rules for them all.
  const isIntroduction = tasks.length > 0 && !hasCheckboxes(group) && !GROUP.test(nameOf(group.title));
  const shared = [...inherited];
  const name = nameOf(group.title);
  if (name && !/^(to[- ]?do|task)s?( list|\.md)?$/i.test(name)) shared.push(`Listed under: ${group.title}`);

  if (isIntroduction && itemsOf(group).length > 0) {
    shared.push(bodyOf({ ...group, sections: [] }));
    reading.notes.push(`Line ${itemsOf(group)[0]?.line}: this list is read as background for the tasks below it.`);
  }
  const own = isIntroduction && itemsOf(group).length > 0 ? [] : readList(group.blocks, shared, reading);
  for (const section of background) {
    shared.push(`${section.title}\n${bodyOf(section)}`);
    reading.notes.push(`${quoted(section.title)} is read as background for the tasks, and not as a task.`);
  }
  for (const entry of own)
    reading.entries.push({ ...entry, done: done || entry.done, context: [...shared, ...entry.context] });

  if (tasks.some((section) => itemsOf(section).length > 0))
    reading.notes.push(`A heading such as ${quoted(tasks[0]?.title ?? "")} is read as one task, with its list.`);
  for (const section of rest) {
    const { text: title, ticked = false } = checkboxOf(section.title);
    const isDone = done || ticked || DONE.test(nameOf(title));
    if (!tasks.includes(section)) readGroup(section, shared, reading, isDone);
    else {
      const text = `${title}\n\n${bodyOf(section)}`.trim();
      const allTicked = itemsOf(section).length > 0 && itemsOf(section).every((item) => item.ticked);
      reading.entries.push({ line: section.line, text, done: isDone || allTicked, context: shared });
    }
  }
}

/** Which of these headings, all under one parent, are tasks. The others stand over tasks. */
function headingTasks(sections: Section[], isTitle: boolean): Section[] {
  const open = sections.filter(({ title }) => !GROUP.test(nameOf(title)) && !DONE.test(nameOf(title)));
  const isAction = ({ title }: Section): boolean => ACTION.test(nameOf(title).replace(/^[\w.-]+: /, ""));
  const isMarked = ({ title, blocks }: Section): boolean =>
    NUMBERED_TASK.test(title) ||
    checkboxOf(title).ticked === false ||
    hasFields([title, ...blocks.filter(({ kind }) => kind === "prose").map(({ text }) => text)].join("\n"));
  const isDetail = (section: Section): boolean => DETAIL.test(nameOf(section.title)) || isContext(section);
  const leaves = open.filter((section) => section.sections.every(isDetail) || (!isTitle && isMarked(section)));
  const listed = leaves.filter((section) => itemsOf(section).length > 0);
  const hasDetails = leaves.some((leaf) => leaf.sections.some(({ title }) => DETAIL.test(nameOf(title))));
  if (isTitle) return leaves.filter((leaf) => !listed.includes(leaf) && (hasDetails || isAction(leaf)));
  if (listed.length === 0 || hasDetails || leaves.some(isMarked)) return leaves;
  if (leaves.filter(isAction).length * 2 > leaves.length) return leaves;

  const unlisted = leaves.find((section) => !listed.includes(section) && !isEmpty(section));
  const bare = listed.find(({ blocks }) => blocks[0]?.kind === "item");
  if (!unlisted) return bare || listed.some(hasCheckboxes) || open.length < sections.length ? [] : leaves;
  if (!bare) return leaves;
  throw new TaskFileError(
    `${quoted(unlisted.title)} reads as one task, but ${quoted(bare.title)} on line ${bare.line} as a list of tasks. Make every task a list item, or start the heading of each with [ ].`,
    unlisted.line,
  );
}

/** Gives the items as tasks, and adds the text around the list to `shared`. */
function readList(blocks: Block[], shared: string[], reading: Reading): Entry[] {
  const entries: Entry[] = [];
  const last = blocks.findLastIndex(({ kind }) => kind === "item");
  let label: string | undefined;
  let hasParagraphs = false;
  for (const [index, block] of blocks.entries()) {
    const { kind, line, text, number, ticked } = block;
    const previous = entries.at(-1);
    const name = nameOf(label ?? "");
    if (kind === "item" && CONTEXT.test(name) && ticked === undefined && hasOtherList(blocks, label)) {
      if (blocks[index - 1]?.text === label) {
        shared.push(label ?? "");
        reading.notes.push(`${quoted(name)} is read as background for the tasks, and not as a task.`);
      }
      shared.push(`${shared.pop()}\n${block.raw}`);
    } else if (kind === "item") {
      const context = label && !/^(to[- ]?do|task)s?$/i.test(name) ? [label] : [];
      if (text) entries.push({ line, text, number, done: ticked === true || DONE.test(name), context });
    } else if (isLabel(block, blocks[index + 1]) && (previous || label || /^\W*\w+( \w+){0,2}\W*$/.test(text)))
      label = text;
    else if (previous && (index < last || hasParagraphs || kind === "code" || hasFields(text))) {
      previous.text += `\n\n${text}`;
      hasParagraphs = true;
    } else {
      shared.push(text);
      if (previous) reading.notes.push(`Line ${line}: the text after the list is given to each of its tasks.`);
    }
  }
  return entries;
}

/** A line such as `Bugs:` or `**Bugs**` over a list does a heading's job. */
function isLabel({ kind, text }: Block, next: Block | undefined): boolean {
  const isNamed = [GROUP, DONE, CONTEXT].some((names) => names.test(nameOf(text)));
  return kind === "prose" && next?.kind === "item" && (isNamed || /^(.*:\**|\*\*.*\*\*)$/.test(text));
}

function hasOtherList(blocks: Block[], label: string | undefined): boolean {
  return blocks.some(
    (block, index) => block.kind === "item" && blocks[index - 1]?.kind !== "item" && blocks[index - 1]?.text !== label,
  );
}

/** With no list and no headings of tasks, each paragraph is a task, or each line where they are not wrapped text. */
function readPlainText(root: Section, reading: Reading): void {
  const [title] = root.sections;
  const blocks = [...root.blocks, ...(title && root.sections.length === 1 ? title.blocks : [])];
  const context: string[] = [];
  for (const { kind, line, text } of blocks) {
    if (kind === "item" || PLACEHOLDER.test(text)) continue;
    const lines = text.split("\n");
    const isWrapped = lines.some(
      (next, at) => /^\p{Ll}/u.test(next) && /^(?=.*\p{Lu}).{50,}[^.!?]$/u.test(lines[at - 1] ?? ""),
    );
    const parts = kind === "code" || isWrapped ? [text] : lines;
    for (const [offset, part] of parts.entries()) {
      const previous = reading.entries.at(-1);
      const isNested = /^\s/.test(part) && part.search(/\S/) > (blocks[0]?.text.search(/\S/) ?? 0);
      if (previous && (kind === "code" || isNested || (hasFields(part) && /^\W*[\w ]+:/.test(part))))
        previous.text += `\n${part}`;
      else if (!previous && (GROUP.test(nameOf(part)) || /:\s*$/.test(part)) && blocks[1]?.kind !== "code")
        context.push(...(GROUP.test(nameOf(part)) ? [] : [part]));
      else
        reading.entries.push({
          line: line + offset,
          text: part.trim(),
          done: checkboxOf(part).ticked === true,
          context,
        });
    }
  }
  if (reading.entries.length > 1)
    reading.notes.push(`There is no list, so its lines are read as ${plural(reading.entries.length, "task")}.`);
}
