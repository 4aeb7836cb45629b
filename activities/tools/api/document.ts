// Published specifications are often invalid, so a field of the wrong type is read as empty.
import { unescape as unescapeQuery } from "node:querystring";
import { type Fields, oneLine } from "#engine";

const MAX_HOPS = 20;
const MAX_DEPTH = 3;
/** Schemas that refer to each other can unfold without end, or to millions of fields. */
const MAX_VISITS = 120;
const MAX_CHOICES = 12;
const MAX_SHAPE_LENGTH = 2000;

export const isRecord = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const scalarText = (value: unknown): string =>
  ["string", "number", "boolean"].includes(typeof value) ? String(value) : "";
export const shortText = (value: unknown): string => oneLine(scalarText(value).slice(0, 1000), 160);

/** A parsed specification. References are followed within it, and never to a file or an address. */
export class Document {
  readonly unresolved = new Set<string>();

  constructor(readonly root: Fields) {}

  /** What a node refers to. If that is not in the document, it still has its `$ref`. */
  resolve(value: unknown): Fields {
    let node = fieldsOf(value);
    for (let hop = 0; typeof node.$ref === "string"; hop++) {
      const target = hop < MAX_HOPS ? this.at(node.$ref) : undefined;
      if (target === undefined) {
        this.unresolved.add(node.$ref);
        break;
      }
      node = fieldsOf(target);
    }
    return node;
  }

  /** A schema's type, much as TypeScript would write it. */
  shapeOf(schema: unknown): string {
    let visits = 0;
    const shape = (value: unknown, above: readonly Fields[], depth: number): string => {
      const node = this.resolve(value);
      const name = scalarText(fieldsOf(value).$ref).replace(/.*\//, "");
      if (node.$ref || above.includes(node) || ++visits > MAX_VISITS) return name || scalarText(node.type) || "any";
      const inner = (child: unknown, deeper = 0): string => shape(child, [...above, node], depth + deeper);

      const choices = listOf(node.enum).map((choice) => (scalarText(choice) ? JSON.stringify(choice) : "null"));
      if (choices.length > 0) return choices.slice(0, MAX_CHOICES).join("|") + (choices[MAX_CHOICES] ? "|…" : "");
      if (node.items) return `Array<${inner(node.items)}>`;
      const fields = Object.entries(fieldsOf(node.properties)).filter(([, field]) => !fieldsOf(field).readOnly);
      if (fields.length > 0 && depth >= MAX_DEPTH) return name || "object";
      const mark = (key: string): string => (listOf(node.required).includes(key) ? "" : "?");
      const own = fields.slice(0, MAX_VISITS).map(([key, field]) => `${key}${mark(key)}: ${inner(field, 1)}`);
      const distinct = (schemas: unknown): string[] => {
        const some = listOf(schemas).slice(0, MAX_CHOICES);
        return [...new Set(some.map((part) => inner(part)))].filter((part) => part !== "any");
      };
      const parts = [
        own.length > 0 && `{${own.join(", ")}}`,
        ...distinct(node.allOf),
        distinct(node.oneOf ?? node.anyOf).join(" | "),
      ].filter(Boolean);
      return parts.join(" & ") || [node.type].flat().map(scalarText).join("|") || "any";
    };
    return oneLine(shape(schema, [], 0), MAX_SHAPE_LENGTH);
  }

  /** Discovery names a schema. OpenAPI has a JSON pointer. */
  private at(ref: string): unknown {
    const pointer = ref.startsWith("#/") ? ref.slice(2).split("/") : ["schemas", ref];
    return pointer
      .map((step) => unescapeQuery(step).replaceAll("~1", "/").replaceAll("~0", "~"))
      .reduce<unknown>(
        (node, key) => (node && Object.hasOwn(node, key) ? (node as Fields)[key] : undefined),
        this.root,
      );
  }
}
