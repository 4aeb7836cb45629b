import fc from "fast-check";
import { expect, test } from "vitest";
import { cluster, isSameAnswer } from "../../dist/lib/kinds/fleet/answers/match.js";
import { borda, leaderOf, quorumOf } from "../../dist/lib/kinds/fleet/consensus.js";
import { planFaults, victimCount } from "../../dist/lib/kinds/fleet/faults.js";
import { strategyOptionsOf } from "../../dist/lib/kinds/fleet/model.js";

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 4, numRuns: 200 });
const clustered = (values) => cluster(values.map((value, n) => ({ value, agent: `a${n}` })));
const long = (verdict) =>
  `Given its load tests, recent inspections, cable condition and traffic forecasts for next year, the old bridge ${verdict} for heavy trucks`;

test.for([
  ["1999", "2005"],
  ["3 May 1999", "3 May 2001"],
  ["5 m", "5 million"],
  [long("is safe"), long("is not safe")],
  [long("is safe"), long("is unsafe")],
  ["x is -5", "x is 5"],
  ["10²", "102"],
  ["5 mW", "5 MW"],
  ["5 km", "5 miles"],
  ["12345678901234567890", "12345678901234567891"],
  ["C", "C++"],
  [long("is safe"), long("is quite safe")],
  [`${long("is safe").repeat(3)} now`, `${long("is safe").repeat(3)} later`],
  ["-\\frac{1}{2}", "\\frac{1}{2}"],
  ["B. cereus", "B. subtilis"],
  ["2-1", "3-2"],
  ["60 miles", "60 miles per hour"],
])("%s and %s are different answers", (values) => {
  expect(clustered(values)).toHaveLength(2);
});

test.for([
  ["3,695 K", "3695 K", "about 3695 kelvin"],
  ["$5m", "5 million dollars", "$5,000,000"],
  ["The Nile.", "nile"],
  ["3.14159", "3.1416"],
  ["1e999", "1e999"],
  ["Tungsten, 3,695 K", "tungsten (3695 K)"],
  ["B", "The answer is B", "B. Paris", "(B)"],
  ["1/2", "\\frac{1}{2}", "0.5", "\\boxed{\\dfrac12}"],
  ["2\\sqrt{2}", "sqrt(8)", "2√2"],
])("%s and %s are one answer", (values) => {
  expect(clustered(values)).toHaveLength(1);
});

test("whole numbers are exact unless a tolerance is given", () => {
  const votes = (...values) => values.map((value, n) => ({ value, agent: `a${n}` }));
  expect(cluster(votes("17 dollars", "18 dollars", "18 dollars per day"))[0]).toMatchObject({
    value: "18 dollars",
    backers: ["a1", "a2"],
  });
  const sums = votes(...[1004, 1003, 1002, 500, 500].map((sum) => `${sum} dollars`));
  expect([cluster(sums)[0].value, cluster(sums, 0.005)[0].value]).toEqual(["500 dollars", "1004 dollars"]);
});

test("the lowest lot wins a tie, in either order", () => {
  const votes = [
    { value: "41", agent: "a0", lot: 0.9 },
    { value: "42", agent: "a1", lot: 0.1 },
  ];
  expect([votes, votes.toReversed()].map((order) => cluster(order)[0].value)).toEqual(["42", "42"]);
});

test("votes that carry a rule are grouped by it", () => {
  const sizes = (matching, ...values) =>
    cluster(values.map((value, n) => ({ value, matching, agent: `a${n}` }))).map(({ backers }) => backers.length);
  expect(sizes({ rule: "choice", choices: ["Rome", "Paris"] }, "A", "b", "Paris", "B. Rome")).toEqual([2, 1, 1]);
  expect(sizes({ rule: "number", tolerance: 0 }, "18.90", "18.95", "$18.9")).toEqual([2, 1]);
  expect(sizes({ rule: "exact" }, "1/2", "0.5")).toEqual([1, 1]);
});

test("the usual tolerance that 0.1.0 stored with a fleet is not one that was asked for", () => {
  const options = { rounds: 3, tolerance: 0.005 };
  expect(strategyOptionsOf({ options })).toEqual({ rounds: 3 });
  expect(strategyOptionsOf({ options, matching: {} })).toEqual(options);
});

test("clusters partition the agents, hold only equal answers, and go by support and then fleet order", () => {
  const near = fc.tuple(fc.integer({ min: 995, max: 1015 }), fc.constantFrom("", " m", " metres", " kg", ".5"));
  const value = fc.oneof(
    near.map((parts) => parts.join("")),
    fc.constantFrom("yes", "Yes.", "no"),
    fc.string({ unit: "grapheme" }),
  );
  holds(fc.array(value, { maxLength: 12 }), (values) => {
    const groups = clustered(values).map(({ backers }) => backers.map((id) => Number(id.slice(1))));
    expect(groups.flat().sort((a, b) => a - b)).toEqual([...values.keys()]);
    expect(groups).toEqual(groups.toSorted((a, b) => b.length - a.length || a[0] - b[0]));
    for (const group of groups)
      for (const a of group)
        for (const b of group) expect(isSameAnswer({ value: values[a] }, { value: values[b] })).toBe(true);
  });
});

test("the usual quorum of 1 to 7 agents", () => {
  const usual = { quorum: 0.5, min_quorum: 2 };
  expect([1, 2, 3, 4, 5, 6, 7].map((alive) => quorumOf(alive, usual))).toEqual([1, 2, 2, 2, 3, 3, 4]);
});

test("a quorum is the fewest agents that meet both the share and the minimum", () => {
  const upTo = (max) => fc.integer({ min: 1, max });
  holds(upTo(200), upTo(100), upTo(10), (alive, percent, min_quorum) => {
    const isEnough = (count) => count * 100 >= percent * alive && count >= Math.min(min_quorum, alive);
    const needed = quorumOf(alive, { quorum: percent / 100, min_quorum });
    expect([isEnough(needed - 1), isEnough(needed), needed <= alive]).toEqual([false, true, true]);
  });
});

test("who leads never depends on the order of the answers, and a tie has no leader", () => {
  const leader = (values) => leaderOf(clustered(values), ({ backers }) => backers.length, 2)?.value;
  holds(fc.array(fc.constantFrom("1", "2", "3")), (values) => {
    const count = (value) => values.filter((other) => other === value).length;
    const beatsAll = (value) => values.every((other) => other === value || count(other) < count(value));
    const expected = values.find((value) => count(value) >= 2 && beatsAll(value));
    expect([leader(values), leader(values.toReversed())]).toEqual([expected, expected]);
  });
});

test("a Borda count is the sum of its ballots, each worth n for first place and nothing for no place", () => {
  const ids = ["k1", "k2", "k3", "k4"];
  expect(borda(ids, [["k3", "k1"]])).toEqual({ k1: 3, k2: 0, k3: 4, k4: 0 });
  holds(fc.array(fc.shuffledSubarray(ids)), fc.shuffledSubarray(ids), (rankings, another) => {
    const [before, after] = [borda(ids, rankings), borda(ids, [another, ...rankings.toReversed()])];
    expect(another.map((id) => after[id] - before[id])).toEqual([4, 3, 2, 1].slice(0, another.length));
    for (const id of ids) if (!another.includes(id)) expect(after[id]).toBe(before[id]);
  });
});

test("a fraction of a fleet rounds half to even, and a count is truncated and capped", () => {
  expect([1, 3, 5, 7, 9].map((size) => victimCount(0.5, size))).toEqual([0, 2, 2, 4, 4]);
  expect([1, 2.9, 9].map((count) => victimCount(count, 5))).toEqual([1, 2, 5]);
});

test("a seed's victims are kept when more are dropped or another fault is added, and every agent gets its turn", () => {
  const ids = ["a0", "a1", "a2", "a3", "a4"];
  const chosen = new Set();
  holds(fc.integer(), (seed) => {
    const [one] = planFaults([{ kind: "drop", agents: 1 }], ids, seed);
    const [, three] = planFaults([{ kind: "slow" }, { kind: "drop", agents: 3 }], ids, seed);
    expect(three.victims).toHaveLength(3);
    expect(three.victims).toContain(one.victims[0]);
    chosen.add(one.victims[0]);
  });
  expect(chosen.size).toBe(5);
});
