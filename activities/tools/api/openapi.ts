// OpenAPI 2 and 3, with Azure's extensions.
import type { Fields } from "../../../lib/engine/messages.js";
import { METHODS, type Operation, type Parameter } from "./catalog.js";
import { type Document, fieldsOf, listOf, proseOf, textOf } from "./document.js";

const PLACES: Record<string, Parameter["in"]> = {
  path: "path",
  query: "query",
  header: "header",
  cookie: "cookie",
  formData: "form",
  body: "body",
};
const SEPARATORS: Record<string, string> = {
  ssv: " ",
  tsv: "\t",
  pipes: "|",
  spaceDelimited: " ",
  pipeDelimited: "|",
};
/** Azure keeps this parameter in a file that all its specifications share. */
const SHARED_API_VERSION = /#\/parameters\/ApiVersion\w*$/i;

export function* openApiOperations(document: Document, source: URL | null): Generator<Operation> {
  const { root } = document;
  // The query in such a path only tells it from another with the same path.
  const azure = Object.entries(fieldsOf(root["x-ms-paths"])).map(([path, item]) => [path.split("?")[0], item]);
  for (const [key, value] of [...Object.entries(fieldsOf(root.paths)), ...azure]) {
    const path = textOf(key).replace(/#.*/s, "");
    const item = document.resolved(value);
    for (const method of METHODS.filter((name) => item[name.toLowerCase()])) {
      const own = fieldsOf(item[method.toLowerCase()]);
      const id = textOf(own.operationId) || `${method} ${path}`;
      const declared = [...listOf(item.parameters), ...listOf(own.parameters)].flatMap(
        (parameter) => parameterOf(document, parameter) ?? [],
      );
      const body = document.resolved(own.requestBody);
      const offered = own.requestBody ? Object.keys(fieldsOf(body.content)) : listOf(own.consumes ?? root.consumes);
      const mediaType = preferred(offered.map(textOf));
      if (own.requestBody) {
        const shape = document.shapeOf(fieldsOf(fieldsOf(body.content)[mediaType ?? ""]).schema);
        declared.push({ name: "body", in: "body", required: body.required === true, shape, about: "" });
      }
      yield {
        id,
        method,
        path,
        mediaType,
        group: textOf(listOf(own.tags)[0]) || (/^([^\s_/.]+)[_/.]/.exec(id) ?? /^\/(\w+)/.exec(path))?.[1] || "other",
        base: root.swagger ? hostOf(document, source) : serverOf([own, item, root]),
        summary: proseOf(own.summary || own.description),
        // An operation's own parameter takes the place of its path's.
        parameters: [...new Map(declared.map((one) => [`${one.in} ${one.name}`, one])).values()],
      };
    }
  }
}

function preferred(types: readonly string[]): string | undefined {
  const kinds = [/^application\/json/, /json/, /urlencoded/, /^[^*]+$/];
  return kinds.flatMap((kind) => types.filter((type) => kind.test(type)))[0];
}

function parameterOf(document: Document, value: unknown): Parameter | undefined {
  const found = document.resolved(value);
  const isShared = SHARED_API_VERSION.test(textOf(found.$ref));
  const node: Fields = isShared ? { name: "api-version", in: "query", required: true, type: "string" } : found;
  const place = PLACES[textOf(node.in)];
  if (typeof place !== "string" || !textOf(node.name)) return undefined;

  const name = place === "body" ? "body" : textOf(node.name);
  const schema = document.resolved(node.schema ?? node);
  const choices = listOf(schema.enum);
  const version = name === "api-version" ? fieldsOf(document.root.info).version : undefined;
  const repeats = document.root.swagger
    ? node.collectionFormat === "multi"
    : (node.explode ?? (place === "query" && (node.style ?? "form") === "form"));
  return {
    name,
    in: place,
    required: node.required === true || place === "path",
    shape: document.shapeOf(node.schema ?? node),
    about: proseOf(node.description),
    fallback: textOf(schema.default ?? (choices.length === 1 ? choices[0] : version)) || undefined,
    separator: repeats ? undefined : (SEPARATORS[textOf(node.collectionFormat ?? node.style)] ?? ","),
    deep: node.style === "deepObject" || undefined,
    spansSegments: Boolean(node["x-ms-skip-url-encoding"] || node["x-multi-segment"]) || undefined,
  };
}

function hostOf(document: Document, source: URL | null): string {
  const { host, basePath, schemes, "x-ms-parameterized-host": azure } = document.root;
  const listed = listOf(schemes).map(textOf);
  const scheme = listed.includes("https") ? "https" : (listed[0] ?? (host || azure ? "https" : undefined));
  const { hostTemplate, useSchemePrefix = true, parameters } = fieldsOf(azure);
  const variables = listOf(parameters).map((parameter) => document.resolved(parameter));
  const name =
    filled(textOf(hostTemplate), Object.fromEntries(variables.map((one) => [one.name, one]))) || textOf(host);
  if (!name) return scheme && source ? `${scheme}://${source.host}${textOf(basePath)}` : textOf(basePath) || "/";
  return `${useSchemePrefix && !name.includes("://") ? `${scheme}://` : ""}${name}${textOf(basePath)}`;
}

/** The first server of the innermost level that has any. */
function serverOf(levels: readonly Fields[]): string {
  const server = fieldsOf(levels.flatMap(({ servers }) => listOf(servers))[0]);
  return filled(textOf(server.url), fieldsOf(server.variables)) || "/";
}

function filled(template: string, variables: Fields): string {
  return template.replace(/\{([^{}]+)\}/g, (whole, name: string) => {
    const variable = fieldsOf(variables[name]);
    return textOf(variable.default ?? variable["x-ms-client-default"] ?? whole);
  });
}
