import fc from "fast-check";
import { parseHTML } from "linkedom";
import { marked } from "marked";
import { expect, test } from "vitest";
import { markdownOf, sarifOf } from "../../dist/lib/client/index.js";
import { markdownText } from "../../dist/lib/kinds/scan/markdown-text.js";
import { subjectOf } from "../../dist/lib/kinds/scan/queries/subject.js";
import { sarifProblems } from "../support/scans.js";

const SETUP = { repository: "/r", folder: "", branch: "main", preset: "review" };
const MARKUP =
  "<img src=x> ![a](http://a.example/i) [b](c) @octocat #12 GH-3 www.a.example a@b.example :tada: $x$ ``` | </details> {0}";

const finding = (more = {}) => ({
  ...{ fingerprint: "abc", path: "a.py", line: 2, severity: "high", message: "Divides by zero.", code: "a / b" },
  ...{ state: "new", verdict: "confirmed", ...more },
});

function scanOf(findings, more = {}, setup = {}) {
  return {
    ...{ status: "completed", cause: null, title: "Scan", usage: { cost_usd: 0.25 }, findings },
    range: { branch: "main", from: "1".repeat(40), to: "2".repeat(40) },
    coverage: { reviewed: ["a.py"], skipped: [], incomplete: [] },
    ...subjectOf({ ...SETUP, ...setup }, "2".repeat(40)),
    ...more,
  };
}

function sarifRun(scan) {
  const log = sarifOf(scan, "1.0.0");
  expect(sarifProblems(log)).toEqual([]);
  return log.runs[0];
}

const rendered = (markdown) => parseHTML(`<html><body>${marked(markdown)}</body></html>`).document.body;
const tagsOf = (body) => [...new Set([...body.querySelectorAll("*")].map(({ localName }) => localName))].sort();

/** GitHub looks for mentions, references and addresses in all text but code. */
function proseOf(body) {
  const copy = body.cloneNode(true);
  for (const code of copy.querySelectorAll("code")) code.remove();
  return copy.textContent;
}

const NOT_COUNTED = [
  finding({ state: "fixed", message: "Gone." }),
  finding({ state: "dismissed", dismissal_reason: "Intended." }),
  finding({ verdict: "rejected", verdict_reason: "The caller checks." }),
  finding({ introduced: false }),
];

test("only what counts against a check is an alert, with its verdict, snippet, duplicates and fix", () => {
  const fixed = finding({
    duplicates: [{ path: "b c.py", line: 7, message: "The same." }],
    fix: { branch: "outlast/fix-abc", proved: true, run: "r" },
  });
  const unsure = finding({ verdict: "unsure", verdict_reason: "No caller is in sight.", severity: "medium" });
  const released = finding({ verdict: undefined, severity: "low", state: "unknown" });
  const { results, properties } = sarifRun(scanOf([...NOT_COUNTED, released, unsure, fixed]));
  expect(results.map(({ level, message }) => [level, message.text])).toEqual([
    ["error", "Divides by zero.\nConfirmed.\nA proved fix is on the branch `outlast/fix-abc`."],
    ["warning", "Divides by zero.\nUnsure: No caller is in sight."],
    ["note", expect.stringContaining("Unverified.\nIts line has changed")],
  ]);
  expect(results.map(({ locations }) => locations[0].physicalLocation.region.snippet?.text)).toEqual([
    "a / b",
    "a / b",
    undefined,
  ]);
  expect(results[0].relatedLocations).toMatchObject([
    { physicalLocation: { artifactLocation: { uri: "b%20c.py" }, region: { startLine: 7 } } },
  ]);
  expect(properties.omitted).toEqual({ fixed: 1, dismissed: 1, rejected: 1, there_before: 1 });
});

test("a rule has the finding's category or else the preset's, and only a security rule has a security severity", () => {
  const rulesOf = (findings, setup?) =>
    sarifRun(scanOf(findings, {}, setup)).tool.driver.rules.map(({ id, properties }) => [id, properties]);
  expect(rulesOf([finding(), finding(), finding({ category: "security", severity: "low" })])).toEqual([
    ["outlast/correctness/high", { tags: ["correctness"] }],
    ["outlast/security/low", { tags: ["security"], "security-severity": "2.0" }],
  ]);
  expect(rulesOf([finding()], { preset: undefined, prompt: "Locks" })).toEqual([["outlast/high", { tags: [] }]]);

  const secret = scanOf([finding({ code: "(not shown)", verdict: "unverified" })]);
  expect(sarifRun(secret).results[0].ruleId).toBe("outlast/security/high");
  expect(JSON.stringify(sarifOf(secret, "1")) + markdownOf(secret)).not.toMatch(/snippet|not shown|Unverified/);
});

test("each question and folder uploads to a category of its own, whatever the clone and branch", () => {
  const idOf = (setup) => sarifRun(scanOf([], {}, setup)).automationDetails.id;
  const setups = [{}, { preset: "security" }, { folder: "db é/" }, { prompt: "a/b" }, { prompt: "a/c" }];
  const ids = setups.map(idOf);
  expect(ids.slice(0, 3)).toEqual(["outlast/review/", "outlast/security/", "outlast/review/db%20%C3%A9/"]);
  expect(new Set(ids.map((id) => id.slice(0, id.lastIndexOf("/")))).size).toBe(setups.length);
  expect(idOf({ repository: "/other", branch: "work", since: "main" })).toBe(ids[0]);
});

test("a summary has the outcome first, and folds what does not count", () => {
  const summary = markdownOf(scanOf([...NOT_COUNTED, finding({ verdict_reason: "`main` passes 0." })]), {
    failOn: "high",
  });
  const body = rendered(summary);
  const texts = (selector) => [...body.querySelectorAll(selector)].map(({ textContent }) => textContent.trim());
  expect(texts("h2, h3, pre, body > p")).toEqual([
    "Outlast: 1 finding (1 high)",
    "The check fails: 1 finding of at least high severity.",
    "Reviewed 1 of 1 file at 11111111..22222222. Question: review. Cost: $0.25.",
    ...["High: a.py:2", "Divides by zero.", "a / b", "Confirmed: main passes 0.", "correctness · abc"],
  ]);
  expect(texts("summary").join()).toBe(
    "Fixed (1),There before this change (1),Rejected by the verifier (1),Dismissed (1),Reviewed (1)",
  );
  expect(summary).toMatch(/The caller checks.*Intended/s);

  expect(markdownOf(scanOf(NOT_COUNTED))).toMatch(/^## Outlast: no findings\n/);
  const failed = { status: "failed", cause: "The key was refused.", range: undefined, coverage: undefined };
  expect(markdownOf(scanOf(undefined, failed), { failOn: "high" })).toBe(
    "## Outlast: the review is incomplete\n\n**The scan did not finish.** The key was refused.",
  );
});

test("a model's and a repository's text stays text in a summary and in a comment", () => {
  const text = `${MARKUP}\n\n# Title\n\`\`\`\n- item`;
  const all = { path: text, message: text, code: text, verdict_reason: text, dismissal_reason: text };
  const more = { duplicates: [{ ...all, line: 1 }], fix: { branch: null, proved: false, run: "r", cause: text } };
  const findings = [finding(more), ...NOT_COUNTED].map((each) => ({ ...each, ...all }));
  const unread = [{ path: text, reason: text }];
  const coverage = { reviewed: [text], skipped: unread, incomplete: unread };
  const scan = scanOf(findings, { cause: text, remark: text, coverage }, { prompt: text, folder: `${text}/` });

  const summary = rendered(markdownOf(scan));
  expect(tagsOf(summary).join(" ")).toBe("code details h2 h3 li p pre strong sub summary ul");
  expect(summary.querySelectorAll("body > details")).toHaveLength(7);
  const { message } = sarifRun(scan).results[0];
  const comment = rendered(message.markdown);
  expect(tagsOf(comment)).toEqual(["code", "p"]);
  expect([comment.textContent, message.text]).toEqual([
    expect.stringContaining(" {0} "),
    expect.stringContaining("{{0}}"),
  ]);
  for (const body of [summary, comment]) expect(proseOf(body)).not.toMatch(/[@#<|]|GH-3|example|tada|\$x/);
});

test("any words render as themselves", () => {
  const pieces = [..."`*_~[]()<>&#@|\\!-+=.: \n\"'1a", "```", "&amp;", "http://", "www.", "<b>", "`a b`"];
  const visible = (text) => text.replace(/[`\s]/g, "");
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 10 }), (text) => {
      fc.pre(!/`{11}/.test(text));
      const body = rendered(markdownText(text, 1000));
      expect(tagsOf(body).filter((tag) => tag !== "p" && tag !== "code")).toEqual([]);
      expect(visible(body.textContent)).toBe(visible(text));
    }),
    { numRuns: 2000, seed: 1 },
  );
});

test("a summary of any size fits in a comment, and says what it leaves out", () => {
  const long = "é<b> ".repeat(2000);
  const many = (more) => Array.from({ length: 200 }, () => finding({ message: long, path: long, ...more }));
  const unread = many().map(({ path }) => ({ path, reason: long }));
  const coverage = { reviewed: unread.map(({ path }) => path), skipped: unread, incomplete: unread };
  const findings = [{}, { state: "fixed" }, { state: "dismissed" }, { verdict: "rejected" }, { introduced: false }];
  const summary = markdownOf(scanOf(findings.flatMap(many), { coverage, cause: long, remark: long }));
  expect(Buffer.byteLength(summary)).toBeLessThan(65_536);
  const shown = rendered(summary).querySelectorAll("h3").length;
  expect(summary).toContain(`\n\n… and ${200 - shown} more`);
  expect(summary).toMatch(/^## Outlast: 200 findings.*<\/details>$/s);
});
