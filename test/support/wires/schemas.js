// What one API or another is known to refuse in a tool's schema. A run can change model, so every wire refuses it all.
import { demand } from "./rules.js";

const TYPES = /^(string|number|integer|boolean|null|array|object)$/;
const KEYWORDS =
  /^(type|description|default|enum|anyOf|items|properties|required|additionalProperties|m(in|ax)(imum|Length|Items))$/;

export function checkTools(tools, model) {
  demand(tools.length <= 128, "tools: array too long");
  demand(new Set(tools.map(({ name }) => name)).size === tools.length, "Tool names must be unique");
  for (const { name, schema } of tools) {
    demand(/^[\w-]{1,64}$/.test(name ?? ""), `Invalid tool name ${name}`);
    demand(schema?.type === "object" && schema.properties, `The schema of ${name} must be an object with properties`);
    demand(!schema.anyOf && !schema.enum, `The schema of ${name} must not have anyOf or enum at the top level`);
    checkSchema(schema, name, /gemini-/.test(model));
  }
}

function checkSchema(schema, path, isGemini) {
  const { type, properties, required = [], items, anyOf = [], additionalProperties: others } = schema;
  const rule = (holds, message) => demand(holds, `Invalid schema at ${path}: ${message}`);
  for (const [key, value] of Object.entries(schema)) {
    rule(KEYWORDS.test(key), `unknown name "${key}"`);
    rule(!/Length|Items/.test(key) || value < 2000, `${key} makes too large a grammar`);
  }
  rule(type === undefined || (typeof type === "string" && TYPES.test(type)), "type must be one known name");
  rule(type !== "array" || items?.constructor === Object, "array schema missing items");
  rule(type === "object" || !(properties || schema.required), "properties are only allowed for objects");
  rule(
    required.every((name) => properties?.[name]),
    "a required property is not defined",
  );
  rule(
    !schema.enum || (type === "string" && schema.enum.every((value) => typeof value === "string")),
    "enum is only for strings",
  );
  if (isGemini) {
    rule(others === undefined, 'unknown name "additionalProperties"');
    rule(
      type !== "object" || !path.includes(".") || Object.keys(properties ?? {}).length > 0,
      "properties should be non-empty",
    );
    rule(anyOf.length === 0 || Object.keys(schema).length === 1, "anyOf must be the only field set");
  }
  for (const [name, inner] of [
    ...Object.entries(properties ?? {}),
    ...anyOf.entries(),
    ["items", items],
    ["*", others],
  ])
    if (typeof inner === "object") checkSchema(inner, `${path}.${name}`, isGemini);
}
