import { fetch, type Response } from "undici";
import { messageOf, oneLine, ToolError } from "#engine";
import { guardedAgent, type Resolver } from "./guard.js";

const MAX_MEGABYTES = 3;
/** Papers with figures are seldom as small as a page. */
const MAX_PDF_MEGABYTES = 20;
export const MAX_REDIRECTS = 5;
const TIMEOUT_MS = 15_000;
const HEADERS = {
  "user-agent": "Mozilla/5.0 (compatible; Outlast)",
  accept: "text/html, text/markdown, text/plain, application/pdf, */*;q=0.5",
};

export interface Download {
  /** After redirects. */
  url: string;
  contentType: string;
  bytes: Uint8Array;
}

interface DownloadOptions {
  hosts: readonly string[];
  signal: AbortSignal;
  resolve?: Resolver;
  timeoutMs?: number;
  megabytes?: number;
  /** Throws for a hop that must not be made. */
  check?(url: URL): void | Promise<void>;
}

/** Gets a page, with every hop guarded. Whatever goes wrong is a `ToolError`. */
export async function download(typed: string, options: DownloadOptions): Promise<Download> {
  const { hosts, resolve, timeoutMs = TIMEOUT_MS } = options;
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = AbortSignal.any([options.signal, timeout]);
  let url = webAddress(typed);
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    await options.check?.(url);
    const dispatcher = guardedAgent(url, hosts, resolve);
    try {
      const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
      const { status, headers, ok } = response;
      const location = status >= 300 && status < 400 && headers.get("location");
      if (ok)
        return {
          url: url.href,
          contentType: headers.get("content-type") ?? "",
          bytes: await bodyOf(response, options.megabytes),
        };
      if (!location) throw new ToolError(`${url.host} answered with HTTP status ${status}.`);
      url = webAddress(location, url);
    } catch (error) {
      if (timeout.aborted) throw new ToolError(`${url.host} did not send the page within ${timeoutMs / 1000} s.`);
      throw fetchError(url.host, error);
    } finally {
      await dispatcher.destroy();
    }
  }
  throw new ToolError(`The address redirects more than ${MAX_REDIRECTS} times.`);
}

/** `fetch` keeps the reason for a failure in its error's cause. */
export function fetchError(host: string, error: unknown): ToolError {
  const cause = (error instanceof TypeError && error.cause) || error;
  if (cause instanceof ToolError) return cause;
  const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
  return new ToolError(`${host} could not be read: ${oneLine(reason, 200)}`);
}

export function webAddress(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    throw new ToolError(`${base ? "The redirect's target" : "That"} is not an http:// or https:// address.`);
  if (url.username || url.password) throw new ToolError("An address may not hold a user name or a password.");
  url.hash = "";
  return url;
}

/** Counted as it arrives and after decompression, since a header may say anything. */
export async function bodyOf({ body, headers }: Response, most?: number): Promise<Uint8Array> {
  const megabytes = most ?? (headers.get("content-type")?.includes("pdf") ? MAX_PDF_MEGABYTES : MAX_MEGABYTES);
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > megabytes * 1_000_000) throw new ToolError(`The page is over ${megabytes} MB, the most that is read.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
