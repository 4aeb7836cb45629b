// Google's Discovery format.
import type { Fields } from "#engine";
import { METHODS, type Operation, type Parameter } from "./catalog.js";
import { type Document, fieldsOf, scalarText, shortText } from "./document.js";

/** The global parameters to offer. The rest are credentials, or change the response's encoding. */
const COMMON = ["fields", "alt"];

export function* discoveryOperations(document: Document): Generator<Operation> {
  const { root } = document;
  const base = root.rootUrl ? scalarText(root.rootUrl) + scalarText(root.servicePath) : scalarText(root.baseUrl);
  const common = Object.entries(fieldsOf(root.parameters)).filter(([name]) => COMMON.includes(name));
  // A loop over a Map also visits what is added meanwhile. A YAML alias can nest a resource in itself, so each is added once.
  const resources = new Map<Fields, string[]>([[root, []]]);
  for (const [resource, trail] of resources) {
    for (const [name, child] of Object.entries(fieldsOf(resource.resources)))
      if (!resources.has(fieldsOf(child))) resources.set(fieldsOf(child), [...trail, name]);

    for (const [name, value] of Object.entries(fieldsOf(resource.methods))) {
      const own = fieldsOf(value);
      const [method, path] = [scalarText(own.httpMethod), scalarText(own.path)];
      if (!METHODS.includes(method)) continue;
      const parameters = Object.entries({ ...fieldsOf(own.parameters), ...Object.fromEntries(common) }).map(
        ([name, node]) => parameterOf(document, name, fieldsOf(node), path),
      );
      if (own.request)
        parameters.push({ name: "body", in: "body", required: false, shape: document.shapeOf(own.request), about: "" });
      yield {
        method,
        base,
        parameters,
        id: scalarText(own.id) || [...trail, name].join("."),
        group: trail.join(".") || "other",
        path: `/${path.replaceAll("{+", "{").replace(/^\//, "")}`,
        summary: shortText(own.description),
      };
    }
  }
}

function parameterOf(document: Document, name: string, node: Fields, path: string): Parameter {
  const shape = document.shapeOf(node);
  return {
    name,
    in: node.location === "path" ? "path" : "query",
    required: node.required === true,
    shape: node.repeated ? `Array<${shape}>` : shape,
    about: shortText(node.description),
    spansSegments: path.includes(`{+${name}}`) || undefined,
  };
}
