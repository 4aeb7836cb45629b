import { chance, UsageError } from "#engine";

interface Noisy {
  /** The chance of being right. */
  p: number;
  /** How many wrong answers there are to choose from. */
  spread: number;
  /** Between the errors of any two such members. */
  correlation: number;
}

/** Outside a sweep no right answer is known, so it is the one that the usual mocks give. */
const DEFAULT_ANSWER = "42";
const SHARE = /^(0?\.\d+|0|1(\.0*)?)$/;

/** Reads what follows `noisy@local:`, which is `P`, then any of `:spread=K` and `:correlation=C`. */
export function parseNoisy(text: string): Noisy {
  const wrong = (why: string): UsageError => new UsageError(`In the fleet, "noisy@local:${text}" ${why}.`);
  const [p = "", ...options] = text.split(":").map((part) => part.trim());
  if (!SHARE.test(p)) throw wrong("needs a chance of being right from 0 to 1, as in noisy@local:0.7");
  const noisy = { p: Number(p), spread: 1, correlation: 0 };
  for (const option of options) {
    const [, key, value = ""] = /^(\w+)=(.*)$/.exec(option) ?? [];
    if (key === "spread" && /^[1-9]\d{0,5}$/.test(value)) noisy.spread = Number(value);
    else if (key === "correlation" && SHARE.test(value)) noisy.correlation = Number(value);
    else throw wrong(`has "${option}", which is neither spread=K (1 or more) nor correlation=C (0 to 1)`);
  }
  return noisy;
}

/** Two members both follow the fleet's common draw with the chance `correlation`, which is then their correlation. */
export function noisyAnswer(noisy: Noisy, seed: number, agent: string, expected: string = DEFAULT_ANSWER): string {
  const drawer = chance(seed, "follows", agent) < Math.sqrt(noisy.correlation) ? "all" : agent;
  if (chance(seed, "right", drawer) < noisy.p) return expected;
  return `wrong answer ${1 + Math.floor(chance(seed, "wrong", drawer) * noisy.spread)}`;
}
