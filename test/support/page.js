// The real server, and the page in a real browser.
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { reservePort } from "./ports.js";

export const CHROMIUM = "/usr/bin/chromium";
export const SIZES = {
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true, colorScheme: "dark" },
  desk: { viewport: { width: 1280, height: 800 }, colorScheme: "light" },
};

/** `user` is a stack or a bench. */
export async function serve(user, port) {
  const server = user.cli("serve", "--port", String(port ?? (await reservePort())), "--json");
  const [line] = await once(createInterface(server.stdout), "line");
  const { url, token } = JSON.parse(line);
  const stop = async (signal = "SIGTERM") => {
    server.kill(signal);
    await server.catch(() => undefined);
  };
  return { origin: new URL(url).origin, port: new URL(url).port, token, stop };
}

/** Signs in by the printed link. `problems` gathers the page's errors, and whatever it asks of another origin. */
export async function openPage({ origin, token }, size) {
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  const page = await browser.newPage(SIZES[size]);
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(origin) || problems.push(request.url()));
  await page.goto(`${origin}/?token=${token}`);
  return { page, problems, close: () => browser.close() };
}
