// The page in a real browser.
import { chromium } from "playwright-core";

export const CHROMIUM = "/usr/bin/chromium";
export const SIZES = {
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true, colorScheme: "dark" },
  desk: { viewport: { width: 1280, height: 800 }, colorScheme: "light" },
};

/** Signs in by the printed link. `problems` gathers the page's errors, and whatever it asks of another origin. */
export async function openPage({ url, link }, size) {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  const page = await (await browser.newContext(SIZES[size])).newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
  await page.goto(link);
  return { page, problems, close: () => browser.close() };
}
