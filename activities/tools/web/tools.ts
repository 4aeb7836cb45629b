import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import type { Journaled, Run } from "#engine";
import {
  addressesIn,
  clip,
  echoesQuery,
  echoesRequest,
  FRAME_CHARACTERS,
  isAllowedHost,
  normalizeUrl,
  oneLine,
  plural,
  Ranking,
  redactor,
  rootOf,
  ToolError,
  takeFitting,
  webData,
} from "#engine";
import { turnsUpTo } from "../../../lib/kinds/turn/queries/trace.js";
import { hashOf } from "../../../lib/store/blobs.js";
import type { Store } from "../../../lib/store/store.js";
import { defineTool, searchText, type ToolContext, type ToolResult, toolGroup } from "../tool.js";
import type { WebPage } from "./extract.js";
import type { SearchResults } from "./search.js";

const EXCERPT_CHARACTERS = 1500;
const MAX_HITS = 8;
const MAX_PASSAGES = 5;

const provenance = () => import("./provenance.js");

const url = z
  .string()
  .trim()
  .max(4000)
  .describe("An http:// or https:// address, best copied exactly from the user, a search or a page");

const webSearch = defineTool({
  name: "web_search",
  description: "Search the web. Read a source with fetch_page or read_url before you rely on it.",
  effect: "browse",
  input: z.object({ query: searchText }),
  offered: ({ spec }) => Boolean(spec.search),
  async run({ query }, context) {
    const { summary, hits } = await searchWeb(query, context);
    const listed = hits
      .slice(0, MAX_HITS)
      .map(({ title, url, snippet = "" }) => `${oneLine(title, 150)}\n${url}\n${oneLine(snippet, 300)}`.trim());
    const parts = [clip(summary, context.budget / 2), ...listed].filter(Boolean);
    const found = takeFitting(parts, context.budget - FRAME_CHARACTERS).join("\n\n");
    const links = await (await provenance()).keepLinks(context, sourcesOf(hits, query));
    return {
      text: found ? webData(found) : "The search found nothing. Try other words.",
      details: { summary: plural(listed.length, "source"), links },
    };
  },
});

const fetchPage = defineTool({
  name: "fetch_page",
  description: "Fetch a web page or PDF and see how it begins. All of it can then be searched with search_documents.",
  effect: "browse",
  input: z.object({ url }),
  offered: ({ spec }) => Boolean(spec.web),
  addresses: ({ url }) => [url],
  run: ({ url }, context) => read(context, url, { offset: 0, length: EXCERPT_CHARACTERS, remember: true }),
});

const readUrl = defineTool({
  name: "read_url",
  description: "Read a web page or PDF as text, a part at a time.",
  effect: "browse",
  input: z.object({
    url,
    offset: z.int().min(0).default(0).describe("The character to start at"),
    remember: z.boolean().default(true).describe("Keep it for later searches"),
  }),
  offered: ({ spec }) => Boolean(spec.web),
  addresses: ({ url }) => [url],
  run: ({ url, ...part }, context) => read(context, url, { ...part, length: Infinity }),
});

const searchDocuments = defineTool({
  name: "search_documents",
  description: "Find passages by keyword in the pages that you or any other agent of this run have fetched.",
  effect: "recall",
  input: z.object({ query: searchText, doc_id: z.string().optional().describe("Search only this document") }),
  offered: ({ spec }) => Boolean(spec.web),
  async run({ query, doc_id }, { store, run, budget }) {
    const all = await documentsOf(store, run);
    if (all.length === 0) throw new ToolError("No page has been fetched yet. Fetch one with fetch_page.");
    const documents = doc_id ? all.filter(({ key }) => key === doc_id) : all;
    if (documents.length === 0)
      throw new ToolError(`There is no such document. The documents are ${all.map(({ key }) => key).join(", ")}.`);

    const ranking = new Ranking<string>(query);
    for (const { key, url, blob } of documents) {
      ranking.add(`[${key}] ${oneLine(url, 200)}`, (await store.blobs.get(blob)).toString());
      await setImmediate();
    }
    const best = ranking.best(MAX_PASSAGES).map(({ source, text }) => `${source}\n${text}`);
    const shown = takeFitting(best, budget - FRAME_CHARACTERS);
    return {
      text:
        best.length > 0 ? webData(shown.join("\n\n")) : `Nothing in ${plural(documents.length, "document")} matches.`,
      details: { summary: plural(shown.length, "passage") },
    };
  },
});

export const WEB_TOOLS = toolGroup({ needsLargeWindow: true }, [webSearch, fetchPage, readUrl, searchDocuments]);

async function read(
  context: ToolContext,
  address: string,
  { offset, length, remember }: { offset: number; length: number; remember: boolean },
): Promise<ToolResult> {
  const saved = offset > 0 && !context.scratch ? await savedPage(context, address) : undefined;
  const page = saved ?? (await freshPage(context, address));
  const size = page.text.length;
  if (offset >= size) throw new ToolError(`The text has only ${plural(size, "character")}.`);
  const id = remember && !context.scratch ? await saveDocument(context.store, context.run, page) : undefined;
  if (remember && !saved && context.run.spec.vault) await (await import("../vault/memory.js")).keepPage(context, page);

  const links = saved ? undefined : await (await provenance()).keepLinks(context, linksOf(page, address, context));

  const heading = `${page.title}\n${oneLine(page.url, 300)}\n\n`.trimStart();
  const end = Math.min(size, offset + Math.min(length, context.budget - FRAME_CHARACTERS - heading.length));
  const lines = [
    `${id ? `Document ${id}` : "The page"}, characters ${offset} to ${end} of ${size}.`,
    webData(heading + page.text.slice(offset, end)),
    end < size && `Read on with read_url at offset ${end}${id ? ", or use search_documents" : ""}.`,
  ];
  return {
    text: lines.filter(Boolean).join("\n"),
    details: { summary: plural(size, "character"), url: page.url, doc_id: id, links },
  };
}

export async function searchWeb(query: string, context: ToolContext): Promise<SearchResults> {
  const { gemini, searxng } = await import("./search.js");
  const search = context.run.spec.search === "searxng" ? searxng : gemini;
  return search(query, context);
}

/** The results that are not the model's own query given back. */
export function sourcesOf(hits: SearchResults["hits"], query: string): string[] {
  return hits.map(({ url }) => url).filter((url) => !echoesQuery(url, query));
}

/** The addresses that having fetched `address` makes safe to fetch. */
export function linksOf({ url, text }: WebPage, address: string, { run }: ToolContext): string[] {
  const request = new URL(address);
  // On an allowed host the model may have made the URL up, so it must not count as given.
  const own = [address, url].filter((each) => !isAllowedHost(URL.parse(each) ?? request, run.spec.hosts));
  return [...own, ...addressesIn(text).filter((link) => !echoesRequest(link, request))];
}

export async function freshPage(context: ToolContext, address: string): Promise<WebPage> {
  const [{ download, webAddress }, { extractPage }] = await Promise.all([
    import("./download.js"),
    import("./extract.js"),
  ]);
  const { signal } = context;
  const { hosts, pass_env } = context.run.spec;
  const check = (await provenance()).redirectCheck(context, webAddress(address));
  const { url, title, text } = await extractPage(await download(address, { hosts, signal, check }), signal);
  const redact = redactor(context.settings, pass_env);
  return { url: redact(url), title: redact(title), text: redact(text) };
}

/** An offset means something only in the text that it was counted in, which a second fetch may not give. */
async function savedPage({ store, run }: ToolContext, address: string): Promise<WebPage | undefined> {
  const wanted = normalizeUrl(address);
  const saved = (await documentsOf(store, run)).findLast(({ url }) => url === wanted);
  return saved && { url: saved.url, title: saved.title, text: (await store.blobs.get(saved.blob)).toString() };
}

/** Stores a page under the root run, and returns its id. The same page always gets the same id. */
async function saveDocument(store: Store, run: Run, { url, title, text }: WebPage): Promise<string> {
  const key = `d${hashOf(`${url}\n${text}`).slice(0, 8)}`;
  const root = rootOf(run.id);
  const blob = await store.blobs.put(root, text);
  await store.journal.append(root, { type: "fetched", key, url, title, blob });
  return key;
}

/** Those of the run's tree, of its conversation's earlier turns, and of the run that a follow-up is about. */
async function documentsOf(store: Store, { id, spec }: Run): Promise<Array<Journaled<"fetched">>> {
  const turns = await turnsUpTo(store, rootOf(id));
  if (spec.about) turns.unshift(...(await turnsUpTo(store, spec.about.run)));
  const documents = new Map<string, Journaled<"fetched">>();
  for (const { run, seq } of turns) {
    for (const document of await store.journal.all(run, "fetched"))
      if (document.seq <= seq) documents.set(document.key, document);
  }
  return [...documents.values()];
}
