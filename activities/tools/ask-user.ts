import { z } from "zod";
import { isRoot, oneLine, type Run } from "#engine";
import { defineTool, WAITING } from "./tool.js";

export const askUser = defineTool({
  name: "ask_user",
  description: "Ask the user one question, and wait for the answer, which may take hours.",
  effect: "note",
  offered: (run) => run.question !== undefined || mayAsk(run),
  input: z.object({
    question: z.string().trim().min(1).max(4000).describe("Complete in itself: the user has not watched your work"),
    options: z.array(z.string().trim().min(1).max(500)).max(10).default([]).describe("Answers to suggest"),
  }),
  async run({ question, options }, { run, call, store }) {
    const answer = run.question?.call === call ? run.question.answer : undefined;
    if (answer !== undefined) {
      // Screens number the options, but a number may also be a literal answer.
      const option = /^\d+$/.test(answer) && !options.includes(answer) && options[Number(answer) - 1];
      const text = `The user answered: ${answer}${option ? `\nThey saw this as option ${answer}: ${option}` : ""}`;
      return { text, details: { summary: oneLine(answer, 80) } };
    }
    // After any change of status since the attempt began, the question may have been asked and answered.
    await store.journal.decide(run.id, (now) =>
      now.question?.call === call || now.stopping || now.status_changes !== run.status_changes
        ? []
        : [{ type: "question_asked", call, question, options }],
    );
    return WAITING;
  },
});

/** A child turn may ask only if it can edit. One that checks or reviews must decide for itself. */
function mayAsk({ id, spec }: Run): boolean {
  if (spec.no_questions || spec.unattended || spec.approve === "none") return false;
  return isRoot(id) || !(spec.read_only || spec.no_edits);
}
