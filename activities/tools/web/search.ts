import { unescape as percentDecoded } from "node:querystring";
import { EnvHttpProxyAgent, fetch, type RequestInit } from "undici";
import { z } from "zod";
import type { Endpoint, Tokens, Usage, Variables } from "#engine";
import { endpointOf, messageOf, NO_TOKENS, oneLine, proxiesOf, ToolError, tokensIn, withTimeout } from "#engine";
import { modelFacts } from "../../../lib/system/prices.js";
import { requestCounted } from "../../runtime/model-calls.js";
import type { ToolContext } from "../tool.js";
import { fetchError } from "./download.js";

const TIMEOUT_MS = 60_000;
/** What one grounded answer is counted as, on top of its tokens. */
const GROUNDING_USD = 0.035;

export interface SearchResults {
  summary: string;
  hits: Array<{ url: string; title: string; snippet?: string }>;
}

type SearchContext = Pick<ToolContext, "store" | "run" | "settings" | "signal">;

const text = z.string().catch("");
const count = z.number().default(0);

const searxngReply = z.object({
  results: z.array(z.object({ url: text, title: text, content: text })),
  unresponsive_engines: z.array(z.array(z.unknown())).default([]),
});

const geminiReply = z.object({
  candidates: z
    .array(
      z.object({
        content: z.object({ parts: z.array(z.object({ text })).default([]) }).optional(),
        groundingMetadata: z
          .object({ groundingChunks: z.array(z.object({ web: z.object({ uri: text, title: text }).optional() })) })
          .partial()
          .optional(),
      }),
    )
    .default([]),
  usageMetadata: z.object({ promptTokenCount: count, candidatesTokenCount: count, thoughtsTokenCount: count }),
});

export async function searxng(query: string, context: SearchContext): Promise<SearchResults> {
  const url = URL.parse(context.settings.OUTLAST_SEARXNG_URL ?? "");
  if (!url) throw new ToolError("Search is not set up: OUTLAST_SEARXNG_URL is no longer an address.");
  url.pathname = url.pathname.replace(/(\/search)?\/*$/, "/search");
  url.searchParams.set("q", query);
  url.searchParams.set("format", "json");
  // `fetch` refuses an address that holds a password, in words that repeat it.
  const login =
    (url.username || url.password) && Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString("base64");
  const headers = login ? { authorization: `Basic ${login}` } : undefined;
  url.username = "";
  url.password = "";
  const forbidden = "Its settings.yml must list json under search.formats.";
  const init = { headers, signal: withTimeout(context.signal, TIMEOUT_MS) };
  const { results, unresponsive_engines: down } = await request(url, init, searxngReply, context, forbidden);
  if (results.length === 0 && down.length > 0)
    throw new ToolError(
      `The search engines did not answer: ${oneLine(down.map((why) => why.join(": ")).join(", "), 300)}`,
    );
  return { summary: "", hits: results.map(({ url, title, content }) => ({ url, title, snippet: content })) };
}

/** Grounding is offered only by Gemini's own API, which lies one level above its OpenAI-compatible one. */
export async function gemini(query: string, context: SearchContext): Promise<SearchResults> {
  const endpoint = geminiEndpoint(context.settings);
  const url = new URL(`${endpoint.url.replace(/(\/openai)?\/*$/, "")}/models/${endpoint.id}:generateContent`);
  const body = JSON.stringify({
    contents: [{ role: "user", parts: [{ text: `Search the web and report briefly what sources say on: ${query}` }] }],
    tools: [{ googleSearch: {} }],
  });
  const headers = { "content-type": "application/json", "x-goog-api-key": String(endpoint.key) };
  const { price } = await modelFacts(context.store.home, endpoint);
  const usageOf = (tokens: Tokens): Usage => {
    const cost = price?.cost(tokens) ?? null;
    return { ...tokens, cost_usd: cost === null ? null : cost + GROUNDING_USD };
  };
  const signal = withTimeout(context.signal, TIMEOUT_MS);
  const init = { method: "POST", headers, body, redirect: "error", signal } as const;
  const estimate = usageOf({ ...NO_TOKENS, input_tokens: tokensIn(body.length) });
  const { candidates } = await requestCounted(context, { model: endpoint.name, estimate, signal }, async () => {
    const { candidates, usageMetadata: used } = await request(url, init, geminiReply, context, "Check GEMINI_API_KEY.");
    const usage = usageOf({
      ...NO_TOKENS,
      input_tokens: used.promptTokenCount,
      output_tokens: used.candidatesTokenCount + used.thoughtsTokenCount,
      reasoning_tokens: used.thoughtsTokenCount,
    });
    return { candidates, usage };
  });

  const { content, groundingMetadata } = candidates[0] ?? {};
  const sources = groundingMetadata?.groundingChunks?.flatMap(({ web }) => web ?? []) ?? [];
  const summary = content?.parts.map((part) => part.text).join("") ?? "";
  return {
    summary:
      summary && sources.length === 0 ? `No source backs this, so it is a model's recollection: ${summary}` : summary,
    hits: sources.map(({ uri, title }) => ({ url: uri, title })),
  };
}

/** A run that was resumed from another shell may have lost the key. */
function geminiEndpoint(settings: Variables): Endpoint {
  try {
    return endpointOf("gemini", settings);
  } catch (error) {
    throw new ToolError(`Search is not set up: ${messageOf(error)}`);
  }
}

/** The user chose these addresses, so they are not guarded. */
async function request<T>(
  url: URL,
  init: RequestInit & { signal: AbortSignal },
  schema: z.ZodType<T>,
  { settings }: SearchContext,
  whenForbidden: string,
): Promise<T> {
  const dispatcher = new EnvHttpProxyAgent(proxiesOf(settings));
  try {
    const response = await fetch(url, { ...init, dispatcher });
    const body = await response.json().catch(() => undefined);
    const { data } = schema.safeParse(body);
    if (response.ok && data) return data;
    if (response.ok) throw new ToolError(`${url.host} did not answer with search results.`);
    const said = z.object({ error: z.object({ message: text }) }).safeParse(body).data?.error.message;
    const why = said ?? (response.status === 403 ? whenForbidden : "");
    throw new ToolError(oneLine(`The search failed with HTTP status ${response.status}. ${why}`, 400));
  } catch (error) {
    throw fetchError(url.host, init.signal.aborted ? init.signal.reason : error);
  } finally {
    await dispatcher.destroy();
  }
}
