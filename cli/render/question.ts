import type { PendingQuestion } from "../../lib/client/index.js";
import { printable } from "../../lib/engine/text.js";
import type { Paint } from "./style.js";
import { indent } from "./text.js";

/** The question and its numbered options, not yet made printable. */
export function questionText({ question, options }: Pick<PendingQuestion, "question" | "options">): string {
  return [question, ...options.map((option, index) => `${index + 1}. ${option}`)].join("\n");
}

export function questionBlock(pending: PendingQuestion, paint: Paint): string {
  const body = indent(printable(questionText(pending)), "    ");
  return `${paint("yellow", "? The agent asks")} ${paint("dim", `(call ${pending.call})`)}\n${body}`;
}

export function questionHint(run: string, { call }: PendingQuestion): string {
  return `Answer with \`outlast answer ${run} ${call} TEXT\`.`;
}
