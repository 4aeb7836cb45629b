import { expect, test } from "vitest";
import { parseFault } from "../../dist/lib/kinds/fleet/faults.js";
import { corrupt, cutReply, cutText } from "../../dist/lib/kinds/turn/damage.js";
import { faultProblem, planTurnFaults } from "../../dist/lib/kinds/turn/faults.js";

const LOTS = [0, 0.1234, 0.5, 0.77777, 0.999999];

test("faults are planned with their seed, and a fork's with its step", () => {
  expect(planTurnFaults([], 1)).toBeUndefined();
  expect(planTurnFaults(["kill:step=4,tool=run_shell", "slow"], 7, { afterStep: 3 })).toEqual({
    seed: 7,
    after_step: 3,
    faults: [
      { kind: "kill", step: 4, tool: "run_shell" },
      { kind: "slow", delay: 5000 },
    ],
  });
  expect(parseFault("cut-result:agents=2,rate=0.5")).toEqual({ kind: "cut-result", agents: 2, rate: 0.5 });
});

test.each([
  ["liar:answer=41", "liar needs a fleet"],
  ["lost-reply", '"lost-reply" is not one of'],
  ["cut-reply:tool=grep", '"tool"'],
  ["cut-reply:agents=1", '"agents"'],
  ["lost-result:rate=0.5,step=5", "either rate or step"],
  ["lost-result:step=1.5", "step: must be a whole number"],
  ["lost-result:step=3", "step 3 is before the fork, whose first new step is 4"],
])("%s is refused", (text, why) => {
  expect(() => planTurnFaults([text], 1, { afterStep: 3 })).toThrow(why);
});

test.each(LOTS)("a wrong result changes one fact, and nothing that the tool put around it (%s)", (lot) => {
  const framed = (n) => `Exit status 1.\n1|total = ${n}\n2|0a1f|end\nsrc/a1.ts:12:here\n[The file has 30 lines.]`;
  const others = [0, 1, 3, 4, 5, 6, 7, 8, 9].map((digit) => framed(`4${digit}`));
  expect(others).toContain(corrupt(framed(42), lot));
  expect(corrupt("The suite FAILED", lot)).toBe("The suite PASSED");
  expect(corrupt("1|hello", lot)).toBe("1|helol");
  expect(corrupt("7 and then 8", lot, 5)).toMatch(/^[^7] and then 8$/);
  expect(corrupt("1|{}", lot)).toBeUndefined();
});

test.each(LOTS)("a cut leaves no half of a character or of a call, and no thinking by itself (%s)", (lot) => {
  expect(cutText("😀".repeat(9), lot)).toMatch(/^😀{2,6}$/u);
  expect(cutText("x", lot)).toBeUndefined();
  const thinking = { type: "reasoning", raw: {} };
  const call = { type: "call", id: "a", name: "ls", args: { path: "src" } };
  expect(cutReply([thinking, call], lot)).toEqual([]);
  expect(cutReply([thinking, { type: "text", text: "Hm." }, call], lot)).toEqual([
    thinking,
    { type: "text", text: "Hm." },
  ]);
});

test("a harness with its own tools meets no fault, and one with Outlast's meets all but those on replies", () => {
  const spec = { model: "harness/codex", roots: ["/project"], approve: "auto" };
  const seat = { ...spec, tools: ["read_board"] };
  expect(faultProblem([{ kind: "lost-result" }], spec)).toContain("The lost-result fault cannot reach codex");
  expect(faultProblem([{ kind: "lost-result" }, { kind: "slow" }], seat)).toBeUndefined();
  expect(faultProblem([{ kind: "cut-reply" }], seat)).toContain("The cut-reply fault cannot reach codex");
});
