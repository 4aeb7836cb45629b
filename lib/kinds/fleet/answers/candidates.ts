import { answerText } from "#engine";
import { type Answer, type Matching, matches, type ParsedAnswer, read } from "./match.js";

/** For numbers that are not whole, where nothing else is asked for. */
export const USUAL_TOLERANCE = 0.005;

/** Answers that say the same thing. Ids run from `k1`, by support and then by lot. */
export interface Candidate extends Answer {
  id: string;
  backers: string[];
}

/** A round's answers carry their question's rule, so that any strategy groups them as they will be scored. */
type Ruled = Answer & { matching?: Matching };

type Vote = Ruled & { agent: string; lot?: number };

function agree(a: ParsedAnswer, b: ParsedAnswer, tolerance: number | undefined): boolean {
  const areMeasured = a.quantity?.isWhole === false && b.quantity?.isWhole === false;
  const share = tolerance ?? (areMeasured ? USUAL_TOLERANCE : 0);
  return matches(a, b, share) || matches(b, a, share);
}

export function isSameAnswer(a: Ruled, b: Ruled, tolerance?: number): boolean {
  if (a.value === b.value && a.unit === b.unit) return true;
  const matching = a.matching ?? b.matching ?? {};
  return agree(read(a, matching), read(b, matching), tolerance ?? matching.tolerance);
}

/** Give the answers in fleet order. Each joins the first group with all of whose answers it agrees. */
export function cluster(answers: readonly Vote[], tolerance?: number): Candidate[] {
  const matching = answers[0]?.matching ?? {};
  const groups: Array<Array<Vote & { reading: ParsedAnswer }>> = [];
  for (const answer of answers) {
    const twin = groups.flat().find(({ value, unit }) => value === answer.value && unit === answer.unit);
    const reading = twin?.reading ?? read(answer, matching);
    const group = groups.find((members) =>
      members.every((member) => agree(member.reading, reading, tolerance ?? matching.tolerance)),
    );
    if (group) group.push({ ...answer, reading });
    else groups.push([{ ...answer, reading }]);
  }
  return groups
    .toSorted((a, b) => b.length - a.length || lotOf(a) - lotOf(b))
    .map((members, index) => {
      const uses = ({ value }: Answer): number => members.filter((member) => member.value === value).length;
      const { value, unit } = members.reduce((best, member) => (uses(member) > uses(best) ? member : best));
      return { id: `k${index + 1}`, value, unit, backers: members.map(({ agent }) => agent) };
    });
}

/** Uses one spelling's lot, so that neither the agents' order nor the number of spellings decides a tie. */
function lotOf(members: readonly Vote[]): number {
  return members.reduce((first, member) => (answerText(member) < answerText(first) ? member : first)).lot ?? 0;
}
