// OpenAPI 2 and 3, with Azure's extensions.
import type { Fields } from "#engine";
import { METHODS, type Operation, type Parameter } from "./catalog.js";
import { type Document, fieldsOf, listOf, scalarText, shortText } from "./document.js";

const PARAMETER_LOCATIONS: Record<string, Parameter["in"]> = {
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
  // The query in such a path only distinguishes operations that share a path.
  const azure = Object.entries(fieldsOf(root["x-ms-paths"])).map(([path, item]) => [path.split("?")[0], item]);
  for (const [key, value] of [...Object.entries(fieldsOf(root.paths)), ...azure]) {
    const path = scalarText(key).replace(/#.*/s, "");
    const item = document.resolve(value);
    for (const method of METHODS.filter((name) => item[name.toLowerCase()])) {
      const own = fieldsOf(item[method.toLowerCase()]);
      const id = scalarText(own.operationId) || `${method} ${path}`;
      const declared = [...listOf(item.parameters), ...listOf(own.parameters)].flatMap(
        (parameter) => parameterOf(document, parameter) ?? [],
      );
      const body = document.resolve(own.requestBody);
      const offered = own.requestBody ? Object.keys(fieldsOf(body.content)) : listOf(own.consumes ?? root.consumes);
      const mediaType = preferredMediaType(offered.map(scalarText));
      if (own.requestBody) {
        const shape = document.shapeOf(fieldsOf(fieldsOf(body.content)[mediaType ?? ""]).schema);
        declared.push({ name: "body", in: "body", required: body.required === true, shape, about: "" });
      }
      yield {
        id,
        method,
        path,
        mediaType,
        group:
          scalarText(listOf(own.tags)[0]) || (/^([^\s_/.]+)[_/.]/.exec(id) ?? /^\/(\w+)/.exec(path))?.[1] || "other",
        base: root.swagger ? hostOf(document, source) : serverOf([own, item, root]),
        summary: shortText(own.summary || own.description),
        // An operation's own parameter takes the place of its path's.
        parameters: [...new Map(declared.map((one) => [`${one.in} ${one.name}`, one])).values()],
      };
    }
  }
}

function preferredMediaType(types: readonly string[]): string | undefined {
  const kinds = [/^application\/json/, /json/, /urlencoded/, /^[^*]+$/];
  return kinds.flatMap((kind) => types.filter((type) => kind.test(type)))[0];
}

function parameterOf(document: Document, value: unknown): Parameter | undefined {
  const found = document.resolve(value);
  const isShared = SHARED_API_VERSION.test(scalarText(found.$ref));
  const node: Fields = isShared ? { name: "api-version", in: "query", required: true, type: "string" } : found;
  const place = PARAMETER_LOCATIONS[scalarText(node.in)];
  if (typeof place !== "string" || !scalarText(node.name)) return undefined;

  const name = place === "body" ? "body" : scalarText(node.name);
  const schema = document.resolve(node.schema ?? node);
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
    about: shortText(node.description),
    fallback: scalarText(schema.default ?? (choices.length === 1 ? choices[0] : version)) || undefined,
    separator: repeats ? undefined : (SEPARATORS[scalarText(node.collectionFormat ?? node.style)] ?? ","),
    deep: node.style === "deepObject" || undefined,
    spansSegments: Boolean(node["x-ms-skip-url-encoding"] || node["x-multi-segment"]) || undefined,
  };
}

function hostOf(document: Document, source: URL | null): string {
  const { host, basePath, schemes, "x-ms-parameterized-host": azure } = document.root;
  const listed = listOf(schemes).map(scalarText);
  const scheme = listed.includes("https") ? "https" : (listed[0] ?? (host || azure ? "https" : undefined));
  const { hostTemplate, useSchemePrefix = true, parameters } = fieldsOf(azure);
  const variables = listOf(parameters).map((parameter) => document.resolve(parameter));
  const name =
    fillTemplate(scalarText(hostTemplate), Object.fromEntries(variables.map((one) => [one.name, one]))) ||
    scalarText(host);
  if (!name)
    return scheme && source ? `${scheme}://${source.host}${scalarText(basePath)}` : scalarText(basePath) || "/";
  return `${useSchemePrefix && !name.includes("://") ? `${scheme}://` : ""}${name}${scalarText(basePath)}`;
}

/** The first server of the innermost level that has any. */
function serverOf(levels: readonly Fields[]): string {
  const server = fieldsOf(levels.flatMap(({ servers }) => listOf(servers))[0]);
  return fillTemplate(scalarText(server.url), fieldsOf(server.variables)) || "/";
}

function fillTemplate(template: string, variables: Fields): string {
  return template.replace(/\{([^{}]+)\}/g, (whole, name: string) => {
    const variable = fieldsOf(variables[name]);
    return scalarText(variable.default ?? variable["x-ms-client-default"] ?? whole);
  });
}
