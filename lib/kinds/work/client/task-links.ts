// Reads the ids, gates and dependencies that people write in a task's text.
import { claimId, isTaskId, type TaskInput } from "../tasks.js";
import { quoted, TaskFileError } from "./task-source.js";

/** A task as a document has it. */
export interface Entry {
  line: number;
  text: string;
  /** Its number in a numbered list. */
  number?: string;
  done: boolean;
  /** What the document says to this task and others. */
  context: string[];
}

interface Draft extends Entry {
  id?: string;
  gate?: string;
  /** What others may call it, in lower case. */
  names: string[];
  /** A draft, or the id of a task that the document does not have, as a run in flight may. */
  after: Array<Draft | string>;
}

const AFTER = "after|depends[ _-]on|dependencies|depends|blocked[ _-]by";
/** A line of its own, such as `after: parser` or `- **Depends on:** 1, 2`. */
const FIELD = new RegExp(
  `^[ \\t]*(?:[-*+] +)?[*_]*(?:(id|gate|${AFTER})[*_]*:[*_]*|(depends on|blocked by) )[ \\t]*(\\S.*)$`,
  "gim",
);
/** In a title, such as `(after parser)`, or `after: parser` at its end. */
const ASIDE = new RegExp(
  `\\s[([](id(?=:)|${AFTER})(:\\s*|\\s+)([^()[\\]]+)[)\\]]|[\\s,;—–-]\\s?(${AFTER}): *(.+)$`,
  "gi",
);
const CODE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?^[ \t]*\1/gm;
const NUMBER = /^[*_[]*(?:(?:task|ticket|issue|story|step) *#?(\d+(?:\.\d+)*)|(\d+(?:\.\d+)*)[.):]|(\d+(?:\.\d+)+) )/i;
/** A number that only gives the task's place in the list, so says nothing to its agent. */
const PLACE = /^(?:(?:task|step) *\d+(?:\.\d+)* *[.):–—-]|\d{1,3}[.)]) +(?=\S)/i;
const LABEL = /^(?:[*`[]+([\w.-]+):?[*`\]]+:?|([\w.-]+):|([A-Z]+-?\d+))\s/;
const REFERENCE = /^(?:(?:task|ticket|issue|story|step|item)s? *#?)?(\d+(?:\.\d+)*)(?: *[(:].*)?$/;
const NOTHING = /^(none|nothing|n\/a|-+|—|\[\])$/i;

export function hasFields(text: string): boolean {
  return text.search(FIELD) >= 0 || (text.split("\n", 1)[0] ?? "").search(ASIDE) >= 0;
}

/** Leaves out what is done. A task's own text comes first, and then what the document says to all. */
export function linkEntries(entries: Entry[], notes: string[], existing: string[]): TaskInput[] {
  const drafts = entries.map(draftOf);
  const open = drafts.filter(({ done }) => !done);
  for (const draft of open) {
    readDependencies(draft, drafts, notes, existing);
    if (draft.gate) notes.push(`Line ${draft.line}: ${quoted(draft.gate)} is run as this task's gate.`);
  }

  const taken = new Set(drafts.flatMap(({ id }) => id?.toLowerCase() ?? []));
  const labels = open.map(({ text }) => labelOf(text)?.toLowerCase());
  for (const [index, draft] of open.entries()) {
    const label = labels[index];
    const isOwn = label && isTaskId(label) && !taken.has(label) && labels.indexOf(label) === labels.lastIndexOf(label);
    // "Note:" and "Bug:" are no names, but "parser:" and "API-7" are.
    if (!draft.id && isOwn && !/^[A-Z][a-z]+$/.test(labelOf(draft.text) ?? "")) {
      draft.id = labelOf(draft.text);
      taken.add(label);
    }
  }
  // The others get their ids later, when those of a run in flight are known.
  for (const [index, draft] of open.entries())
    if (open.some(({ after }) => after.includes(draft))) draft.id ??= claimId(draft.text, index + 1, taken);

  return open.map(({ id, text, context, gate, after: earlier }) => {
    const after = earlier.flatMap((other) => (typeof other === "string" ? other : other.done ? [] : (other.id ?? [])));
    const background = context.length > 0 ? ["Background, from the list that this task is in:", ...context] : [];
    const task = [text.trim(), ...background].join("\n\n");
    return { ...(id && { id }), task, ...(after.length > 0 && { after }), ...(gate && { gate }) };
  });
}

function labelOf(text: string): string | undefined {
  return LABEL.exec(text)?.slice(1).find(Boolean);
}

function titleOf(text: string): string {
  return text.split("\n", 1)[0] ?? "";
}

function plain(text: string): string {
  return text.toLowerCase().replace(/^[\s`*_"'[#]+|[\s`*_"'\].]+$/g, "");
}

interface Field {
  key: string;
  value: string;
  /** As it was written. */
  found: string;
}

/** Offers each field to `take`, and removes from the text those that it takes. */
function takeFields(text: string, take: (field: Field) => boolean): string {
  const offer = (found: string, key: string, value: string): string =>
    take({ key: key.toLowerCase(), value: value.trim(), found }) ? "" : found;
  const title = titleOf(text).replace(ASIDE, (found, key, _, value, lastKey, lastValue) =>
    offer(found, key ?? lastKey, value ?? lastValue),
  );
  const fields = new RegExp(`${CODE.source}|${FIELD.source}\\n?`, "gim");
  const body = text
    .slice(titleOf(text).length)
    .replace(fields, (found, fence, key, phrase, value) => (fence ? found : offer(found, key ?? phrase, value)));
  return title.trimEnd() + body.replace(/^\n{3,}/, "\n\n");
}

function draftOf(entry: Entry): Draft {
  const number = NUMBER.exec(entry.text)?.slice(1).find(Boolean) ?? entry.number;
  const draft: Draft = { ...entry, number, names: [], after: [] };
  draft.text = takeFields(entry.text.replace(PLACE, ""), ({ key, value: written, found }) => {
    const value = written.replace(/^`([^`]+)`$/, "$1");
    if (key === "gate" && !draft.gate) draft.gate = value;
    // A bullet such as `- id: uuid` may as well describe a record, so it stays in the text.
    else if (key === "id" && /^\s*[-*+] /.test(found)) {
      draft.names.push(plain(value));
      return false;
    } else if (key === "id" && !draft.id && isTaskId(value)) draft.id = value;
    else return false;
    return true;
  });
  const title = titleOf(draft.text).replace(ASIDE, "");
  for (const name of [draft.id, labelOf(draft.text), title, claimId(title, 0, new Set())])
    if (name) draft.names.push(plain(name));
  return draft;
}

function readDependencies(draft: Draft, drafts: Draft[], notes: string[], existing: string[]): void {
  const isComparison = /^\W*before\W*:/im.test(draft.text);
  draft.text = takeFields(draft.text, ({ key, value, found }) => {
    if (key === "id" || key === "gate" || (key === "after" && isComparison)) return false;
    if (NOTHING.test(plain(value) || value)) return true;
    // "(after login)" may be part of the sentence, and "Dependencies:" may list packages.
    const isSure = found.includes(":") && key !== "dependencies";
    const isListed = (name: string): boolean => drafts.some(({ names }) => names.includes(plain(name)));
    const inRun = (name: string): string | undefined => existing.find((id) => id.toLowerCase() === plain(name));
    const isName = (name: string): boolean => isListed(name) || inRun(name) !== undefined;
    const names = isName(value) ? [value] : value.split(/,\s*(?:and\s)?|\s(?:and|&)\s/).filter((name) => plain(name));
    const earlier = names.map((name) => {
      if (inRun(name) && !isListed(name)) return inRun(name);
      const matches = candidates(name, draft, drafts);
      const asId = name.trim().replace(/^[`*"'[]+|[`*"'\].]+$/g, "");
      if (matches.length < 2) return matches[0] ?? (isSure && isTaskId(asId) ? asId : undefined);
      const lines = matches.map(({ line }) => line).join(" or ");
      throw new TaskFileError(
        `${quoted(name)} could be the task on line ${lines}. Write "id: NAME" under the one that you mean, and use that name.`,
        draft.line,
      );
    });
    if (earlier.every((other) => other !== undefined)) {
      draft.after.push(...earlier);
      return isSure || names.every((name) => isName(name) || REFERENCE.test(plain(name)));
    }
    // What it does name still comes first, and the whole line stays for the agent to read.
    draft.after.push(
      ...earlier.flatMap((other) => (typeof other === "object" || (other && inRun(other)) ? other : [])),
    );
    const unknown = names[earlier.indexOf(undefined)] ?? value;
    notes.push(`Line ${draft.line}: ${quoted(unknown)} names no task, so this task does not wait for it.`);
    return false;
  });
}

function candidates(written: string, from: Draft, drafts: Draft[]): Draft[] {
  const name = plain(written);
  const others = drafts.filter((draft) => draft !== from);
  const withId = others.filter(({ id }) => id?.toLowerCase() === name);
  if (withId.length > 0) return withId;
  const [, number] = REFERENCE.exec(name) ?? [];
  if (number) {
    const numbered = drafts.filter((draft) => draft.number === number);
    // Markdown shows a list whose items are all `1.` as 1, 2, 3.
    const isByPosition = new Set(drafts.map((draft) => draft.number)).size === 1 && (drafts[0]?.number ?? "1") === "1";
    return isByPosition ? drafts.filter((_, index) => String(index + 1) === number) : numbered;
  }
  const named = others.filter(({ names }) => names.includes(name));
  if (named.length > 0) return named;
  const words = (text: string): string => ` ${text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ")} `;
  const wanted = words(name.replace(/^the /, ""));
  return others.filter(({ text }) => words(titleOf(text).replace(ASIDE, "")).includes(wanted));
}
