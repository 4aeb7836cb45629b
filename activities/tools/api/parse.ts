import { parse } from "yaml";
import type { ApiCatalog, Operation } from "./catalog.js";
import { discoveryOperations } from "./discovery.js";
import { Document, fieldsOf, shortText } from "./document.js";
import { openApiOperations } from "./openapi.js";

const MAX_OPERATIONS = 50_000;
const MAX_ALIASES = 10_000;

export interface SpecificationSource {
  bytes: Uint8Array;
  /** Where it was downloaded from. A relative server is relative to this. */
  url?: string;
  /** Overrides every server that the specification names. */
  base?: string;
}

export function catalogOf({ bytes, url = "", base }: SpecificationSource): ApiCatalog {
  const root = fieldsOf(parseJsonOrYaml(new TextDecoder().decode(bytes)));
  const document = new Document(root);
  const isOpenApi = root.openapi !== undefined || root.swagger !== undefined;
  if (!isOpenApi && root.discoveryVersion === undefined && root.kind !== "discovery#restDescription")
    throw new Error("It has no openapi, swagger or discoveryVersion field.");

  const operations = new Map<string, Operation>();
  for (const found of isOpenApi ? openApiOperations(document, URL.parse(url)) : discoveryOperations(document)) {
    const id = operations.has(found.id) ? `${found.id}~${operations.size}` : found.id;
    const own = found.base.includes("{") ? undefined : URL.parse(found.base, url || undefined)?.href;
    operations.set(id, { ...found, id, base: base ?? own ?? found.base, parameters: withPlaceholders(found) });
    if (operations.size > MAX_OPERATIONS) throw new Error(`It has over ${MAX_OPERATIONS} operations.`);
  }
  if (operations.size === 0)
    throw new Error(
      `It has no operations${document.unresolved.size > 0 ? " but in other files. Bundle it into one" : ""}.`,
    );
  const title = shortText(fieldsOf(root.info).title ?? root.title ?? root.name);
  return { title, operations: [...operations.values()], unresolved: document.unresolved.size };
}

function parseJsonOrYaml(text: string): unknown {
  if (text.includes("\0")) throw new Error("It is not UTF-8 text.");
  if (/^\s*<(!doctype|html)/i.test(text)) throw new Error("It is a web page. Give the JSON or YAML document itself.");
  if (/^\s*\{/.test(text)) return JSON.parse(text);
  return parse(text, { merge: true, uniqueKeys: false, maxAliasCount: MAX_ALIASES, logLevel: "error" });
}

/** The path decides which path parameters there are: one may be declared in another file, or be the host's. */
function withPlaceholders({ path, parameters }: Operation): Operation["parameters"] {
  const names = new Set([...path.matchAll(/\{([^{}]+)\}/g)].map(([, name = ""]) => name));
  const inPath = [...names].map((name) => ({
    ...({ name, in: "path", shape: "string", about: "" } as const),
    ...parameters.find((parameter) => parameter.in === "path" && parameter.name === name),
    required: true,
  }));
  return [...inPath, ...parameters.filter((parameter) => parameter.in !== "path")];
}
