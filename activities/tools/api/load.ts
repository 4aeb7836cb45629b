import { readFile, stat } from "node:fs/promises";
import { apiData, groupBy, messageOf, oneLine, plural, ToolError, takeFitting } from "#engine";
import type { ToolContext, ToolResult } from "../tool.js";
import { download, webAddress } from "../web/download.js";
import { redirectCheck } from "../web/provenance.js";
import { inThread } from "../web/thread.js";
import type { ApiCatalog } from "./catalog.js";
import { saveCatalog } from "./loaded.js";
import type { SpecificationSource } from "./parse.js";
import { requireReachable } from "./request.js";

const MAX_MEGABYTES = 40;
const DOWNLOAD_MS = 60_000;

export async function loadSpecification(
  { src, name: given, base_url: base }: { src: string; name?: string; base_url?: string },
  context: ToolContext,
): Promise<ToolResult> {
  const source: SpecificationSource = { base: base && webAddress(base).href, ...(await sourceOf(src, context)) };
  const catalog = await inThread<ApiCatalog>("apiParser", source, context.signal).catch((error: unknown) => {
    throw new ToolError(`${src} is not a specification that can be read: ${oneLine(messageOf(error), 200)}`);
  });
  const { title, operations, unresolved } = catalog;
  const name = given ?? nameFrom(title);
  await saveCatalog(context, name, catalog);

  const byGroup = groupBy(operations, ({ group }) => group);
  const groups = takeFitting(
    [...byGroup].map(([group, { length }]) => `${oneLine(group, 100)} (${length})`),
    context.budget / 2,
  );
  const summary = plural(operations.length, "operation");
  const server = oneLine(operations[0]?.base ?? "", 200);
  const lines = [
    `Loaded as ${name}: ${summary} in ${plural(byGroup.size, "group")}. List them with api_ops.`,
    apiData(`${title}\nServer: ${server}\nGroups: ${groups.join(", ")}${groups.length < byGroup.size ? ", …" : ""}`),
    unresolved > 0 && `Not followed: ${plural(unresolved, "reference")} to what is not in this document.`,
  ];
  return { text: lines.filter(Boolean).join("\n"), details: { summary } };
}

function nameFrom(title: string): string {
  const words = title.toLowerCase().match(/[a-z\d]+/g) ?? ["api"];
  return words.slice(0, 5).join("-");
}

async function sourceOf(src: string, context: ToolContext): Promise<SpecificationSource> {
  const { spec } = context.run;
  if (/^https?:\/\//i.test(src)) {
    const address = rawAddress(src);
    const checkRedirect = redirectCheck(context, webAddress(src));
    return download(address, {
      hosts: spec.hosts,
      signal: context.signal,
      megabytes: MAX_MEGABYTES,
      timeoutMs: DOWNLOAD_MS,
      async check(url) {
        requireReachable(url, spec);
        if (url.href !== webAddress(address).href) await checkRedirect(url);
      },
    });
  }
  const path = context.roots.readable(src);
  const found = await stat(path);
  if (!found.isFile()) throw new ToolError(`${src} is not a file.`);
  if (found.size > MAX_MEGABYTES * 1_000_000)
    throw new ToolError(`${src} is over ${MAX_MEGABYTES} MB, the most that is read.`);
  return { bytes: await readFile(path) };
}

/** Turns the URL of a file's page on GitHub, GitLab or Bitbucket into the URL of the raw file. */
export function rawAddress(address: string): string {
  return address
    .replace(/^https:\/\/github\.com\/([^/]+\/[^/]+)\/blob\//, "https://raw.githubusercontent.com/$1/")
    .replace("/-/blob/", "/-/raw/")
    .replace(/^(https:\/\/bitbucket\.org\/[^/]+\/[^/]+)\/src\//, "$1/raw/");
}
