// Judges what a heading is: a task, a name for the tasks under it, or background. The words are English ones, so in
// another language only the shape of the document decides.
import { type Block, bodyOf, checkboxOf, type Section } from "./outline.js";
import { hasFields } from "./task-links.js";
import { quoted, TaskFileError } from "./task-source.js";

function anyOf(names: string, ending = "$"): RegExp {
  return new RegExp(`^(${names.replace(/,\s+/g, "|")})${ending}`, "i");
}

export const DONE = anyOf(
  "(already |recently )?(done|completed?|finished|shipped|fixed|closed)( tasks| items)?, archived?",
);
export const CONTEXT = anyOf(`(general |implementation |technical )?notes?, context, background, overview,
  intro(duction)?, about, summary, goals?, (ground )?rules, guidelines, conventions, constraints, instructions,
  references?, links, resources, non-goals, out of scope, won'?t (do|fix), do not( \\w+)?, definition of done, legend,
  (table of )?contents`);
export const GROUP = anyOf(`(open |remaining )?(to[- ]?dos?|tasks|issues|items)( list)?, bugs, (bug ?)?fixes,
  (new )?features, chores, backlog, in progress, doing, now, next( up| steps)?, later, today, tonight, this week, ideas,
  misc\\w*, other, improvements, enhancements, nice to have, must have, urgent, (high|medium|low)( priority)?, p\\d,
  (phase|milestone|sprint|week|stage) (\\d|[a-z]\\b|one|two|three).*, v?\\d+\\.\\d+(\\.\\w+)?`);
/** Says nothing that a task's agent needs. */
export const GENERIC = anyOf("(to[- ]?do|task)s?( list|\\.md)?");
export const PLACEHOLDER = /^[(*_[]*(none|nothing|empty|n\/a|tbd)( (yet|here|so far|for now))*[.)*_\]]*$/i;

const DETAIL = anyOf(`acceptance( criteria)?, details?, description, steps( to reproduce)?, files, requirements, why,
  done when, expected( \\w+)?, actual( \\w+)?, examples?, problem, solution, verification`);
const ACTION = anyOf(
  `accept, add, allow, avoid, bump, change, clean up, convert, create, delete, deprecate, disable, document, drop,
  enable, ensure, extract, fix, handle, implement, improve, introduce, make, migrate, move, port, prevent, refactor,
  reject, remove, rename, replace, return, rewrite, set up, show, simplify, speed up, split, stop, support, switch,
  update, upgrade, use, validate, write`,
  "\\s+\\S",
);
const NAMED_TASK = /^\W*(task|ticket|issue|story|step) *#?\d|^\W*[A-Z]+-\d+\b/i;

/** A title without its checkbox, number, emphasis and emoji. */
export function nameOf(title: string): string {
  return checkboxOf(title).text.replace(/^[^\p{L}\d]*(\d+(\.\d+)*[.):]?\s+)?|\s*\(\d+\)$|[^\p{L}\d]+$/gu, "");
}

export function itemsOf({ blocks }: Section): Block[] {
  return blocks.filter(({ kind }) => kind === "item");
}

export function hasCheckboxes(section: Section): boolean {
  return itemsOf(section).some(({ ticked }) => ticked !== undefined);
}

export function isDone({ title }: Section): boolean {
  return (
    checkboxOf(title).ticked ?? (DONE.test(nameOf(title)) || /([✅✔✓]\uFE0F?|\[x\]|\(completed?\))$/iu.test(title))
  );
}

/** Sorts the headings directly under `parent`. Those in neither list stand over tasks. */
export function sortHeadings(parent: Section): { tasks: Section[]; background: Section[] } {
  const [only, second] = parent.sections;
  if (parent.level === 0 && only && !second && itemsOf(parent).length === 0)
    return { tasks: isWholeTask(only) ? [only] : [], background: [] };

  const background = parent.sections.filter(isContext);
  const rest = parent.sections.filter((section) => !background.includes(section));
  const named = rest.filter(({ title }) => GROUP.test(nameOf(title)) || DONE.test(nameOf(title)));
  const leaves = rest.filter((section) => !named.includes(section) && (isLeaf(section) || isMarked(section)));
  if (leaves.some((leaf) => isMarked(leaf) || hasDetails(leaf))) return { tasks: leaves, background };
  const actions = leaves.filter(isAction).length;
  const isTieOfLists =
    actions > 0 &&
    actions * 2 === leaves.length &&
    leaves.every((leaf) => itemsOf(leaf).length > 0 && !hasCheckboxes(leaf));
  if (actions * 2 > leaves.length || isTieOfLists || areNumbered(leaves)) return { tasks: leaves, background };

  const listed = leaves.filter((leaf) => itemsOf(leaf).length > 0);
  const prose = leaves.filter((leaf) => !listed.includes(leaf) && !isEmpty(leaf));
  const hasTaskList =
    named.some((section) => itemsOf(section).length > 0 && !isDone(section)) ||
    (itemsOf(parent).length > 0 && (hasCheckboxes(parent) || GROUP.test(nameOf(parent.title)) || prose.length === 1));
  if (hasTaskList) return { tasks: prose.filter(isAction), background: [...background, ...prose.filter(isRemark)] };
  if (listed.length === 0) return { tasks: leaves, background };

  const bare = listed.find(({ blocks }) => blocks[0]?.kind === "item");
  if (bare && prose[0])
    throw new TaskFileError(
      `${quoted(prose[0].title)} reads as one task, but ${quoted(bare.title)} on line ${bare.line} as a list of tasks. Make every task a list item, or start the heading of each with [ ].`,
      prose[0].line,
    );
  const areLists = prose.length === 0 && (bare || listed.length === 1 || listed.some(hasCheckboxes));
  return { tasks: areLists ? [] : leaves, background };
}

/** A document's only heading is usually its title. */
function isWholeTask(section: Section): boolean {
  if (!isLeaf(section) || GROUP.test(nameOf(section.title))) return false;
  if (itemsOf(section).length === 0) return isAction(section) || isMarked(section) || hasDetails(section);
  return section.level > 1 && (isMarked(section) || (isAction(section) && section.blocks[0]?.kind === "prose"));
}

function isContext(section: Section): boolean {
  const name = nameOf(section.title);
  const mayBeTasks =
    checkboxOf(section.title).ticked === false || (hasCheckboxes(section) && /^(goal|note)/i.test(name));
  return CONTEXT.test(name) && !mayBeTasks;
}

function isEmpty(section: Section): boolean {
  return !bodyOf(section) || PLACEHOLDER.test(bodyOf(section));
}

function isAction({ title }: Section): boolean {
  return ACTION.test(nameOf(title).replace(/^[\w.-]+: /, ""));
}

function isRemark(section: Section): boolean {
  return !isAction(section);
}

function isMarked({ title, blocks }: Section): boolean {
  const prose = blocks.filter(({ kind }) => kind === "prose").map(({ text }) => text);
  return NAMED_TASK.test(title) || checkboxOf(title).ticked === false || hasFields([title, ...prose].join("\n"));
}

/** Where the items are numbered too, as 1.1 and 1.2 under 1, it is they that are the tasks. */
function areNumbered(sections: Section[]): boolean {
  const isNumbered = (section: Section): boolean =>
    /^\d+[.)] /.test(section.title) && !itemsOf(section).some(({ number, text }) => /^\d+\.\d/.test(number ?? text));
  return sections.length > 0 && sections.every(isNumbered);
}

function hasDetails({ sections }: Section): boolean {
  return sections.some(({ title }) => DETAIL.test(nameOf(title)));
}

function isLeaf({ sections }: Section): boolean {
  return sections.every((section) => DETAIL.test(nameOf(section.title)) || isContext(section));
}
