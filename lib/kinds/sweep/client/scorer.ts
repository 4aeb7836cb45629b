import { CAPS, oneLine, UsageError } from "#engine";
import type { Session } from "../../../client/session.js";
import { exactModel } from "../../../client/spec.js";
import { type Rule, read } from "../../fleet/answers/match.js";
import type { SweepQuestion, SweepSetup } from "../model.js";
import type { SweepConfig } from "../options.js";
import { acceptedAnswers, chooseRules } from "../scoring.js";

type ScorerChoices = Pick<SweepConfig, "scorer" | "judge" | "tolerance">;

/** A sweep's questions and their scorer, which is checked against every expected answer. `source` says where they are from. */
export function planScoring(
  session: Session,
  source: string,
  questions: SweepQuestion[],
  chosen: ScorerChoices,
): Pick<SweepSetup, "scoring" | "questions"> {
  const { judge, tolerance, scorer: named = "auto" } = chosen;
  const scorer = judge && named === "auto" ? "judge" : named;
  if (judge && tolerance !== undefined) throw new UsageError("Give --judge or --tolerance, not both.");
  if (judge && scorer !== "judge") throw new UsageError("Give --judge or another --scorer, not both.");
  if (tolerance !== undefined && !["auto", "number", "math"].includes(scorer))
    throw new UsageError("--tolerance is for the scorers number and math.");

  if (scorer === "judge") {
    const model = exactModel(session, session.environment().settings, judge).name;
    return { scoring: { by: "judge", model }, questions };
  }
  if (scorer.startsWith("command:"))
    return { scoring: { by: "command", command: scorer.slice("command:".length).trim() }, questions };

  const ruled = scorer === "auto" ? chooseRules(questions) : { scoring: { by: scorer as Rule }, questions };
  for (const [index, asked] of ruled.questions.entries()) {
    for (const answer of acceptedAnswers(asked)) {
      const flaw = flawOf(answer, asked, asked.rule ?? ruled.scoring.by);
      if (flaw)
        throw new UsageError(`In ${source}, the answer to question ${index + 1}, "${oneLine(answer, 40)}", ${flaw}`);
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
