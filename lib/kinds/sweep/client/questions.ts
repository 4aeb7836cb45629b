import { CAPS, UsageError } from "#engine";
import { cluster } from "../../fleet/answers/match.js";
import { boxesOf } from "../../fleet/answers/notation.js";
import type { SweepQuestion } from "../model.js";
import type { SweepOptions } from "../options.js";
import { lettering, optionsOf } from "./question-choices.js";
import { cellText, FileError, type QuestionRow, quotedList, readRows } from "./question-rows.js";

/** In JSON, a name with dots, such as `answer.value`, reaches into an object. */
type QuestionColumns = Pick<SweepOptions, "questionColumn" | "answerColumn" | "choicesColumn">;

const ID_COLUMNS = ["id", "question_id", "unique_id", "task_id"];
const CATEGORY_COLUMNS = ["category", "subject", "topic"];

/** Every row is read as it was meant, or the whole file is refused. `recorded` names the columns that hold members' answers. */
export function readQuestions(path: string, columns: QuestionColumns = {}, recorded: string[] = []): SweepQuestion[] {
  const { questionColumn = "question", answerColumn = "answer", choicesColumn } = columns;
  try {
    const read = readRows(path, [questionColumn, answerColumn]);
    const absent = recorded.find((column) => read.length > 0 && read.every((row) => row.cell(column) === undefined));
    if (absent) throw new FileError(`There is no column "${absent}", which recorded@local:${absent} reads.`);
    const rows = read.map((row) => ({
      recorded: recorded.length > 0 ? recordedIn(row, recorded) : undefined,
      place: row.place,
      question: cellText(row.question, questionColumn, row.place),
      answers: answersOf(row, answerColumn),
      isNumber: typeof row.answer === "number",
      options: optionsOf(row, choicesColumn),
      id: firstOf(row, ID_COLUMNS),
      category: firstOf(row, CATEGORY_COLUMNS),
    }));
    if (rows.length === 0) throw new FileError("The file has no questions.");
    const keyed = rows.flatMap(({ options, ...row }) => (options ? { ...row, options } : []));
    const letterOf = lettering(keyed, answerColumn);
    return rows.map(({ question, answers, options, id, category, recorded }) => {
      const [answer = "", ...others] = new Set(options ? answers.map((one) => letterOf(one, options)) : answers);
      const also = others.length > 0 ? others : undefined;
      // A recorded answer names an option as the right one does, which may be by its position.
      const lettered = Object.entries(recorded ?? {}).map(([column, text]) => [
        column,
        (options && letterOf(text, options)) || text,
      ]);
      const choices = options?.texts;
      return { question, answer, also, choices, id, category, recorded: recorded && Object.fromEntries(lettered) };
    });
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw new UsageError(`${path}${error.place ? `, ${error.place}` : ""}: ${error.message}`);
  }
}

/** An empty cell is no answer. */
function recordedIn(row: QuestionRow, columns: readonly string[]): Record<string, string> {
  const filled = columns.filter((column) => String(row.cell(column) ?? "").trim());
  return Object.fromEntries(
    filled.map((column) => {
      const answer = finalAnswer(cellText(row.answerIn(column), column, row.place));
      if (answer.length <= CAPS.value) return [column, answer];
      throw new FileError(`"${column}" is over ${CAPS.value} characters. Keep only the final answer there.`, row.place);
    }),
  );
}

function answersOf({ answer, place }: QuestionRow, column: string): string[] {
  const listed = typeof answer === "string" ? quotedList(answer) : answer;
  const answers = Array.isArray(listed) ? listed : [answer];
  if (answers.length === 0) throw new FileError(`"${column}" is an empty list. Fill it in or remove the row.`, place);
  return answers.map((one) => finalAnswer(cellText(one, Array.isArray(answer) ? `${column}.0` : column, place)));
}

/** A worked solution has its answer after `####` on its last line, as in GSM8K, or in a box, as in MATH. */
function finalAnswer(answer: string): string {
  return /(?:^|\n| (?=#### *-?[\d,.]+$))#### *(\S.*)$/.exec(answer)?.[1] ?? (boxed(answer) || answer);
}

/** A solution may box one value in two ways. */
function boxed(solution: string): string {
  const boxes = boxesOf(solution).map((value) => ({ value, agent: "" }));
  return cluster(boxes, 0)
    .map(({ value }) => value)
    .join(", ");
}

function firstOf(row: QuestionRow, columns: readonly string[]): string | undefined {
  for (const column of columns) {
    const value = row.cell(column);
    if (typeof value === "number" || (typeof value === "string" && value.trim())) return String(value).trim();
  }
  return undefined;
}
