import fc from "fast-check";
import { expect, test } from "vitest";
import { chooseRules, isRight, scorerName } from "../../dist/lib/kinds/sweep/scoring.js";

/** Lines of `given ~ expected`. */
const pairs = ({ raw }) =>
  raw[0]
    .trim()
    .split("\n")
    .map((line) => line.split(" ~ ").map((side) => side.trim()));

function auto(given, answer, more = {}) {
  const { scoring, questions } = chooseRules([{ question: "?", answer, ...more }]);
  return isRight(typeof given === "string" ? { value: given } : given, questions[0], scoring);
}

test.for(pairs`
  -\frac{1}{2} ~ \frac{1}{2}
  (3, 2) ~ (–3, 2)
  O- ~ O
  B- ~ B
  7 ~ 7\pi
  2 - i ~ 2
  2i ~ 2
  5万 ~ 5
  5M ~ 5
  5 million ~ 5
  5 dozen ~ 5
  5 or 6 ~ 5
  5 or more ~ 5
  5 squared ~ 5
  2000 ~ 2k
  3 ~ 3 May
  x - y ~ x / y
  [2,5) ~ (2,5]
  n/(n-1) ~ (n-1)/n
  A, C ~ C
  A) Rome or C) Bonn ~ A
  not B ~ B
  A. Actually the answer is B ~ A
  B: no, C is right ~ B
  A - incorrect ~ A
  5 twelfths ~ 5
  3 twentieths ~ 3
  5 doubled ~ 5
  18 off ~ 18
  $18 off ~ 18
  18 dollars off ~ 18
  18 less ~ 18
  18 short ~ 18
  18 too many ~ 18
  18 is wrong ~ 18
  18 was mistaken ~ 18
  18 reversed ~ 18
  18 upwards ~ 18
  18 times itself ~ 18
  18 the opposite ~ 18
  18 fewer apples ~ 18
  1 off ~ 1
  1 higher ~ 1
  1 inverted ~ 1
  3\sqrt{2} off ~ 3\sqrt{2}
  up, down, down, up ~ up, down, down, down
  The seeds pass through your digestive system and do harm ~ The seeds pass through your digestive system and do no harm
  Veins look blue because blue light does not go deep into tissue ~ Veins look blue because red light does not go deep into tissue
  bb × Bb ~ Bb × Bb
  Aabb ~ AABB
  Co ~ CO
  minor ~ A minor
  not Paris ~ Paris
  seat ~ \text{east}
  3.141 ~ 3.14
  5 kg ~ 5 km
  100000000000000000001 ~ 10^{20}
  0.3333333333333333 ~ \frac13
  3.141592653589793 ~ \pi
  1 + e^{-100} ~ 1
  10^{-11} ~ -10^{-11}
  \sqrt{x^2} ~ x + 0
  1/2x ~ \frac{x}{2}
  y = 5 ~ x = 5
  x = -5 ~ 5
  x = 5 or x = 6 ~ 5
  x = 5y ~ 5
  x >= 5 ~ 5
  2, 1 ~ 1, 2
  1 + \sqrt{19} ~ 1 \pm \sqrt{19}
  528 ~ 52₈
  \boxed{1} or \boxed{2} ~ 2
  1991 ~ 1999-05-03
  03/05/1999 ~ 3 May 1999
`)("%s is wrong for %s", ([given, expected]) => {
  expect([auto(given, expected), isRight({ value: given }, { answer: expected }, { by: "math" })]).toEqual([
    false,
    false,
  ]);
});

test.for(pairs`
  The answer is B ~ B
  B. Paris ~ B
  **Answer:** (b) ~ B
  1/2 ~ 0.5
  50% ~ 0.5
  1/2 ~ \frac{1}{2}
  \boxed{18} ~ 18
  24 ~ Four times six is $\boxed{24}$.
  9.8 m/s^2 ~ 9.8
  9.8 m/s² ~ 9.8 meters per second^2
  3 x 10^8 ~ 3e8
  3 \times 10^{8} m/s ~ 3e8
  1 200 ~ 1200
  $1,080.00 ~ 1,080
  1.1 million ~ 1100000
  18 eggs ~ 18
  18 dollars ~ 18
  18 red apples ~ 18
  18 apples left ~ 18
  18 inches of fabric ~ 18
  18 children in total ~ 18
  18 years old ~ 18
  $18 a day ~ 18
  $18 each ~ 18
  18 per day ~ 18
  18 atm ~ 18
  1 apple ~ 1
  −5 °C ~ -5 degrees Celsius
  1½ ~ 1.5
  U.S.A. ~ USA
  the Nile. ~ Nile
  NO ~ No
  May 3rd, 1999 ~ 3 May 1999
  1999-05-03 ~ 3 May 1999
  12/25/2020 ~ 25 Dec. 2020
  (-3,2) ~ (–3, 2)
  (3, pi/2) ~ \left( 3, \frac{\pi}{2} \right)
  sqrt(117) units ~ 3\sqrt{13}
  1/sqrt(3) ~ \frac{\sqrt{3}}{3}
  -5i + 6 ~ 6 - 5i
  ab + 2a + 5b + 10 ~ (a+5)(b+2)
  cos(x)/sin(x) ~ \cot x
  \sqrt[3]{-8} ~ -2^1
  5 ~ x=5
  x = 5 ~ 5
  J.R.R. Tolkien ~ J. R. R. Tolkien
  1 - √19, 1 + √19 ~ 1 \pm \sqrt{19}
  (3, inf) U (-inf, 2) ~ (-\infty, 2) \cup (3, \infty)
  (-2, 1/3) ~ \begin{pmatrix} -2 \\ 1/3 \end{pmatrix}
  9/5 ~ 1\frac{4}{5}
  90 degrees ~ 90^\circ
  32348 ~ \$32,\!348
  864 square inches ~ 864 \mbox{ inches}^2
  East ~ \text{east}
  C ~ \text{(C)}
  52_{8} ~ 52_8
`)("%s is right for %s", ([given, expected]) => {
  expect([auto(given, expected), isRight({ value: given }, { answer: expected }, { by: "math" })]).toEqual([
    true,
    true,
  ]);
});

test("a unit that is given apart counts, and may be left out only if it changes nothing", () => {
  const graded = (expected, value, ...units) => units.map((unit) => auto({ value, unit }, expected));
  expect(graded("5", "5", "kg", "N/A", "million", "π", "万", "off")).toEqual([true, true, false, false, false, false]);
  expect(graded("5 km", "5", "kilometres", "kg")).toEqual([true, false]);
  expect(graded("7\\pi", "7π", "cm^2", "thousand")).toEqual([true, false]);
});

test("an option is chosen by its letter, its text or both, if they agree", () => {
  const choices = ["Rome", "Paris", "A"];
  const right = [
    "B",
    "(b)",
    "Option B",
    "paris",
    "B. Paris",
    "B (Paris)",
    "Paris (B)",
    "The correct answer is B) Paris.",
  ];
  const wrong = ["A", "Rome", "B. Rome", "A. Paris", "Paris (A)", "Rome (B)", "B or C", "B. Paris or Rome", "Z"];
  expect([...right, ...wrong].filter((given) => auto(given, "B", { choices }))).toEqual(right);
  expect(auto("A", "C", { choices })).toBe(false);
});

test("any accepted answer is right", () => {
  const also = ["United States"];
  expect(["usa", "the United States", "United"].map((given) => auto(given, "USA", { also }))).toEqual([
    true,
    true,
    false,
  ]);
});

test.for([{ by: "number" }, { by: "tolerance" }])("a tolerance is a share of the right answer, under %j", (scoring) => {
  const within = (value) => isRight({ value }, { answer: "100" }, { ...scoring, tolerance: 0.01 });
  expect(["99", "101", "101.01", "98.995"].map(within)).toEqual([true, true, false, false]);
});

test.for([
  [["18", "$1,080", "1/2"], "number"],
  [["A", "(C)"], "choice"],
  [["Nile", "3 May 1999"], "exact"],
  [["18", "x + 1"], "math"],
  [["18", "\\frac{\\pi}{2}", "\\text{east}", "52_8"], "math"],
  [["42", "Nile", "7"], "number (2 questions), exact (1 question)"],
])("auto scores %j by %s", ([answers, name]) => {
  expect(scorerName(chooseRules(answers.map((answer) => ({ question: "?", answer }))).scoring)).toBe(name);
});

test("whatever an agent writes is marked, and equals itself but not its negative", () => {
  for (const huge of ["9^9^9^9", "1e999999999", "99999999!", "(".repeat(999), "1/0", "-".repeat(999), "2^{2^{99}}"])
    expect([auto(huge, "2^3"), auto(huge, huge)]).toEqual([false, true]);

  const parts = String.raw`1 2 .5 x e i + - / ^ ( ) [ ] { } , = ± % \frac \sqrt \pi \sin \boxed{ kg`.split(" ");
  const text = fc.array(fc.constantFrom(...parts, " "), { minLength: 1 }).map((all) => `3${all.join("")}`);
  fc.assert(
    fc.property(text, (value) => auto(value, value)),
    { seed: 7, numRuns: 500 },
  );
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 99 }), fc.constantFrom("", "/7", "\\sqrt{2}", "x^2", "i", "%"), (n, rest) => {
      return !auto(`-${n}${rest}`, `${n}${rest}`) && !auto(`${n}${rest}`, `−${n}${rest}`);
    }),
    { seed: 7 },
  );
});
