// A question's options, and which of them its answer names.

import { oneLine } from "#engine";
import { chosenLetter, LETTERS } from "../../fleet/answers/choice.js";
import { cellText, FileError, isObject, type QuestionRow, quotedList } from "./question-rows.js";

export interface Options {
  texts: string[];
  /** What the file calls them, if it says. */
  labels?: string[];
}

export interface Keyed {
  place: string;
  options: Options;
  answers: string[];
  /** The answer is a JSON number, and so more likely a position than an option's text. */
  isNumber: boolean;
}

const DEFAULT_COLUMNS = ["options", "choices"];
const LABEL = /^\(?([A-Za-z])(?:\) ?|[.:] )\s*(\S.*)$/s;

/** `column` may be several, with commas between. With none, the usual names are tried, and then A, B, C… */
export function optionsOf(row: QuestionRow, column: string | undefined): Options | undefined {
  if (column === "none") return undefined;
  const has = (name: string): boolean => row.cell(name) !== undefined;
  const name = column ?? DEFAULT_COLUMNS.find(has);
  if (name !== undefined && has(name)) return inCell(row.cell(name), name, row.place);

  const lettered = (): string[] => {
    const end = [...LETTERS].findIndex((letter) => !has(letter));
    return [...LETTERS.slice(0, Math.max(0, end))];
  };
  const names = column?.split(",").map((one) => one.trim()) ?? lettered();
  const absent = names.find((one) => !has(one));
  if (absent !== undefined)
    throw new FileError(`There is no column "${absent}", which --choices-column names.`, row.place);
  const filled = names.slice(0, 1 + names.findLastIndex((one) => String(row.cell(one) ?? "").trim()));
  if (filled.length < 2) return undefined;
  return { texts: filled.map((one) => cellText(row.cell(one), one, row.place)), labels: filled };
}

function inCell(cell: unknown, column: string, place: string): Options | undefined {
  const value = typeof cell === "string" ? parsed(cell.trim()) : (cell ?? []);
  const { texts, labels } = listed(value);
  if (texts.length === 0) return undefined;
  if (texts.length < 2 || texts.length > LETTERS.length) {
    const fix = 'Write them as ["Paris", "Rome"], or give --choices-column none.';
    throw new FileError(`"${column}" must list 2 to ${LETTERS.length} options. ${fix}`, place);
  }
  const written = texts.map((text, index) => cellText(text, `${column}.${index}`, place));
  const parts = written.map((text) => LABEL.exec(text));
  const areLabelled = parts.every((part, index) => part?.[1]?.toUpperCase() === LETTERS[index]);
  return { texts: areLabelled ? parts.map((part) => String(part?.[2])) : written, labels: labels?.map(String) };
}

function parsed(cell: string): unknown {
  try {
    return JSON.parse(cell);
  } catch {
    const separator = ["\n", "|", ";"].find((one) => cell.includes(one)) ?? "\n";
    return quotedList(cell) ?? cell.split(separator).filter((text) => text.trim());
  }
}

/** A list, a list of `{ label, text }`, `{ label: […], text: […] }` or `{ A: …, B: … }`. */
function listed(value: unknown): { texts: unknown[]; labels?: unknown[] } {
  if (Array.isArray(value)) {
    if (!value.every((item) => isObject(item) && "text" in item && "label" in item)) return { texts: value };
    return { texts: value.map(({ text }) => text), labels: value.map(({ label }) => label) };
  }
  if (!isObject(value)) return { texts: [value] };
  if (!Array.isArray(value.text)) return { texts: Object.values(value), labels: Object.keys(value) };
  return { texts: value.text, labels: Array.isArray(value.label) ? value.label : undefined };
}

type Naming = (answer: string, options: Options) => number;

const byLabel: Naming = (answer, { texts, labels }) => {
  if (labels?.includes(answer)) return labels.indexOf(answer);
  return /^[A-Z]$/.test(answer) && LETTERS.indexOf(answer) < texts.length ? LETTERS.indexOf(answer) : -1;
};
const byText: Naming = (answer, { texts }) => texts.indexOf(answer);
const byAny: Naming = (answer, options) =>
  Math.max(byLabel(answer, options), LETTERS.indexOf(chosenLetter(answer, options.texts) ?? "?"));
const countingFrom =
  (first: number): Naming =>
  (answer, { texts }) =>
    /^\d+$/.test(answer) && Number(answer) - first < texts.length ? Number(answer) - first : -1;

/** Gives an answer's letter. The whole file decides whether `2` is an option's text, the second or the third. */
export function lettering(rows: readonly Keyed[], column: string): (answer: string, options: Options) => string {
  const misfit = (naming: Naming): Keyed | undefined =>
    rows.find(({ answers, options }) => answers.some((answer) => naming(answer, options) < 0));
  const positions = (/index|idx/i.test(column) ? [0] : [0, 1]).map(countingFrom).filter((naming) => !misfit(naming));
  const isByPosition = positions.length > 0 && rows.every(({ isNumber }) => isNumber);
  const named = (isByPosition ? [byLabel] : [byLabel, byText, byAny]).find((naming) => !misfit(naming));
  if (!named && positions.length > 1)
    throw new FileError(`"${column}" may count the options from 0 or from 1. Give the answers as letters.`);
  const naming = named ?? positions[0];
  if (naming) return (answer, options) => LETTERS.charAt(naming(answer, options));

  const { answers = [], place } = misfit(byAny) ?? {};
  const answer = oneLine(answers.join(", "), 60);
  throw new FileError(
    `The answer "${answer}" is no option's letter or text. Fix it, or give --choices-column none.`,
    place,
  );
}
