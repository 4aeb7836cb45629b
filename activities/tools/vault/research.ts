import { FRAME_CHARACTERS, plural, ToolError } from "#engine";
import type { ToolContext, ToolResult } from "../tool.js";
import { keepLinks } from "../web/provenance.js";
import { freshPage, linksOf, searchWeb, sourcesOf } from "../web/tools.js";
import { bestPassages, keepPage, vaultData, withVaultReader } from "./memory.js";

const MAX_PAGES = 4;
const MAX_SECTIONS = 8;

/** Searches, keeps the first results in the vault, and gives what they say on the query. No model rewords it. */
export async function research(query: string, context: ToolContext): Promise<ToolResult> {
  const { hits } = await searchWeb(query, context);
  const urls = [...new Set(sourcesOf(hits, query))].slice(0, MAX_PAGES);
  const kept = new Set<string>();
  const failures: string[] = [];
  const links = [urls];
  for (const [index, page] of (await Promise.allSettled(urls.map((url) => freshPage(context, url)))).entries()) {
    if (page.status === "fulfilled") {
      kept.add(await keepPage(context, page.value));
      links.push(linksOf(page.value, String(urls[index]), context));
    } else if (page.reason instanceof ToolError) failures.push(`Not read: ${urls[index]} ${page.reason.message}`);
    else throw page.reason;
  }

  const { excerpts, unread } = await withVaultReader(context, async (reader) => ({
    excerpts: kept.size > 0 ? await reader.search(query, MAX_SECTIONS, [...kept]) : [],
    unread: failures.map((failure) => reader.line(failure)),
  }));
  const { shown, withheld } = bestPassages(excerpts, query, context.budget - FRAME_CHARACTERS - unread.join("").length);
  const digest = [...shown, ...unread].join("\n\n");
  const opening = `Read ${plural(kept.size, "page")}${kept.size > 0 ? `, kept as ${[...kept].join(", ")}` : ""}.`;
  return {
    text: [
      urls.length > 0 ? opening : "The search found nothing. Try other words.",
      digest && vaultData(digest),
      withheld,
    ]
      .filter(Boolean)
      .join("\n"),
    error: kept.size === 0 && urls.length > 0,
    details: { summary: plural(kept.size, "page"), links: await keepLinks(context, links.flat()) },
  };
}
