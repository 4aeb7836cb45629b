import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addDismissal, removeDismissals } from "../../dist/lib/kinds/scan/client/team-file.js";
import { ignoredBy, rulesIn, teamReasons } from "../../dist/lib/kinds/scan/queries/team.js";
import { IGNORED_FILE, withTeamDismissals } from "../../dist/lib/kinds/scan/team.js";
import { merged, withVerdicts } from "../../dist/lib/kinds/scan/verdicts.js";

const finding = (name, more) => ({
  ...{ fingerprint: name, path: "a.py", line: 1, code: "run(name)", severity: "high", message: name, state: "new" },
  ...more,
});
const said = (verdict, more) => ({ verdict, reason: "Because.", depends_on: [], ...more });

function after(findings, judgements, more) {
  const verification = { isOn: true, hasChanges: true, keyOf: ({ message }) => message, dismissals: [], ...more };
  const judged = withVerdicts(findings, { ...verification, judgements: new Map(Object.entries(judgements)) });
  return merged(judged).map(({ fingerprint, state, verdict }) => `${fingerprint} ${state} ${verdict}`);
}

test.for([
  ["a rejected one", {}, "rejected"],
  ["a less certain one", {}, "unsure"],
  ["a less severe one", { severity: "low" }, "confirmed"],
  ["one that was there before the change", { introduced: false }, "confirmed"],
])("a finding is not merged into %s", ([, original, verdict]) => {
  const judgements = { a: said(verdict), b: said("confirmed", { duplicate_of: "a" }) };
  expect(after([finding("a", original), finding("b")], judgements)).toEqual([`a new ${verdict}`, "b new confirmed"]);
});

test("duplicates of duplicates are one finding, and two that name each other stay two", () => {
  const of = (name) => said("confirmed", { duplicate_of: name });
  const three = ["a", "b", "c"].map((name) => finding(name));
  expect(after(three, { a: said("confirmed"), b: of("a"), c: of("b") })).toEqual(["a new confirmed"]);
  expect(after(three.slice(0, 2), { a: of("b"), b: of("a") })).toHaveLength(2);
  expect(after([finding("b")], { b: of("a") }, { dismissals: [finding("a")] })).toEqual(["b dismissed confirmed"]);
});

test("a rejected finding is announced once a reviewer reports it in changed code and nobody refutes that", () => {
  const earlier = finding("a", { state: "open", verdict: "rejected", unannounced: true, stale: true });
  expect(after([earlier], {}, { isOn: false })).toEqual(["a open rejected"]);
  expect(after([{ ...earlier, reported: true }], {}, { isOn: false })).toEqual(["a new unverified"]);
  expect(after([earlier], { a: said("unverified") })).toEqual(["a new unverified"]);
  expect(after([{ ...earlier, state: "fixed" }], {})).toEqual([]);
});

test("a finding that its reviewer still reports is not called fixed on a verifier's word", () => {
  const earlier = finding("a", { state: "open", verdict: "confirmed", stale: true });
  expect(after([earlier], { a: said("rejected") })).toEqual(["a fixed rejected"]);
  expect(after([{ ...earlier, reported: true }], { a: said("rejected") })).toEqual(["a open rejected"]);
});

test("a merge ends when a verifier no longer makes it, or the original's file is ignored", () => {
  const duplicate = finding("b", { state: "open", verdict: "confirmed", unannounced: true, duplicate_of: "a" });
  const original = finding("a", { state: "open", verdict: "confirmed" });
  expect(after([original, { ...duplicate, stale: true }], { b: said("confirmed") })).toContain("b new confirmed");
  const ignored = { ...original, state: "dismissed", dismissal_reason: IGNORED_FILE };
  expect(after([ignored, duplicate], {})).toContain("b new confirmed");
});

test("a scan that gives up on a verifier keeps the verdict that there was", () => {
  const earlier = finding("a", { state: "open", verdict: "rejected", unannounced: true, stale: true });
  expect(after([earlier], {}, { hasChanges: false, interruption: "A limit." })).toEqual(["a open rejected"]);
});

test("a teammate's dismissal does not hide another problem that has the same id in this store", () => {
  const entry = {
    id: "a",
    path: "a.py",
    code: "run(name)",
    severity: "high",
    message: "Slow in a loop.",
    reason: "Rare.",
  };
  const team = { ignore: [], dismiss: [entry] };
  const own = [finding("a", { message: "Shell injection." }), finding("b", { message: "Slow in a loop." })];
  expect(own.map(teamReasons(team))).toEqual([undefined, "Rare."]);
  expect([...withTeamDismissals(new Map(), team, own).keys()]).toEqual(["b"]);
  expect(withTeamDismissals(new Map(), team, own.slice(0, 1)).has("a")).toBe(false);
});

const rules = (text) => rulesIn({ name: "scan.toml", bytes: Buffer.from(text) });

test("ignored paths follow .gitignore's rules", () => {
  const paths = [
    "vendor/a.js",
    "web/vendor/b.js",
    "vendor/ours/c.js",
    "x/.a.snap",
    "gen/d.js",
    "x/gen/e.js",
    "vendors.js",
  ];
  expect(paths.filter(ignoredBy(["vendor/", "*.snap", "!vendor/ours", "/gen"]))).toEqual([
    "vendor/a.js",
    "web/vendor/b.js",
    "x/.a.snap",
    "gen/d.js",
  ]);
});

test("a typed dismissal covers its line up to its severity, and a mistake is named", () => {
  const reasonFor = teamReasons(
    rules('\ufeff[[dismiss]]\r\npath = "./a.py"\r\ncode = "run( name )"\r\nreason = "Safe."\r\n'),
  );
  const findings = [{}, { severity: "critical" }, { path: "b.py" }].map((more) => finding("a", more));
  expect(findings.map(reasonFor)).toEqual(["Safe.", undefined, undefined]);
  expect(reasonFor(finding("a", { code: "os.system(cmd) # run(name)" }))).toBeUndefined();
  const entry = '[[dismiss]]\nid = "0123456789ab"\n';
  expect(() => rules(entry)).toThrow("scan.toml, dismiss, item 1, reason: must say why");
  expect(() => rules(`${entry}reason = "Safe."\nignore = ["a"]`)).toThrow("ignore must stand above");
  expect(() => rules('ignored = ["a"]')).toThrow(/"ignored"/);
  expect(() => rules("ignore = [vendor]")).toThrow("scan.toml, line 1");
});

test.for(["\n", "\r\n"])("a dismissal is added and taken out with the rest of the file as it was (%j)", (newline) => {
  const dir = mkdtempSync(join(tmpdir(), "outlast-team-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const path = join(dir, ".outlast/scan.toml");
  const typed = [
    'ignore = ["a"] # Why.',
    "",
    "# Old.",
    "[[dismiss]]",
    'id = "0123456789ab"',
    'reason = "Safe."',
    "",
  ].join(newline);
  mkdirSync(join(dir, ".outlast"));
  writeFileSync(path, typed);
  const [one, two] = ["aaaaaaaaaaaa", "bbbbbbbbbbbb"].map((id) =>
    finding(id, { code: id, message: 'A "[[dismiss]]" # \\ é' }),
  );
  for (const each of [one, two]) addDismissal(dir, each, "Two\n[[dismiss]]\nlines.");
  removeDismissals(dir, one);
  expect([one, two].map(teamReasons(rules(readFileSync(path))))).toEqual([undefined, "Two\n[[dismiss]]\nlines."]);
  removeDismissals(dir, two);
  expect(readFileSync(path, "utf8")).toBe(typed);
});
