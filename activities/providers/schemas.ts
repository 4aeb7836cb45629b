// The part of JSON Schema that every API and every sampler's grammar takes. One keyword outside it can have a whole
// request refused. It only guides the model: a tool's arguments are checked against its full schema.
import type { Fields, ToolSchema } from "#engine";
import { parseObject } from "./calls.js";

export interface Schema extends Fields {
  type?: string;
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | true;
  items?: Schema;
  anyOf?: Schema[];
}

/** The keywords that are kept for each type. */
const BOUNDS: Record<string, string[]> = {
  string: ["minLength", "maxLength"],
  array: ["minItems", "maxItems"],
  number: ["minimum", "maximum"],
  integer: ["minimum", "maximum"],
  object: [],
  boolean: [],
  null: [],
};
/** llama.cpp refuses a grammar that repeats a rule 2,000 times. */
const MAX_REPEATS = 1000;
/** References are written out, and a few that refer to each other would multiply. */
const MAX_REFERENCES = 100;
const MAX_PATTERN = 60;

const made = new WeakMap<ToolSchema, ToolSchema>();

export function portableTool(tool: ToolSchema): ToolSchema {
  const portable = made.get(tool) ?? { ...tool, parameters: new Simplifier(tool.parameters).parameters() };
  made.set(tool, portable);
  return portable;
}

class Simplifier {
  private references = 0;

  constructor(private readonly root: Fields) {}

  parameters(): Schema {
    const schema = this.simplify({ ...this.root, type: "object" }, ["#"]);
    return { ...schema, properties: schema.properties ?? {} };
  }

  /** `within` are the references that are being written out. */
  private simplify(given: unknown, outer: string[]): Schema {
    const within = [...outer];
    const node = this.flatten(given, within);
    const { anyOf, oneOf, ...shared } = node;
    const branches = listOf(anyOf ?? oneOf);
    if (branches.length > 0 && (node.type === "object" || node.properties)) {
      const forms = branches.map((branch) => this.simplify({ type: "object", ...fieldsOf(branch) }, within));
      return unite(this.simplify(shared, within), forms);
    }
    const types = typesOf(node);
    if (branches.length === 0 && types.length < 2) return this.single(node, types[0], within);

    const { description, default: usual, ...common } = shared;
    const forms = (branches.length > 0 ? branches : types.map((type) => ({ type })))
      .map((branch) => this.simplify({ allOf: [common, branch] }, within))
      .flatMap((form): Schema[] => form.anyOf ?? [form]);
    const notes = this.single({ description, default: usual }, undefined, within);
    return { ...eitherOf(forms), ...notes };
  }

  /** One schema in place of a `$ref` or an `allOf`. Adds the references that it follows to `within`. */
  private flatten(given: unknown, within: string[]): Fields {
    const { $ref, allOf, ...own } = fieldsOf(given);
    const parts = listOf(allOf).map((part) => this.flatten(part, within));
    if (typeof $ref === "string") {
      const target = fieldsOf(pointedTo(this.root, $ref));
      const isCut = within.includes($ref) || ++this.references > MAX_REFERENCES;
      within.push($ref);
      parts.unshift(isCut ? { type: target.type } : this.flatten(target, within));
    }
    parts.push(own);
    const listed = parts.flatMap(({ properties }) => (properties ? [fieldsOf(properties)] : []));
    return {
      ...Object.assign({}, ...parts),
      properties: listed.length > 0 ? Object.assign({}, ...listed) : undefined,
      required: parts.flatMap(({ required }) => listOf(required)),
    };
  }

  private single(node: Fields, type: string | undefined, within: string[]): Schema {
    const schema: Schema = type ? { type } : {};
    const values = valuesOf(node).filter((value) => value !== null && type !== "null");
    const words = values.filter((value) => typeof value === "string");
    if (type === "string" && words.length > 0) schema.enum = words;
    const bounded = type === "integer" ? { ...node, ...inclusiveBounds(node) } : node;
    for (const name of BOUNDS[type ?? ""] ?? []) {
      const bound = bounded[name];
      if (typeof bound === "number" && (name.endsWith("imum") || bound <= MAX_REPEATS)) schema[name] = bound;
    }
    if (type === "array") {
      const items = [node.prefixItems, node.items].flat().filter((item) => typeof item === "object");
      schema.items = this.simplify(items.length > 1 ? { anyOf: items } : items[0], within);
    }
    if (type === "object") Object.assign(schema, this.members(node, within));
    if (node.default !== undefined && node.default !== null) schema.default = node.default;
    const description = [node.description, ...notesOn(node, type, values)]
      .filter((text) => typeof text === "string")
      .map((text, index, all) => (index < all.length - 1 ? text.replace(/[^\s.!?]$/, "$&.") : text));
    return description.length > 0 ? { ...schema, description: description.join(" ") } : schema;
  }

  /** A grammar allows only the keys that are listed, so an object that takes others must say so. */
  private members(node: Fields, within: string[]): Schema {
    const listed = Object.entries(fieldsOf(node.properties)).filter(([, schema]) => schema !== false);
    const properties = Object.fromEntries(listed.map(([name, schema]) => [name, this.simplify(schema, within)]));
    const required = Object.keys(properties).filter((name) => listOf(node.required).includes(name));
    const isOpen = Boolean(node.patternProperties || (node.additionalProperties ?? !node.properties));
    const others = node.additionalProperties ? this.simplify(node.additionalProperties, within) : {};
    return {
      ...((listed.length > 0 || !isOpen) && { properties }),
      ...(required.length > 0 && { required }),
      ...(isOpen ? { additionalProperties: others.type || others.anyOf ? others : true } : {}),
    };
  }
}

/** An object that has several forms takes the properties of them all, and requires those that they all do. */
function unite(shared: Schema, forms: Schema[]): Schema {
  const all = [shared, ...forms].flatMap((form) => Object.entries<Schema>(form.properties ?? {}));
  if (all.length === 0) return shared;
  const names = [...new Set(all.map(([name]) => name))];
  const property = (name: string): Schema => {
    const schemas = all.flatMap(([other, schema]) => (other === name ? (schema.anyOf ?? [schema]) : []));
    const distinct = [...new Map(schemas.map((schema) => [JSON.stringify(schema), schema])).values()];
    return shared.properties?.[name] ?? eitherOf(distinct);
  };
  const required = names.filter(
    (name) => shared.required?.includes(name) || forms.every((form) => form.required?.includes(name)),
  );
  const { additionalProperties: _, ...rest } = shared;
  const properties = Object.fromEntries(names.map((name) => [name, property(name)]));
  return { ...rest, properties, ...(required.length > 0 && { required }) };
}

function eitherOf(forms: Schema[]): Schema {
  return forms.length > 1 ? { anyOf: forms } : { ...forms[0] };
}

function typesOf(node: Fields): string[] {
  const typeOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);
  const implied = node.properties ? "object" : node.items ? "array" : valuesOf(node).map(typeOf);
  return [...new Set([node.type ?? implied].flat().map(String))].filter((type) => Object.hasOwn(BOUNDS, type));
}

function valuesOf(node: Fields): unknown[] {
  return "const" in node ? [node.const] : listOf(node.enum);
}

function inclusiveBounds({ exclusiveMinimum: above, exclusiveMaximum: below }: Fields): Fields {
  return {
    ...(typeof above === "number" && { minimum: Math.floor(above) + 1 }),
    ...(typeof below === "number" && { maximum: Math.ceil(below) - 1 }),
  };
}

/** What the model should know of the keywords that are left out. */
function notesOn(node: Fields, type: string | undefined, values: unknown[]): unknown[] {
  const { format, pattern, exclusiveMinimum: above, exclusiveMaximum: below } = node;
  const isPlain = typeof pattern === "string" && pattern.length <= MAX_PATTERN && !pattern.includes("(?");
  if (type === "string") return [format ? `Format: ${format}.` : isPlain && `Matches ${pattern}`];
  return [
    values.length > 0 && `One of ${JSON.stringify(values)}.`,
    type === "number" && typeof above === "number" && `Above ${above}.`,
    type === "number" && typeof below === "number" && `Below ${below}.`,
  ];
}

function pointedTo(root: Fields, reference: string): unknown {
  const [document, ...path] = reference.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return document === "#" ? path.reduce<unknown>((node, key) => fieldsOf(node)[key], root) : undefined;
}

function fieldsOf(value: unknown): Fields {
  return typeof value === "object" ? { ...value } : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Gemini fills in only the keys that a schema lists, so an object with none is asked for as JSON in a string. */
export function forGemini({ additionalProperties: _, ...schema }: Schema, isTop = true): Schema {
  const { properties, items, anyOf, description } = schema;
  if (!isTop && hasNoKeys(schema))
    return { type: "string", description: `${description ?? ""} A JSON object, written as a string.`.trim() };
  if (anyOf) {
    // It refuses any keyword beside `anyOf`.
    const forms = anyOf
      .filter(({ type }) => type !== "null")
      .map((form, index) => forGemini({ ...form, ...(index === 0 && description && { description }) }, false));
    return eitherOf(forms);
  }
  const each = Object.entries(properties ?? {}).map(([name, property]) => [name, forGemini(property, false)]);
  return {
    ...schema,
    ...(properties && { properties: Object.fromEntries(each) }),
    ...(items && { items: forGemini(items, false) }),
  };
}

/** Reads the objects that `forGemini` asked for as strings. One that is not JSON is left for the tool to refuse. */
export function fromGemini(schema: Schema | undefined, value: unknown): unknown {
  if (!schema || value === null) return value;
  if (schema.anyOf) return schema.anyOf.reduce<unknown>((read, form) => fromGemini(form, read), value);
  if (typeof value === "string")
    return (hasNoKeys(schema) && value.trim().startsWith("{") && parseObject(value)) || value;
  if (Array.isArray(value)) return value.map((item) => fromGemini(schema.items, item));
  if (typeof value !== "object") return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, fromGemini(schema.properties?.[key], item)]),
  );
}

function hasNoKeys({ type, properties = {} }: Schema): boolean {
  return type === "object" && Object.keys(properties).length === 0;
}
