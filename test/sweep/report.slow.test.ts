import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { parse } from "csv-parse/sync";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { sweepPage } from "../../dist/cli/sweep/report-page.js";
import { test, tool } from "../support/pooled-stack.js";

const CHROMIUM = "/usr/bin/chromium";
const inChromium = test.skipIf(!existsSync(CHROMIUM) && !process.env.CI);
const MARKUP = '<b id="markup">bold</b> & "more"';

/** Opens a report offline, and fails if it asks for anything, logs an error or has made markup of a user's text. */
async function open(stack, folder, check) {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  try {
    const page = await browser.newPage({ offline: true, viewport: { width: 390, height: 800 } });
    const url = pathToFileURL(stack.path(`${folder}/report.html`)).href;
    const heard = [];
    page.on("request", (request) => heard.push(request.url()));
    page.on("console", (message) => heard.push(message.text()));
    await page.goto(url);
    await check(page);
    expect(heard).toEqual([url]);
    expect(await page.locator("#markup").count()).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(390);
  } finally {
    await browser.close();
  }
}

inChromium("in Chromium, a sweep's page has its charts and leads to single runs", async ({ stack }) => {
  const questions = [
    { question: MARKUP, answer: "-4" },
    { question: "=1+1", answer: "@two" },
  ];
  stack.writeFile("questions.json", JSON.stringify(questions));
  const design = ["-s", "vote", "-f", "noisy@local:0.7*3", "--drop", "0", "--drop", "2", "--drop-after", "0"];
  const sweep = await stack.json("sweep", "questions.json", ...design, "--seed", "1", "--out", "out");
  const { stdout } = await stack.cli("report", sweep.id);
  expect(stdout).toMatch(/vote .* 2 of 3 .*test Outlast, not any model/s);
  expect((await stack.cli("wait", sweep.id)).stdout).toBe(stdout);

  const trials = parse(stack.readFile("out/trials.csv"), { columns: true, bom: true });
  expect(trials).toHaveLength(6);
  expect(trials[0].scoring).toBe("exact number");
  expect(trials).toContainEqual(expect.objectContaining({ question_text: MARKUP, expected: "-4" }));
  expect(trials).toContainEqual(expect.objectContaining({ question_text: "'=1+1", expected: "'@two" }));
  expect((await stack.cli("report", trials[0].run)).exitCode).toBe(0);

  await open(stack, "out", async (page) => {
    const points = (figure) => page.locator("figure").nth(figure).locator(".role-mark.mark-symbol path").count();
    expect([await points(0), await points(1), await points(2)]).toEqual([2, 3, 2]);
    await page.getByRole("link", { name: "Runs of c1" }).click();
    expect(await page.locator("#items > :visible").count()).toBe(2);
  });

  const [first] = await stack.outlast.sweeps.trials(sweep.id);
  const many = Array.from({ length: 30_000 }, (_, trial) => ({ ...first, trial, grade: "right" }));
  many.push({ ...many[0], trial: 30_000, grade: "errored", cause: "The one failure" });
  const files = await sweepPage(stack.outlast, { ...sweep, scoring: { by: "judge", model: "sonnet" } }, many);
  expect(files["report.html"].length).toBeLessThan(1_000_000);
  expect(files["report.html"]).toMatch(/model-judged, by sonnet.*The one failure/s);
});

inChromium("in Chromium, a fleet's page has a lane for each agent and marks who went dark", async ({ stack }) => {
  const { id } = await stack.outlast.fleets.start(MARKUP, { fleet: "mock@local:42*4", drop: 1 });
  const { victims } = await stack.outlast.runs.wait(id);
  await stack.cli("report", id);
  await open(stack, `report-${id}`, async (page) => {
    expect(await page.locator("h1").textContent()).toBe(MARKUP);
    expect(await page.locator("svg text", { hasText: /^a\d mock/ }).count()).toBe(4);
    expect(await page.locator('svg path[aria-label^="went dark"]').count()).toBe(1);
  });
  expect(stack.readFile(`report-${id}/timeline.csv`)).toContain(`${victims[0]},went dark`);
});

test("a coding run's timeline marks a failed tool, and a report overwrites only a report", async ({ stack }) => {
  const { run } = await stack.calls([tool("view_file", { path: MARKUP })]);
  stack.writeFile("mine/timeline.csv", "mine");
  expect(await stack.cli("report", run.id, "--out", "mine")).toMatchObject({ exitCode: 2 });
  expect(stack.readFile("mine/timeline.csv")).toBe("mine");

  for (const _ of ["first", "again"]) expect((await stack.cli("report", run.id, "--out", "out")).exitCode).toBe(0);
  expect(stack.readFile("out/report.html")).toContain('aria-label="tool error: view_file &lt;b');
  expect(stack.readFile("out/report.html")).not.toContain("<b id=");
});
