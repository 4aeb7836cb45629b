import { expect, test } from "vitest";
import { plain } from "../../dist/cli/render/text.js";
import { visibleWidth } from "../../dist/cli/tui/text.js";
import { boardLines, nextSteps } from "../../dist/cli/work/board.js";
import { paragraphs } from "../../dist/cli/work/layout.js";

const task = (id, state, more = {}) => ({
  ...{ id, state, run: `r/${id}`, commit: null, cause: null, cause_code: null, held_up_by: null, problem: null },
  ...{ title: `色を選ぶ\x1b[31m\r\u202e ${"長".repeat(60)}`, after: [], phase: null, attempts: 1, cost_usd: 0.5 },
  diffstat: { files: 3, insertions: 1200, deletions: 30 },
  ...more,
});

const run = {
  ...{ id: "r", status: "running", branch: "outlast/r", pending_approvals: [] },
  pending_questions: [{ call: "asks/1/1.1", run: "r/asks/1", question: "Which\x07 one?", options: [] }],
  tasks: [
    ...Array.from({ length: 496 }, (_, n) => task(`${"long-".repeat(11)}${n}`, "landed", { commit: "a".repeat(40) })),
    task("busy", "working", { phase: "agent", problem: { code: "conflict", summary: "It conflicts." } }),
    task("broke", "failed", { cause: `Bad\x1b]0;title\x07 ${"語".repeat(100)}`, cause_code: "other" }),
    task("asks", "waiting"),
    task("next", "skipped", { run: null, held_up_by: "broke" }),
  ],
};

test.for([30, 80, 200])("500 tasks fit %i columns, and their text stays text", (width) => {
  const layout = { width, paint: plain };
  const lines = [...boardLines(run, layout), ...nextSteps(run, layout).flat()];

  expect(boardLines(run, layout)).toHaveLength(501);
  expect(lines.filter((line) => visibleWidth(line) > width && !/^ *`outlast [^`]*`\.?$/.test(line))).toEqual([]);
  expect(lines.join("")).not.toMatch(/[\p{Cc}\u202e]/u);
});

test("a short board keeps the tasks that need a person, then those at work", () => {
  expect(boardLines(run, { width: 80, paint: plain }, 7)).toEqual([
    "  TASK                    STATE    TRIES   COST  LINES",
    "? asks                    waiting      1  $0.50  +1200 -30  asks: Which\\x07 one?",
    expect.stringMatching(/^✗ broke +failed .*Bad/),
    "● busy                    working      1  $0.50  +1200 -30  resolving a conflict",
    expect.stringMatching(/^- next +skipped +needs broke/),
    expect.stringMatching(/^✓ long-long-long…-long-0 +landed/),
    "  and 495 more: 495 landed",
  ]);
  for (let height = 0; height < 6; height++)
    expect(boardLines(run, { width: 80, paint: plain }, height).length).toBeLessThanOrEqual(height);
});

test("a command is never broken across lines", () => {
  expect(paragraphs("Answer with `outlast answer a b TEXT`, or not.", { width: 20, paint: plain }, "  ")).toEqual([
    "  Answer with",
    "  `outlast answer a b TEXT`,",
    "  or not.",
  ]);
});
