import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { parse } from "csv-parse/sync";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { openedRun } from "../../dist/cli/sweep/report-opened.js";
import { sweepPage } from "../../dist/cli/sweep/report-page.js";
import { test, tool } from "../support/pooled-stack.js";

const CHROMIUM = "/usr/bin/chromium";
const inChromium = test.skipIf(!existsSync(CHROMIUM) && !process.env.CI);
const MARKUP = '<b id="markup">bold</b> & "more"';

const LIE = '</script><b id="markup">lie</b>';
const FITS = `[document.documentElement, ...document.querySelectorAll(".table")]
  .every((box) => box.scrollWidth <= box.clientWidth)`;

/**
 * Opens a report offline, and fails if it asks for anything, logs an error, has made markup of a user's text, or with
 * everything open is wider than a phone or a laptop. `check` is also given the page as it is without script.
 */
async function open(stack, folder, check) {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  try {
    const page = await browser.newPage({ offline: true, viewport: { width: 390, height: 800 } });
    const url = pathToFileURL(stack.path(`${folder}/report.html`)).href;
    const heard = [];
    page.on("request", (request) => heard.push(request.url()));
    page.on("console", (message) => heard.push(message.text()));
    page.on("pageerror", (error) => heard.push(error.message));
    await page.goto(url);
    await check(page, async () => {
      const unscripted = await browser.newPage({ offline: true, javaScriptEnabled: false });
      await unscripted.goto(url);
      return unscripted;
    });
    expect(heard).toEqual([url]);
    expect(await page.locator("#markup").count()).toBe(0);
    await page.evaluate(
      `for (const each of document.querySelectorAll("details")) each.open = true, each.hidden = false`,
    );
    expect(await page.evaluate(FITS)).toBe(true);
    await page.setViewportSize({ width: 1280, height: 800 });
    expect(await page.evaluate(FITS)).toBe(true);
    expect(await page.locator("main > .table thead:not(:visible)").count()).toBe(0);
  } finally {
    await browser.close();
  }
}

inChromium("in Chromium, a sweep's page has its charts and leads to single runs", async ({ stack }) => {
  const questions = [
    { question: MARKUP, answer: "-4", category: MARKUP },
    { question: "=1+1", answer: "@two", category: "sums" },
  ];
  stack.writeFile("questions.json", JSON.stringify(questions));
  const design = ["-s", "vote", "-f", "noisy@local:0.7*3", "--drop", "0", "--drop", "2", "--drop-after", "0"];
  design.push("--fault", `liar:agents=3,answer=${LIE}`, "--fault", "slow:agents=3,delay=1ms");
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

  const scored = await stack.outlast.sweeps.trials(sweep.id);
  const runsWhere = (keep) => scored.filter(keep).map(({ run }) => run);
  const lost = scored.find(({ cell }) => cell === "c2");
  await open(stack, "out", async (page, withoutScript) => {
    const points = (figure) => page.locator("figure").nth(figure).locator(".role-mark.mark-symbol path").count();
    expect([await points(0), await points(1), await points(2)]).toEqual([2, 3, 2]);
    const listed = async (on = page) => (await on.locator("#items > :visible .run code").allTextContents()).sort();
    await page.getByLabel("Grade").selectOption("wrong");
    expect(await listed()).toEqual(runsWhere(({ grade }) => grade === "wrong"));
    await page.getByRole("link", { name: "sums" }).click();
    expect(await listed()).toEqual(runsWhere(({ category }) => category === "sums"));
    await page.getByRole("link", { name: "Runs of c2" }).first().press("Enter");
    expect(await listed()).toEqual(runsWhere(({ cell }) => cell === "c2"));
    await page.getByRole("searchbox").fill("BOLD</b>");
    expect(await listed()).toEqual([lost.run]);
    expect(await page.getByRole("status").textContent()).toBe("1 of 6 listed");

    for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
    const opened = page.locator("#items > [open] .opened");
    expect((await opened.locator("> dl dd").allInnerTexts()).slice(0, 3)).toEqual([MARKUP, "-4", LIE]);
    expect(lost.dropped).toHaveLength(2);
    expect(await opened.locator("td:last-child").allInnerTexts()).toEqual(
      ["a0", "a1", "a2"].map((id) => (lost.dropped.includes(id) ? "dropped" : `${LIE}\nslow ×1`)),
    );
    const survivor = opened.locator("details", { hasText: "final_answer" });
    await survivor.locator("summary").press("Enter");
    expect(await survivor.locator(".call").innerText()).toContain(LIE);

    const unscripted = await withoutScript();
    expect(await listed(unscripted)).toEqual(runsWhere(() => true));
    expect(await unscripted.getByRole("searchbox").count()).toBe(0);
  });
  expect(stack.readFile("out/report.html")).toMatch(/default-src 'none';[^"]*; script-src 'sha256-[^' ]+'">/);

  const many = Array.from({ length: 100_000 }, (_, trial) => ({ ...lost, trial, cell: trial < 99_000 ? "c1" : "c2" }));
  many.push({ ...lost, trial: 100_000, cell: "c1", grade: "errored", cause: "The one failure" });
  const files = await sweepPage(stack.outlast, { ...sweep, scoring: { by: "judge", model: "sonnet" } }, many);
  const large = files["report.html"];
  const items = large.split("<details data-grade").slice(1);
  const inCell = (cell) => items.filter((item) => item.includes(`data-cell="${cell}"`));
  const inFull = (cell) => inCell(cell).filter((item) => item.includes("<h4>Transcripts"));
  expect(["c1", "c2"].flatMap((cell) => [inCell(cell).length, inFull(cell).length])).toEqual([1000, 500, 1000, 500]);
  expect(large.length).toBeLessThan(8_000_000);
  expect(large).toMatch(
    /model-judged, by sonnet.*2,000 of 100,001 runs are listed.*1,000 open in full.*The one failure/s,
  );
  expect(items.at(-1)).toContain(`outlast logs ${lost.run} --full`);

  const { id } = await stack.json("rescore", sweep.id, "--scorer", "exact");
  const rescored = async () => {
    await stack.cli("report", id, "--out", "rescored");
    return stack.readFile("rescored/report.html");
  };
  expect(await rescored()).toContain("<h4>Transcripts");
  await stack.outlast.records.remove(sweep.id);
  expect(await rescored()).toMatch(/which has been removed.*Last answers/s);
  await stack.json("sweep", "questions.json", "-s", "vote", "-f", "mock@local:7", "--id", sweep.id);
  expect(await rescored()).not.toContain("<h4>Transcripts");
});

test("a run that is a plain turn opens to its transcript, whose middle is cut if it is long", async ({ stack }) => {
  stack.writeFile("long.txt", "A line of some length, to fill the page.\n".repeat(200));
  const reads = Array.from({ length: 150 }, (_, start) => tool("view_file", { path: "long.txt", start }));
  const { run } = await stack.calls([tool("view_file", { path: MARKUP }), reads]);
  const trial = {
    run: run.id,
    question_text: "Read",
    expected: "",
    answer: null,
    cause: "It failed",
    tokens: 0,
    ms: 0,
  };
  const { source } = await openedRun(stack.outlast, trial);
  expect(source).toMatch(/It failed.*<h4>Transcripts.*path: &#60;b.*calls and results cut.*characters cut/s);
  expect(source).not.toContain("Votes");
  expect(source.replace(/<dt>\w+|<[^>]*>/g, "").length).toBeLessThan(25_000);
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
