// A URL that a model makes up can leak whatever the model has read. One that it was given cannot.

import { isIP } from "node:net";
import type { Run, RunKind } from "#engine";
import { isAllowedHost, isRoot, normalizeUrl, oneLine, rootOf, ToolError, typedAddressesIn } from "#engine";
import { KINDS } from "../../../lib/kinds/index.js";
import { watchedAddresses } from "../../../lib/kinds/schedule/queries/table.js";
import { turnsUpTo } from "../../../lib/kinds/turn/queries/trace.js";
import type { Store } from "../../../lib/store/store.js";
import type { ToolContext } from "../tool.js";
import { isPublic } from "./guard.js";

type ProvenanceContext = Pick<ToolContext, "store" | "run" | "scratch">;

const LINKING_TOOLS = ["web_search", "fetch_page", "read_url", "research"];

/** A fleet's member has no files. A call with `scratch` is an MCP client's own, which that client approves. */
function isLimited({ run: { spec }, scratch }: ProvenanceContext): boolean {
  return !scratch && (spec.roots.length > 0 || spec.read_outside);
}

/** The addresses that need a person's approval. It makes no connection and no DNS lookup. */
export async function madeUpAddresses(context: ProvenanceContext, addresses: readonly string[]): Promise<URL[]> {
  if (!isLimited(context)) return [];
  const urls = addresses.flatMap((address) => URL.parse(normalizeUrl(address) ?? "") ?? []);
  const open = urls.filter((url) => !isAllowedHost(url, context.run.spec.hosts) && !isRefusedAnyway(url));
  if (open.length === 0) return [];
  const given = await givenAddresses(context);
  return open.filter(({ href }) => !given.has(href));
}

function isRefusedAnyway({ protocol, hostname, username, password }: URL): boolean {
  const literal = hostname.replace(/^\[|\]$/g, "");
  return !/^https?:$/.test(protocol) || Boolean(username || password) || (isIP(literal) > 0 && !isPublic(literal));
}

export function whyMadeUp({ host, href }: URL): string {
  return `${oneLine(href, 200)} is not an address from the user, a search result or a fetched page. The user can give it in a message, or allow its host with --allow-host ${host}.`;
}

/**
 * Checks each redirect of a request to `first`. On a trusted host the model may write any URL, so it may also control
 * a redirect to another host. Any other `first` was given or approved, so its redirects are followed.
 */
export function redirectCheck(context: ProvenanceContext, first: URL, isTrusted = false): (next: URL) => Promise<void> {
  return async (next) => {
    if (next.origin === first.origin || !(isTrusted || isAllowedHost(first, context.run.spec.hosts))) return;
    if ((await madeUpAddresses(context, [next.href])).length === 0 || (await givenAddresses(context)).has(first.href))
      return;
    throw new ToolError(`Refused: ${first.host} redirects to another host, and ${whyMadeUp(next)}`);
  };
}

/** Stores the addresses that a call found. They count as given once the returned hash is in the result's `details.links`. */
export async function keepLinks(context: ProvenanceContext, addresses: readonly string[]): Promise<string | undefined> {
  if (!isLimited(context) || addresses.length === 0) return undefined;
  return context.store.blobs.put(
    context.run.id,
    addresses.flatMap((address) => normalizeUrl(address) ?? []).join("\n"),
  );
}

/** Those of the whole conversation, with its sub-agents, and of the run that a follow-up is about. */
async function givenAddresses({ store, run }: ProvenanceContext): Promise<Set<string>> {
  const turns = await turnsUpTo(store, rootOf(run.id));
  if (run.spec.about) turns.push(...(await turnsUpTo(store, run.spec.about.run)));
  const lists: string[][] = [];
  for (const { run: id, seq: last } of turns) {
    const top = await store.runs.get(id);
    const inSetup = await addressesInSetup(store, top);
    lists.push(
      inSetup ?? (await userTexts(store, top, last)).flatMap(typedAddressesIn),
      await watchedAddresses(store, top),
    );
    for (const part of [top, ...(await store.runs.below(id))]) {
      for (const { tool, details, seq } of await store.journal.all(part.id, "result"))
        if (seq <= last && LINKING_TOOLS.includes(tool) && typeof details?.links === "string")
          lists.push(String(await store.blobs.get(details.links)).split("\n"));
      if (part === top) continue;
      // A child's first message is the task that its parent wrote. Only the user can send it another.
      lists.push((await userTexts(store, part, last)).flatMap(typedAddressesIn));
      if (inSetup) lists.push((await addressesInSetup(store, part)) ?? []);
    }
  }
  return new Set(lists.flat());
}

async function addressesInSetup<Kind extends RunKind>(store: Store, run: Run<Kind>): Promise<string[] | undefined> {
  const { givenAddresses } = KINDS[run.kind];
  return givenAddresses?.(await store.journal.setupOf<Kind>(run));
}

async function userTexts(store: Store, { id }: Run, last: number): Promise<string[]> {
  const messages = (await store.journal.all(id, "message")).filter(({ from, seq }) => from === "user" && seq <= last);
  const texts: string[] = [];
  for (const { text, attachments = [] } of messages.slice(isRoot(id) ? 0 : 1)) {
    texts.push(text);
    for (const { media_type, blob } of attachments)
      if (media_type === "text/plain") texts.push(String(await store.blobs.get(blob)));
  }
  return texts;
}
