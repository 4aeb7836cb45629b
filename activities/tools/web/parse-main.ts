// The thread that turns one page or PDF into text.
import { parentPort, workerData } from "node:worker_threads";
import type { PageSource, WebPage } from "./extract.js";

async function fromHtml(html: string, url: string): Promise<Omit<WebPage, "url">> {
  const { Defuddle } = await import("defuddle/node");
  // linkedom does not supply the elements that HTML lets a page leave out.
  const whole = /<body[\s>]/i.test(html) ? html : `<html><body>${html}</body></html>`;
  // With `useAsync`, it would call other sites' APIs itself, past the guard.
  const { title, content } = await Defuddle(whole, url, { markdown: true, useAsync: false, removeImages: true });
  return { title, text: content };
}

async function fromPdf(bytes: Uint8Array): Promise<Omit<WebPage, "url">> {
  const { extractText, getDocumentProxy, getMeta } = await import("unpdf");
  const pdf = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 });
  const pages = (await extractText(pdf)).text.map((text, index) => text.trim() && `[page ${index + 1}]\n${text}`);
  return { title: String((await getMeta(pdf)).info.Title ?? ""), text: pages.filter(Boolean).join("\n\n") };
}

const markup: PageSource = workerData;
parentPort?.postMessage(await ("pdf" in markup ? fromPdf(markup.pdf) : fromHtml(markup.html, markup.url)));
