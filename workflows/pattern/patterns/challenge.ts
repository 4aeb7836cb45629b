import { plural } from "#engine";
import type { Ending } from "../../../lib/kinds/pattern/model.js";
import { excerpt, paragraphs, quoted, type Text, text } from "../../../lib/kinds/pattern/text.js";
import type { Stage, Step } from "./stage.js";

/** One agent attacks another's claim. Only the defender remembers anything. */
export async function challenge(stage: Stage): Promise<Ending<"challenge">> {
  const claim = text`The claim:\n${quoted("the defender", stage.given("subject"))}`;
  const rounds: Array<{ attack: Text; defense: Text; ruling: Text | null }> = [];
  const ended = (survived: boolean, summary: string): Ending<"challenge"> => ({
    passed: survived,
    answer: paragraphs(summary, !survived && rounds.at(-1)?.attack),
    result: { survived, rounds, summary },
  });

  let defence: Step | undefined;
  for (let round = 1; round <= stage.count; round++) {
    const { number } = await stage.turn({
      by: "self",
      label: `attack ${round}`,
      prompt: paragraphs(
        "Find the strongest objection to this claim that can be checked.",
        claim,
        ...rounds.map(({ attack }) => text`This one has been answered:\n${quoted("an earlier attack", attack)}`),
      ),
      may: "read",
      grammar: "attack",
    });
    const attack = excerpt(number, "attack");
    const objection = text`The objection:\n${quoted("the attacker", attack)}`;
    defence = await stage.turn({
      by: "other",
      label: `defence ${round}`,
      prompt: paragraphs("Defend your claim with evidence, or concede if the objection is right.", claim, objection),
      may: "read",
      after: defence?.number ?? "context",
      grammar: "defence",
    });
    if (defence.verdict === "CONCEDED") {
      rounds.push({ attack, defense: defence.answer, ruling: null });
      return ended(false, `The claim was conceded in round ${round}.`);
    }

    const defended = text`The defence:\n${quoted("the defender", defence.answer)}`;
    const ruling = await stage.turn({
      by: stage.has("judge") ? "judge" : "self",
      label: `ruling ${round}`,
      prompt: paragraphs("Rule on this objection, on the evidence alone.", claim, objection, defended),
      may: "read",
      grammar: "ruling",
    });
    rounds.push({ attack, defense: defence.answer, ruling: ruling.answer });
    if (ruling.verdict === "SUSTAINED") return ended(false, `An objection was sustained in round ${round}.`);
  }
  return ended(true, `The claim survived ${plural(stage.count, "round")}.`);
}
