import { plural } from "#engine";
import { type Ending, GAVE_UP, REFUSED } from "../../../lib/kinds/pattern/model.js";
import { excerpt, paragraphs, quoted, type Text, text } from "../../../lib/kinds/pattern/text.js";
import type { Judgement, Stage, Step } from "./stage.js";

export async function gate(stage: Stage): Promise<Ending<"gate">> {
  const result = await stage.gate();
  return { passed: result.ok, answer: result.output, result };
}

export async function check(stage: Stage): Promise<Ending<"check">> {
  const { ok, output } = await checkCondition(stage, stage.given("subject"));
  return { passed: ok, answer: text`${ok ? "YES" : "NO"}\n${output}`, result: { ok, evidence: output } };
}

/** Attempts the goal until it is judged to be met. The attempts are one conversation, so each knows what has failed. */
export async function until(stage: Stage): Promise<Ending<"until">> {
  // A goal is an order and not a statement, so it cannot be checked before anything has been done.
  const judgesFirst = stage.has("gate") || stage.has("condition") || stage.count === 0;
  let judged = judgesFirst ? await judge(stage) : undefined;
  let attempt: Step | undefined;
  let iterations = 0;
  let maxAttempts = stage.count;
  while (!judged?.ok) {
    if (iterations >= maxAttempts || attempt?.verdict === GAVE_UP || attempt?.verdict === REFUSED) {
      const added = await stage.addedAttempts();
      if (added === 0) break;
      maxAttempts = iterations + added;
      // The person may have fixed something themselves.
      judged = await judge(stage);
      if (judged.ok) break;
    }
    iterations += 1;
    const prompt = paragraphs(
      text`Goal: ${stage.given("subject")}`,
      stage.has("gate") && text`This command must exit with status 0: ${stage.given("gate")}`,
      stage.has("condition") && text`This must be true: ${stage.given("condition")}`,
      judged && text`It is not met yet:\n${quoted("the last check", judged.output)}`,
      `This is attempt ${iterations} of ${maxAttempts}. Your work is checked when you finish. Fix the cause, and never weaken the check.`,
      stage.has("gate") && "You may add tests. The command must also pass with its present tests and configuration.",
    );
    const after = attempt?.number ?? "context";
    const label = `attempt ${iterations}`;
    attempt = await stage.turn({ by: "self", label, prompt, may: "write", after, isAttempt: true });
    if (attempt.verdict !== GAVE_UP) judged = await judge(stage);
  }

  const last = judged ?? { ok: false, output: text`` };
  const attempts = plural(iterations, "attempt");
  const gaveUp = attempt?.verdict === GAVE_UP && text`The agent gave up: ${attempt.answer}`;
  const met = attempt
    ? paragraphs(`Achieved in ${attempts}.`, !gaveUp && attempt.answer)
    : text`The goal was met already.`;
  const missed = paragraphs(attempt ? `Not achieved in ${attempts}.` : "The goal is not met.", gaveUp, last.output);
  return {
    passed: last.ok,
    answer: last.ok ? met : missed,
    result: { achieved: last.ok, iterations, report: attempt?.answer ?? null, last_gate: last },
  };
}

/** The gate comes first because it calls no model. */
async function judge(stage: Stage): Promise<Judgement> {
  const gated = stage.has("gate") ? await stage.gate() : undefined;
  if (gated && !(gated.ok && stage.has("condition"))) return gated;
  const goal = text`This goal has been achieved: ${stage.given("subject")}`;
  return checkCondition(stage, stage.has("condition") ? stage.given("condition") : goal);
}

async function checkCondition(stage: Stage, condition: Text): Promise<Judgement> {
  const prompt = paragraphs("Find out whether this is true now. Change nothing to make it so.", condition);
  const { verdict, number } = await stage.turn({ by: "self", label: "check", prompt, may: "run", grammar: "check" });
  return { ok: verdict === "YES", output: excerpt(number, "evidence") };
}
