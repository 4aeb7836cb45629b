import { plural } from "#engine";
import type { Ending, Review, Role } from "../../../lib/kinds/pattern/model.js";
import { excerpt, paragraphs, quoted, type Text, text } from "../../../lib/kinds/pattern/text.js";
import type { Stage, Step } from "./stage.js";

type Reviewed = Pick<Review, "passed" | "verdict"> & { findings: Text; changes: Text };

export async function review(stage: Stage): Promise<Ending<"review">> {
  const subject = paragraphs(
    quoted("the subject of the review", stage.given("subject")),
    stage.has("account") && quoted("its author", stage.given("account")),
  );
  const result = await runReview(stage, "self", subject);
  const answer = paragraphs(result.verdict, text`Findings:\n${result.findings}`, text`Changes:\n${result.changes}`);
  return { passed: result.passed, answer, result };
}

/** `until`, with another agent as the gate. */
export async function refine(stage: Stage): Promise<Ending<"refine">> {
  const goal = text`Goal: ${stage.given("subject")}`;
  const reviews: Reviewed[] = [];
  let last: Reviewed | undefined;
  let attempt: Step | undefined;
  let iterations = 0;
  let maxAttempts = stage.count;
  if (maxAttempts === 0) {
    last = await runReview(stage, "other", paragraphs("Another agent's work on this goal.", goal));
    reviews.push(last);
  }
  while (!last?.passed) {
    if (iterations === maxAttempts) maxAttempts += await stage.addedAttempts();
    if (iterations === maxAttempts) break;
    iterations += 1;
    const prompt = paragraphs(
      goal,
      last && text`A reviewer did not approve your work. It found:\n${quoted("the reviewer", last.findings)}`,
      last && text`It asks for:\n${quoted("the reviewer", last.changes)}`,
    );
    const after: number | "context" = attempt?.number ?? "context";
    attempt = await stage.turn({ by: "self", label: `attempt ${iterations}`, prompt, may: "write", after });
    const work = paragraphs("Another agent's work on this goal.", goal, quoted("its author", attempt.answer));
    last = await runReview(stage, "other", work);
    reviews.push(last);
  }

  const passed = last?.passed === true;
  const heading = `${passed ? "Approved" : "Not approved"}${attempt ? ` after ${plural(iterations, "attempt")}` : ""}.`;
  return {
    passed,
    answer: paragraphs(heading, passed ? attempt?.answer : last?.changes),
    result: { approved: passed, iterations, report: attempt?.answer ?? "", reviews },
  };
}

async function runReview(stage: Stage, by: Role, subject: Text): Promise<Reviewed> {
  const prompt = paragraphs(
    "Review what follows. Read the files that it concerns rather than trust any account of them. Look for faults that matter: wrong behaviour, missed cases, security, missing tests. Approve if there are none, request changes if they can be fixed, and reject if the approach is wrong.",
    subject,
  );
  const { verdict, number } = await stage.turn({ by, label: "review", prompt, may: "read", grammar: "review" });
  return {
    passed: verdict === "APPROVE",
    verdict: verdict as Review["verdict"],
    findings: excerpt(number, "findings"),
    changes: excerpt(number, "changes"),
  };
}
