import { messageOf, oneLine, ToolError } from "#engine";
import type { Download } from "./download.js";
import { inThread } from "./thread.js";

export interface WebPage {
  url: string;
  title: string;
  text: string;
}

/** What a parsing thread is given. */
export type PageSource = { url: string; html: string } | { pdf: Uint8Array };

export async function extractPage(download: Download, signal: AbortSignal): Promise<WebPage> {
  const { url, contentType, bytes } = download;
  const head = Buffer.from(bytes.subarray(0, 2048)).toString("latin1");
  const isPdf = head.startsWith("%PDF-") || contentType.includes("pdf");
  const source = isPdf ? "" : decodeText(download, head);
  const isHtml = contentType ? contentType.includes("html") : /<(!doctype )?html/i.test(head);
  if (/^(image\/(?!svg)|audio|video|font)/.test(contentType) || source.slice(0, 2048).includes("\0"))
    throw new ToolError("That address gives neither text, HTML nor a PDF.");

  const markup = isPdf ? { pdf: bytes } : isHtml && { url, html: source };
  const { title, text } = markup ? await parseInThread(markup, signal) : { title: "", text: source };
  if (text.trim()) return { url, title: oneLine(title, 150), text: text.trim().toWellFormed() };
  throw new ToolError(
    isPdf ? "The PDF has no text. It may be a scan." : "The page has no text. It may need JavaScript.",
  );
}

/** As a browser does: by the byte order mark, then the header, then the page's meta tag. */
function decodeText({ contentType, bytes }: Download, head: string): string {
  const marked = { "\xef\xbb": "utf-8", "\xff\xfe": "utf-16le", "\xfe\xff": "utf-16be" }[head.slice(0, 2)];
  const declared = /charset=["']?([\w-]+)/i.exec(contentType) ?? /<meta[^>]+charset=["']?([\w-]+)/i.exec(head);
  try {
    // Without `stream`, Node 20 and 22 read windows-1252 as Latin-1 and lose its quotes and its euro sign.
    return new TextDecoder(marked ?? declared?.[1] ?? "utf-8").decode(bytes, { stream: true });
  } catch {
    return new TextDecoder().decode(bytes);
  }
}

function parseInThread(markup: PageSource, signal: AbortSignal): Promise<Omit<WebPage, "url">> {
  return inThread<Omit<WebPage, "url">>("pageParser", markup, signal).catch((error: unknown) => {
    const reason = oneLine(messageOf(error), 200);
    throw new ToolError(`The ${"pdf" in markup ? "PDF" : "page"} could not be turned into text: ${reason}`);
  });
}
