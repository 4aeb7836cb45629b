import { readFileSync, statSync } from "node:fs";
import { extname } from "node:path";
import { CsvError, type Options, parse } from "csv-parse/sync";
import { codeOf, messageOf, oneLine } from "#engine";

type Columns = readonly [question: string, answer: string];

export interface QuestionRow {
  place: string;
  question: unknown;
  answer: unknown;
  /** Any other column. Undefined if the row has none of that name. */
  cell(name: string): unknown;
  /** The same, of a column that holds answers. */
  answerIn(name: string): unknown;
}

const MAX_MEGABYTES = 100;
const DELIMITERS = [",", ";", "\t", "|"];
/** How far down a header is looked for, under titles and notes. */
const HEADER_LINES = 30;
const OTHER_NAMES = "Name other columns with --question-column and --answer-column.";

export class FileError extends Error {
  constructor(
    message: string,
    readonly place?: string,
  ) {
    super(message);
  }
}

/** Reads CSV, TSV, JSON or JSON Lines. */
export function readRows(path: string, columns: Columns): QuestionRow[] {
  const text = textOf(path);
  if (!text.trim()) throw new FileError("The file is empty.");
  const isJson = /^\.(json|jsonl|ndjson)$/i.test(extname(path)) || /^\s*(\[\s*)?\{/.test(text);
  return isJson ? jsonRows(text, columns) : tableRows(text, columns);
}

function textOf(path: string): string {
  try {
    if (statSync(path).size > MAX_MEGABYTES * 2 ** 20) throw new FileError(`The file is over ${MAX_MEGABYTES} MB.`);
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: "There is no such file.",
      EISDIR: "This is a folder. Name a file of questions.",
      ERR_ENCODING_INVALID_ENCODED_DATA: 'The file is not UTF-8 text. Save it as "CSV UTF-8", JSON or JSON Lines.',
    };
    throw new FileError(causes[codeOf(error) ?? ""] ?? messageOf(error));
  }
}

function sameName(a: string, b: string): boolean {
  const plain = (name: string): string => name.toLowerCase().replace(/[\s_-]+/g, "");
  return plain(a) === plain(b);
}

/** An exact match wins over one that differs in case or spacing. */
function indexOfName(names: string[], name: string, place: string): number {
  const exact = names.filter((other) => other === name);
  const matches = exact.length > 0 ? exact : names.filter((other) => sameName(other, name));
  if (matches.length > 1) throw new FileError(`Two columns are named "${name}". Rename one.`, place);
  return matches[0] === undefined ? -1 : names.indexOf(matches[0]);
}

function missing(names: string[], columns: Columns, place?: string): FileError {
  const absent = columns.filter((column) => !names.some((name) => sameName(name, column)));
  const found = oneLine(names.join(", "), 200);
  return new FileError(`There is no column "${absent.join('" or "')}". Found: ${found}. ${OTHER_NAMES}`, place);
}

/** The header is the first line that names both columns, and its delimiter is the file's. */
function findHeader(lines: string[], columns: Columns): { line: number; delimiter: string; names: string[] } {
  let widest: string[] = [];
  for (const [index, line] of lines.entries()) {
    for (const delimiter of DELIMITERS) {
      const [cells = []] = parse(line, { delimiter, relax_quotes: true, trim: true, skip_records_with_error: true });
      const names = cells.map((name) => name.trim());
      if (columns.every((column) => names.some((name) => sameName(name, column))))
        return { line: index + 1, delimiter, names };
      if (widest.length < 2 && names.filter(Boolean).length > widest.length) widest = names.filter(Boolean);
    }
  }
  throw missing(widest, columns);
}

function tableRows(text: string, columns: Columns): QuestionRow[] {
  const { line, delimiter, names } = findHeader(text.split("\n", HEADER_LINES), columns);
  const [questionAt = 0, answerAt = 0] = columns.map((column) => indexOfName(names, column, `line ${line}`));
  const width = names.findLastIndex(Boolean) + 1;
  const options: Options = { delimiter, record_delimiter: "\n", ltrim: true, relax_column_count: true };
  const lines = text.split("\n").slice(line);
  const rows: QuestionRow[] = [];
  let done = 0;

  const take = (cells: string[], end: number): void => {
    const place = `line ${line + done + 1}`;
    // A stray quote is harmless within a line, but across lines it would swallow the rows between.
    if (end - done > 1) parse(lines.slice(done, end).join("\n"), { ...options, rtrim: true });
    done = end;
    const [question = "", answer = ""] = [cells[questionAt], cells[answerAt]];
    const isHeader = sameName(question, columns[0]) && sameName(answer, columns[1]);
    if (isHeader || cells.every((cell) => !cell.trim())) return;
    if (cells.slice(width).some((cell) => cell.trim())) {
      const fix = `Put quotes around text that contains ${JSON.stringify(delimiter)}.`;
      throw new FileError(`The row has ${cells.length} cells and the header has ${width}. ${fix}`, place);
    }
    const cell = (name: string): string | undefined => {
      const at = indexOfName(names, name, `line ${line}`);
      return at < 0 ? undefined : (cells[at] ?? "");
    };
    const asAnswer = (text?: string): string | undefined =>
      text && delimiter === ";" ? withDecimalPoint(text.trim(), place) : text;
    rows.push({ place, question, answer: asAnswer(answer), cell, answerIn: (name) => asAnswer(cell(name)) });
  };

  try {
    parse(lines.join("\n"), {
      ...options,
      relax_quotes: true,
      on_record: (cells: string[], { lines: end }) => void take(cells, end),
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const fix = 'Close it, and double any quote inside quoted text ("").';
    throw new FileError(`A quote is opened and not properly closed. ${fix}`, `line ${line + done + 1}`);
  }
  return rows;
}

/** A spreadsheet separates with semicolons where the comma is the decimal mark. */
function withDecimalPoint(answer: string, place: string): string {
  if (/^-?[1-9]\d{0,2}[.,]\d{3}$/.test(answer)) {
    const [whole, fraction] = [answer.replace(/[.,]/, ""), `${answer.replace(",", ".")}0`];
    throw new FileError(`With semicolons between cells, ${answer} is ambiguous. Write ${whole} or ${fraction}.`, place);
  }
  const isDecimalComma = /^-?(\d+|\d{1,3}(\.\d{3})+),\d+$/.test(answer);
  return isDecimalComma ? answer.replaceAll(".", "").replace(",", ".") : answer;
}

function jsonRows(text: string, columns: Columns): QuestionRow[] {
  return jsonItems(text).map(([place, item]) => {
    if (!isObject(item) || Array.isArray(item))
      throw new FileError(`Expected an object with "${columns[0]}" and "${columns[1]}".`, place);
    const [question, answer] = columns.map((column) => valueAt(item, column, place));
    if (question === undefined || answer === undefined) throw missing(Object.keys(item), columns, place);
    const cell = (name: string): unknown => valueAt(item, name, place);
    return { place, question, answer, cell, answerIn: cell };
  });
}

function jsonItems(text: string): [place: string, item: unknown][] {
  const lines = text.split("\n").map((line, index) => ({ json: line.trim(), place: `line ${index + 1}` }));
  const filled = lines.filter(({ json }) => json);
  if (filled.length > 1 && /^\{.*\}$/s.test(filled[0]?.json ?? ""))
    return filled.map(({ json, place }) => [place, parseJson(json, place)]);

  // JSON Lines whose first line is the faulty one.
  const [first, second] = filled;
  if (first && second && !/^[[{]/.test(first.json)) parseJson(first.json, first.place);

  const whole = parseJson(text);
  // Some sets wrap their list, as in {"examples": [...]}.
  const lists = isObject(whole)
    ? Object.values(whole).filter((value) => Array.isArray(value) && isObject(value[0]))
    : [];
  if (!Array.isArray(whole) && lists.length > 1) throw new FileError("The file holds several lists. Keep one.");
  const items = Array.isArray(whole) ? whole : ((lists[0] ?? [whole]) as unknown[]);
  return items.map((item, index) => [`item ${index + 1}`, item]);
}

function parseJson(json: string, place?: string): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    const position = / at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position && `line ${json.slice(0, Number(position)).split("\n").length}`;
    throw new FileError(`This is not valid JSON: ${oneLine(messageOf(error), 160)}`, place ?? line);
  }
}

function valueAt(item: unknown, name: string, place: string): unknown {
  if (!isObject(item)) return undefined;
  const index = indexOfName(Object.keys(item), name, place);
  if (index >= 0) return Object.values(item)[index];
  const [head = "", ...rest] = name.split(".");
  return rest.length > 0 ? valueAt(valueAt(item, head, place), rest.join("."), place) : undefined;
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/gs;

/** A list of quoted texts in one cell, as JSON, Python or NumPy writes it. */
export function quotedList(cell: string): string[] | undefined {
  if (!/^\[\s*""(?:[\s,]+"")*[\s,]*\]$/.test(cell.trim().replace(QUOTED, '""'))) return undefined;
  return (cell.match(QUOTED) ?? []).map((item) =>
    item.slice(1, -1).replace(/\\(?:u([\da-f]{4})|x([\da-f]{2})|([n'"\\]))/gi, (all, long, short, char) => {
      if (long ?? short) return String.fromCharCode(Number.parseInt(long ?? short, 16));
      return { n: "\n", N: all }[char as string] ?? char;
    }),
  );
}

export function cellText(value: unknown, column: string, place: string): string {
  if (isObject(value)) {
    const inner = `${column}.${Object.keys(value)[0] ?? 0}`;
    throw new FileError(
      `"${column}" holds several values. Name one as the column, such as ${oneLine(inner, 60)}.`,
      place,
    );
  }
  if (Number.isInteger(value) && !Number.isSafeInteger(value))
    throw new FileError(`"${column}" has more digits than a JSON number keeps. Put it in quotes.`, place);
  const text = String(value ?? "").trim();
  if (!text) throw new FileError(`"${column}" is empty. Fill it in or remove the row.`, place);
  return text;
}
