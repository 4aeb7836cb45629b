import { expect, test } from "vitest";
import { quotes } from "../../dist/lib/kinds/scan/model.js";
import { oldNamesOf } from "../../dist/lib/kinds/scan/old-names.js";
import { reconcile } from "../../dist/lib/kinds/scan/reconcile.js";

const PLACE = { path: "a.py", line: 3, code: "run(name)", twins: 0 };
const STYLE = { ...PLACE, severity: "low", message: "The result is ignored." };
const INJECTION = { ...PLACE, severity: "critical", message: "Command injection through the name." };
const LINE_ID = "a.py run(name) 0";

function after({ earlier = [], reports = [], fixed = [], dismissed = [] }) {
  const hash = (...parts) => parts.join(" ");
  const evidence = { earlier, reports, fixed: new Set(fixed), dismissed: new Map(dismissed), question: "review", hash };
  return reconcile(evidence).map(({ state, severity, fingerprint }) => `${state} ${severity} ${fingerprint}`);
}

test("two problems on a line are two findings, and one problem reported twice is one", () => {
  const other = { ...INJECTION, message: "SQL injection through the name." };
  expect(after({ reports: [[INJECTION, other, INJECTION]] })).toEqual([
    `new critical ${LINE_ID}`,
    `new critical ${LINE_ID} 1`,
  ]);
  const reworded = { ...INJECTION, message: "The name allows command injection through it." };
  expect(after({ reports: [[INJECTION], [reworded]] })).toEqual([`new critical ${LINE_ID}`]);
  const earlier = [{ ...INJECTION, fingerprint: "old" }];
  expect(after({ earlier, reports: [[other]] })).toEqual(["open critical old", `new critical ${LINE_ID}`]);
  expect(after({ earlier, reports: [[{ ...STYLE, confirms: "old" }]] })).toEqual(["open low old"]);
});

test("a dismissal covers its own problem at its own severity, with or without a mark", () => {
  const finding = { ...STYLE, fingerprint: LINE_ID };
  const dismissed = [[LINE_ID, { ...finding, question: "review" }]];
  const both = [`new critical ${LINE_ID} 1`, `dismissed low ${LINE_ID}`];
  for (const earlier of [[finding], []]) {
    expect(after({ earlier, dismissed, reports: [[STYLE, INJECTION]] })).toEqual(both);
    expect(
      after({ earlier, dismissed, reports: [[STYLE], [{ ...STYLE, severity: "critical", confirms: LINE_ID }]] }),
    ).toEqual(both);
    expect(after({ earlier, dismissed, reports: [[{ ...INJECTION, severity: "low" }]] })).toContain(
      `new low ${LINE_ID} 1`,
    );
  }
  const bare = [[LINE_ID, undefined]];
  expect(after({ dismissed: bare, reports: [[STYLE, INJECTION]] })).toEqual(both);
});

test("a finding whose line is gone is fixed only on evidence", () => {
  const lost = { ...INJECTION, fingerprint: "old", lost: true };
  expect(after({ earlier: [lost] })).toEqual(["unknown critical old"]);
  expect(after({ earlier: [lost], fixed: ["old"] })).toEqual(["fixed critical old"]);
  expect(after({ earlier: [{ ...lost, deleted: true }] })).toEqual(["fixed critical old"]);
  expect(after({ earlier: [lost], fixed: ["old"], reports: [[{ ...INJECTION, code: "run(name, 1)" }]] })).toEqual([
    "open critical old",
  ]);
});

test.for([
  ["return  eval(text)", "\treturn eval( text )", true],
  ["eval(text)", "x = eval(text) + 1", true],
  ["if a:\n  b()", "if a:", true],
  ["eval(text)", "import db", false],
  ["db", "import db", false],
  ["", "", false],
])("%j quotes %j: %s", ([quote, line, expected]) => {
  expect(quotes(quote, line)).toBe(expected);
});

test.for([
  ["    async def share(self, total):", "share"],
  ["export default function* share(total) {", "share"],
  ["export const share = (total) => {", "share"],
  ["  async share(total: number): Promise<number> {", "share"],
  ["func (l *Ledger) Share(total int) int {", "Share"],
  ["pub(crate) fn share<T>(total: T) -> T {", "share"],
  ["    public static List<Integer> share(int total) throws IOException {", "share"],
  ["static int share(int total,", "share"],
  ["RATE = 0.2", "RATE"],
  ["    rate = share(total)", undefined],
  ["  if (share(total)) {", undefined],
  ["    return share(total)", undefined],
])("removing %j takes away the name %s", ([text, name]) => {
  const words = (...marks) =>
    oldNamesOf(
      "a",
      "a",
      marks.map((mark) => ({ mark, text })),
    ).map(({ word }) => word);
  expect([words("-"), words("-", "+")]).toEqual([name ? [name] : [], []]);
});
