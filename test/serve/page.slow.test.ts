import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { call, held, say, together } from "../support/model-server.js";
import { CART, night, scriptNight, TASKS } from "../support/night.js";
import { CHROMIUM, openPage } from "../support/page.js";
import { reservePort } from "../support/ports.js";
import { startServer } from "../support/server.js";
import { test } from "../support/stack.js";

const inChromium = test.skipIf(!existsSync(CHROMIUM) && !process.env.CI);
const button = (within, name) => within.getByRole("button", { name, exact: true });
const shows = (within, text) => within.getByText(text).first().waitFor();
const fits = (page) => page.evaluate("document.documentElement.scrollWidth <= innerWidth");

async function withPage(stack, size, use) {
  const port = String(await reservePort());
  const serve = () => startServer(stack, "--port", port);
  const session = { server: await serve(), serve };
  const { page, problems, close } = await openPage(session.server, size);
  try {
    await use(page, session);
    expect(problems).toEqual([]);
  } finally {
    await close();
    await session.server.stop();
  }
}

inChromium.for(["phone", "desk"])(
  "a morning on a %s, across a restart of the server (needs Chromium)",
  { timeout: 180_000 },
  async (size, { stack }) => {
    const { runs, scans } = stack.outlast;
    scriptNight(stack);
    const { ids, git } = await night(stack);
    await withPage(stack, size, async (page, session) => {
      const card = (name) => page.getByRole("article", { name });
      // On a phone with a thumb, and at a desk with the keyboard.
      const press = (target) => (size === "phone" ? target.tap() : target.press("Enter"));
      const confirm = (name) => press(button(page.getByRole("dialog"), name));

      await press(button(card(TASKS.question), "Skip weekends"));
      await card(TASKS.question).waitFor({ state: "detached" });
      expect(await stack.reaches(ids.question, "completed")).toMatchObject({
        answer: expect.stringMatching(/: Skip weekends$/),
      });
      expect(await fits(page)).toBe(true);

      await session.server.stop("SIGKILL");
      await shows(page, "Reconnecting");
      await runs.wait((await runs.start(TASKS.question, { model: "local/m", id: size })).id);
      session.server = await session.serve();
      await card(TASKS.question).waitFor();
      await runs.stop(size);

      await card(TASKS.approval).locator(".added .hljs-title").first().waitFor();
      expect(await card(TASKS.approval).locator(".added").innerText()).toContain("item.price * item.quantity");
      await press(button(card(TASKS.approval), "Approve"));
      await stack.reaches(ids.approval, "completed");
      expect(stack.readFile("cart.js")).toContain("item.quantity");

      await shows(card("oranges"), "It changed the tests");
      await press(button(card("oranges"), "Approve"));
      await stack.reaches(ids.work, "completed");

      await press(button(card(TASKS.failure), "Resume"));
      await page.getByLabel("A hint for the agent").fill("Use the sandbox key.");
      await confirm("Resume");
      await stack.reaches(ids.failure, "completed");
      expect(JSON.stringify(stack.model.requests.at(-1).messages)).toContain("Use the sandbox key.");

      await press(button(card("ledger.py:2"), "Dismiss"));
      await confirm("Dismiss");
      await shows(page, "Nothing needs you");
      expect(await scans.findings()).toMatchObject([{ state: "dismissed" }]);

      await press(page.getByRole("link", { name: TASKS.approval }).first());
      await press(button(page, "Undo"));
      await shows(page.getByRole("dialog"), "cart.js");
      await confirm("Undo");
      await button(page, "Redo").waitFor();
      expect(stack.readFile("cart.js")).toBe(CART);

      await press(page.getByRole("navigation").getByRole("link", { name: "Runs" }));
      await page.getByRole("searchbox").fill(`pears ${ids.work}`);
      await shows(page, "1 of 1");
      await press(page.getByRole("link", { name: "3 tasks" }));
      await press(page.getByRole("link", { name: "Changes" }));
      await shows(page.locator(".added"), "One to a line.");
      expect(await fits(page)).toBe(true);
      await press(button(page, "Merge"));
      await confirm("Merge");
      await shows(page, "Merged into main.");
      await button(page, "Merge").waitFor({ state: "detached" });
      expect(git("show", "main:stock.txt")).toBe("oranges");
      expect(stack.readFile("list.txt")).toBe("apples\npears\n");
      // The two mornings share a store, so only the last leaves a finding open.
      if (size === "phone") return;

      await press(page.getByRole("link", { name: "Findings" }));
      await press(page.getByRole("button", { name: "Dismissed" }));
      await press(button(card("ledger.py:2").filter({ has: page.getByTitle(stack.dir) }), "Restore"));
      await shows(page, "Restored.");
      await press(page.getByRole("button", { name: "Open" }));
      await press(button(page, "Fix"));
      await page.getByLabel("The command that runs your tests").fill("sh check.sh");
      await page.getByLabel("Model").fill("local/m");
      await confirm("Start");
      await page.waitForURL(/#\/runs\//);
      expect(await runs.get(page.url().split("/").at(-1))).toMatchObject({
        kind: "fix",
        finding: { path: "ledger.py" },
      });
    });
  },
);

inChromium(
  "a run is started, followed and steered, and its model's text stays text (needs Chromium)",
  async ({ stack }) => {
    const markup = '<img id="markup" src="x"> ![logo](http://127.0.0.1:9/logo.png) [docs](javascript:alert(1))';
    const reads = Array.from({ length: 45 }, (_, n) => together(say(`Step ${n + 1}.`), call("ls", { path: `${n}` })));
    const last = held(call("ls"));
    const command = "echo first; until [ -e go ]; do sleep 0.1; done";
    stack.model.script([...reads, call("run_shell", { command }), last, say(markup), say("Goodbye.")]);
    await withPage(stack, "desk", async (page, { server }) => {
      await page.getByRole("link", { name: "New", exact: true }).click();
      await page.getByRole("textbox", { name: "Task" }).fill(`Look around ${markup}`);
      await page.getByLabel("Model").fill("local/m");
      await page.reload();
      await page.getByLabel("Edits and commands").selectOption("auto");
      await page.getByLabel("Folder").fill(stack.outside);
      await button(page, "Start").click();
      await shows(page.getByRole("alert"), stack.dir);
      await page.getByLabel("Folder").fill(stack.dir);
      await button(page, "Start").click();

      await page.getByText("first", { exact: true }).waitFor();
      stack.writeFile("go", "");
      await last.reached;
      await page.getByRole("textbox").fill("Be brief.");
      await page.getByRole("textbox").press("Control+Enter");
      await shows(page.locator(".user"), "Be brief.");
      last.release();
      await shows(page.locator(".answer"), "![logo]");
      expect(await page.locator("#markup, .answer img, .answer a").count()).toBe(0);

      await stack.reaches(page.url().split("/").at(-1), "completed");
      await page.reload();
      await shows(page.locator(".answer"), "![logo]");
      expect(await page.getByText("Step 1.").count()).toBe(0);
      await button(page, "Show earlier steps").click();
      await shows(page, "Step 1.");
      const steps = reads.map(({ text }) => text);
      expect(await page.locator(".narration").allInnerTexts()).toEqual(steps);

      await page.getByRole("textbox").fill("Thanks.");
      await button(page, "Send").click();
      await shows(page.locator(".answer"), "Goodbye.");

      // Another server of the user's gets the cookie, and links to the run as a notification does.
      const run = page.url();
      expect(run).not.toMatch(/token|key/);
      const received = [];
      const other = createServer(({ headers }, response) => {
        received.push(headers);
        response.setHeader("Content-Type", "text/html").end(`<a href="${run.replace("/#", "/?key=junk#")}">Open</a>`);
      });
      await once(other.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => void other.close());
      const tab = await page.context().newPage();
      await tab.goto(`http://127.0.0.1:${other.address().port}`);
      const [{ cookie }] = received;
      expect([cookie, await tab.evaluate("localStorage.length")]).toEqual([expect.stringMatching(/^outlast-/), 0]);
      expect((await server.send("/api/runs", { headers: { cookie } })).status).toBe(401);
      await tab.getByRole("link").click();
      await shows(tab.locator(".answer"), "Goodbye.");
    });
  },
);
