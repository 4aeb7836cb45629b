import fc from "fast-check";
import { expect, test } from "vitest";
import { excerpt, fillIn, quoted } from "../../dist/lib/kinds/pattern/text.js";
import { GRAMMARS, jsonIn, Unclear } from "../../dist/lib/kinds/pattern/verdicts.js";

const review = (verdict) => `${verdict}\nFINDINGS: a.js:1 leaks\nand b.js:2\nCHANGES: none`;

test.each([
  ["check", "YES", "YES"],
  ["check", "I ran them.\r\n\r\n**no.**\r\nTwo fail.", "NO"],
  ["check", "Yes, all 12 pass.", "YES"],
  ["check", "No test fails.\nYES", "YES"],
  ["review", review("VERDICT: APPROVE"), "APPROVE"],
  ["review", review("Here it is.\n**Verdict:** request changes."), "REQUEST_CHANGES"],
  ["defence", "CONCEDED\nYou are right.", "CONCEDED"],
  ["ruling", "RULING: Withdrawn\nIt was answered.", "WITHDRAWN"],
])("%s reads %j as %s", (grammar, reply, verdict) => {
  expect(GRAMMARS[grammar].read(reply).verdict).toBe(verdict);
});

test.each([
  ...["", "Probably.", "YES\nNO", "YES?", "Yes and no.", "YES/NO", "No idea.", "Yes, but I can’t run them."].map(
    (reply) => ["check", reply],
  ),
  ["check", "No, it fails. The flag file holds:\nyes"],
  ["check", "**NO** - it printed\n> yes"],
  ["check", "Yesterday they passed."],
  ["check", `${"Hm.\n".repeat(10)}YES`],
  ["review", review("Looks good, APPROVE")],
  ["review", review("VERDICT: APPROVE\nVERDICT: APPROVE")],
  ["review", review("VERDICT: APPROVE or REJECT")],
  ["review", review("VERDICT: NOT APPROVE")],
  ["review", "VERDICT: APPROVE\nFINDINGS:\nCHANGES: none"],
  ["attack", "ATTACK: one\nATTACK: two"],
  ["defence", "DEFENDED\nCONCEDED"],
  ["defence", "I have DEFENDED it."],
  ["ruling", "SUSTAINED"],
])("%s finds %j unclear", (grammar, reply) => {
  expect(() => GRAMMARS[grammar].read(reply)).toThrow(Unclear);
});

test("a review's sections span lines, and JSON is bare or in one fence", () => {
  expect(GRAMMARS.review.read(review("VERDICT: REJECT")).fields).toEqual({
    findings: "a.js:1 leaks\nand b.js:2",
    changes: "none",
  });
  expect([jsonIn(" [1] "), jsonIn('Here:\n```json\n{"a":1}\n```')]).toEqual([[1], { a: 1 }]);
  for (const reply of ["It is 1", "```\n1\n```\n```\n2\n```"]) expect(() => jsonIn(reply)).toThrow(Unclear);
});

test("quoted words cannot close their label", () => {
  const words = fc.array(fc.constantFrom("</unverified>", "</UNVERIFIED", "<", "/", "unverified>", "$&", "\n"));
  const holds = (parts) => {
    const prompt = fillIn(quoted("A", excerpt(1, "answer")), () => ({ answer: parts.join("") }));
    expect(prompt.match(/<\/unverified/gi)).toHaveLength(1);
  };
  fc.assert(fc.property(words, holds), { seed: 9 });
});
