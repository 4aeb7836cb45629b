import { sumBy } from "#engine";
import type { Candidate } from "./answers/match.js";

export function quorumOf(alive: number, { quorum, min_quorum }: { quorum: number; min_quorum: number }): number {
  return Math.max(1, Math.min(min_quorum, alive), Math.ceil(quorum * alive - 1e-9));
}

/** The one candidate with the highest score, if that is at least `needed`. A tie is not a quorum. */
export function leaderOf(
  candidates: readonly Candidate[],
  score: (candidate: Candidate) => number,
  needed: number,
): Candidate | undefined {
  const [first, second] = candidates.toSorted((a, b) => score(b) - score(a));
  return first && score(first) >= needed && !(second && score(second) === score(first)) ? first : undefined;
}

export function firstChoices(
  ids: readonly string[],
  rankings: ReadonlyArray<readonly string[]>,
): Record<string, number> {
  return Object.fromEntries(ids.map((id) => [id, rankings.filter(([first]) => first === id).length]));
}

/** Of n candidates the first place earns n and the last 1. One that a ballot leaves out earns nothing. */
export function borda(ids: readonly string[], rankings: ReadonlyArray<readonly string[]>): Record<string, number> {
  const points = (id: string, ranking: readonly string[]): number =>
    ranking.includes(id) ? ids.length - ranking.indexOf(id) : 0;
  return Object.fromEntries(ids.map((id) => [id, sumBy(rankings, (ranking) => points(id, ranking))]));
}
