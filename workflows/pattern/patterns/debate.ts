import type { Ending, Role } from "../../../lib/kinds/pattern/model.js";
import { paragraphs, quoted, type Text, text } from "../../../lib/kinds/pattern/text.js";
import type { Stage, Step } from "./stage.js";

/** Two agents speak in turn. A judge lists what they still dispute, and names no winner. */
export async function debate(stage: Stage): Promise<Ending<"debate">> {
  const topic = text`Topic: ${stage.given("subject")}`;
  const speak = (by: Role, label: string, own: Step | undefined, opponent: Step | undefined): Promise<Step> => {
    const task = opponent
      ? text`Your opponent says:\n${quoted("your opponent", opponent.answer)}\nMake the best case against it, briefly. Grant what is right.`
      : "Take a position and make the best case for it, briefly.";
    const prompt = paragraphs(!own && "You are one side of a debate.", !own && topic, task);
    return stage.turn({ by, label, prompt, may: "read", after: own?.number ?? "context" });
  };

  const transcript: Array<{ round: number; a: Text; b: Text }> = [];
  let a: Step | undefined;
  let b: Step | undefined;
  for (let round = 1; round <= stage.count; round++) {
    a = await speak("self", `A, round ${round}`, a, b);
    b = await speak("other", `B, round ${round}`, b, a);
    transcript.push({ round, a: a.answer, b: b.answer });
  }

  const prompt = paragraphs(
    "List the points on which these two sides still disagree, and the evidence that would settle each. Name no winner.",
    topic,
    ...transcript.flatMap((said) => [quoted("A", said.a), quoted("B", said.b)]),
  );
  const digest = stage.has("judge") ? await stage.turn({ by: "judge", label: "judge", prompt, may: "read" }) : null;
  return {
    passed: null,
    answer: paragraphs(
      ...transcript.flatMap((said) => [`## A, round ${said.round}`, said.a, `## B, round ${said.round}`, said.b]),
      ...(digest ? ["## Still in dispute", digest.answer] : []),
    ),
    result: { transcript, digest: digest?.answer ?? null },
  };
}
