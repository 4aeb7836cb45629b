import { CAPS, oneLine, redactor, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { chosenModel } from "../../../client/spec.js";
import { type Rule, read } from "../../fleet/answers/match.js";
import type { SweepQuestion, SweepSetup } from "../model.js";
import type { SweepConfig } from "../options.js";
import { acceptedAnswers, chooseRules } from "../scoring.js";
import { readQuestions } from "./questions.js";

/** A sweep's questions and their scorer, which is checked against every expected answer. */
export function planScoring(
  session: Session,
  path: string,
  chosen: SweepConfig,
): Pick<SweepSetup, "scoring" | "questions"> {
  const { judge, tolerance, scorer: named = "auto" } = chosen;
  const scorer = judge && named === "auto" ? "judge" : named;
  if (judge && tolerance !== undefined) throw new UsageError("Give --judge or --tolerance, not both.");
  if (judge && scorer !== "judge") throw new UsageError("Give --judge or another --scorer, not both.");
  if (tolerance !== undefined && !["auto", "number", "math"].includes(scorer))
    throw new UsageError("--tolerance is for the scorers number and math.");

  const questions = questionsOf(session, path, chosen);
  if (scorer === "judge") {
    const model = chosenModel(session, session.environment().settings, judge).name;
    return { scoring: { by: "judge", model }, questions };
  }
  if (scorer.startsWith("command:"))
    return { scoring: { by: "command", command: scorer.slice("command:".length).trim() }, questions };

  const ruled = scorer === "auto" ? chooseRules(questions) : { scoring: { by: scorer as Rule }, questions };
  for (const [index, asked] of ruled.questions.entries()) {
    for (const answer of acceptedAnswers(asked)) {
      const flaw = flawOf(answer, asked, asked.rule ?? ruled.scoring.by);
      if (flaw)
        throw new UsageError(`In ${path}, the answer to question ${index + 1}, "${oneLine(answer, 40)}", ${flaw}`);
    }
  }
  return { ...ruled, scoring: { ...ruled.scoring, tolerance } };
}

function flawOf(value: string, { choices }: SweepQuestion, rule: Rule): string | undefined {
  if (value.length > CAPS.value)
    return `is over ${CAPS.value} characters, so no agent's can match it. Use --judge, or another --answer-column.`;
  const { quantity, letter } = read({ value }, { rule, choices });
  if (rule === "number" && !quantity) return "is not a number. Use another --scorer.";
  if (rule === "choice" && !letter) return "is not a letter. Use --choices-column, or another --scorer.";
  return undefined;
}

function questionsOf(session: Session, path: string, chosen: SweepConfig): SweepQuestion[] {
  const redact = redactor(session.environment().settings);
  const clean = (text: string): string => redact(text.toWellFormed());
  return readQuestions(path, chosen)
    .slice(0, chosen.limit)
    .map(({ question, answer, also, choices, id, category }) => ({
      question: clean(question),
      answer: clean(answer),
      also: also?.map(clean),
      choices: choices?.map(clean),
      id: id && clean(id),
      category: category && clean(category),
    }));
}
