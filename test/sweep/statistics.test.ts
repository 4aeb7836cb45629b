import { expect, test } from "vitest";
import { chance } from "../../dist/lib/engine/random.js";
import { cluster } from "../../dist/lib/kinds/fleet/answers/match.js";
import { victimsOf } from "../../dist/lib/kinds/fleet/faults.js";
import { noisyAnswer, parseNoisy } from "../../dist/lib/kinds/sweep/noisy.js";
import { judgement } from "../../dist/lib/kinds/sweep/scoring.js";
import {
  effectiveSize,
  mean,
  pairedDifference,
  passAtK,
  passHatK,
  proportion,
} from "../../dist/lib/kinds/sweep/statistics.js";
import { fleetOf } from "../../dist/lib/kinds/sweep/trials.js";

const IDS = ["a0", "a1", "a2", "a3", "a4"];
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const singly = (...groups) => groups.flatMap(([count, value]) => times(count, () => [value]));
const near = (low, high) => ({ low: expect.closeTo(low, 3), high: expect.closeTo(high, 3) });

test.for([
  [0, 0.837],
  [2, 0.784],
  [4, 0.7],
])("with %i of five noisy voters dropped, the draws give the binomial %f", ([drop, binomial]) => {
  const template = { agents: IDS.map((id) => ({ id })), faults: [{ kind: "drop", agents: drop }], options: {} };
  const questions = times(100, () => ({ question: "?", answer: "7" }));
  const sweep = { seed: 1, questions, repeats: 60, cells: [{ template }], baselines: [], scoring: { by: "number" } };
  const votes = times(6000, (trial) => {
    const { seed, faults } = fleetOf(sweep, trial);
    const voters = IDS.filter((id) => !victimsOf(faults, IDS).includes(id));
    const answers = voters.map((agent) => ({ agent, value: noisyAnswer(parseNoisy("0.7"), seed, agent, "7") }));
    return Number(cluster(answers)[0].value === "7");
  });
  // Three standard errors.
  expect(Math.abs(mean(votes) - binomial)).toBeLessThan(3 * Math.sqrt((binomial * (1 - binomial)) / votes.length));
});

test("options spread the wrong answers and correlate the errors, and leave the accuracy alone", () => {
  const noisy = parseNoisy("0.6:spread=3:correlation=0.5");
  const pairs = times(10_000, (seed) => [noisyAnswer(noisy, seed, "a0", "7"), noisyAnswer(noisy, seed, "a1", "7")]);
  const share = (holds) => mean(pairs.map((pair) => Number(holds(pair))));
  expect(new Set(pairs.flat()).size).toBe(4);
  expect(share(([a]) => a === "7")).toBeCloseTo(0.6, 1.5);
  expect((share(([a, b]) => a === "7" && b === "7") - 0.36) / 0.24).toBeCloseTo(0.5, 1);
});

test("intervals agree with published ones", () => {
  // Newcombe 1998, Statistics in Medicine 17:857, table II.
  expect(proportion(singly([81, 1], [182, 0]))).toMatchObject(near(0.2553, 0.3662));
  expect(proportion(singly([20, 0]))).toMatchObject(near(0, 0.1611));
});

test("a paired difference rests on the pairs that differ, and has width when none does", () => {
  // By hand: 20/102 ± 1.96 × √(41 − 400/102) / 102.
  expect(pairedDifference(singly([30, 1], [10, -1], [60, 0]))).toMatchObject({
    estimate: 0.2,
    ...near(0.0791, 0.3131),
  });
  expect(pairedDifference(singly([18, 0]))).toMatchObject(near(-0.098, 0.098));
});

test("pass@k and pass^k are the means over every choice of k tries, of the questions that have so many", () => {
  const tries = [
    [1, 0, 1, 0],
    [1, 1, 1, 1],
    [0, 0, 0, 0],
    [1, 0],
  ];
  const close = (values) => values.map((value) => (value === null ? null : expect.closeTo(value, 10)));
  // Of the first question's 6 pairs, 1 is all right and 1 is all wrong.
  expect(passHatK(tries, 5)).toEqual(close([2 / 4, (1 / 6 + 1) / 4, 1 / 3, 1 / 3, null]));
  expect(passAtK(tries, 5)).toEqual(close([2 / 4, (5 / 6 + 2) / 4, 2 / 3, 2 / 3, null]));
});

test("repeats count in full only as far as they differ within a question", () => {
  expect(effectiveSize(times(10, (question) => times(20, () => question % 2)))).toBe(10);
  expect(effectiveSize(times(10, () => times(20, (repeat) => repeat % 2)))).toBe(200);
  // Half the questions are right 3 times in 4, and half once: 0.25 over a variance of 0.0625 / 9, and t(9) is 2.262.
  expect(
    effectiveSize(times(10, (question) => times(20, (repeat) => +(repeat < (question % 2 ? 15 : 5))))),
  ).toBeCloseTo(36 * (1.96 / 2.262) ** 2, 1);
});

test.for([
  [5, 20],
  [40, 5],
])(
  "on %i questions of uneven difficulty, asked %i times, about 95 intervals in 100 hold the truth",
  ([count, repeats]) => {
    const held = times(500, (seed) => {
      // These chances have the mean 0.7.
      const ease = times(count, (question) => chance(seed, question) ** (3 / 7));
      const { low, high } = proportion(
        ease.map((p, question) => times(repeats, (n) => +(chance(seed, question, n) < p))),
      );
      return +(low <= 0.7 && 0.7 <= high);
    });
    expect(mean(held)).toBeGreaterThan(0.925);
    expect(mean(held)).toBeLessThan(0.985);
  },
);

test("a judge's verdict is one word or none", () => {
  const replies = ["**Correct**.", "INCORRECT\n", "Not correct", "CORRECT or INCORRECT", ""];
  expect(replies.map(judgement)).toEqual([true, false, undefined, undefined, undefined]);
});
