import { z } from "zod";
import { OTHER_NAMES, type OtherNames, remarksIn, spellingOf, toolMeant } from "./argument-names.js";
import { ToolError } from "./errors.js";
import type { Fields, Part } from "./messages.js";
import { oneLine } from "./text.js";

interface Described<Input extends z.ZodObject = z.ZodObject> {
  name: string;
  input: Input;
  /** The schema of a tool whose `input` takes anything, since its source does the checking. */
  parameters?: Fields;
}

interface Schema {
  type?: string | string[];
  properties?: Record<string, Schema>;
  additionalProperties?: boolean | Schema;
  patternProperties?: unknown;
  items?: Schema;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

interface Reading {
  tool: string;
  others?: OtherNames;
  /** An unknown argument goes on to the tool's source, which may have a use for it. */
  passesOn: boolean;
}

/** The arguments as the tool takes them, or a `ToolError` that names the field. */
export function argumentsFor<Input extends z.ZodObject>(tool: Described<Input>, args: Fields): z.output<Input> {
  const { data, error } = tool.input.safeParse(normalizeArguments(tool, args));
  if (error) throw badArguments(tool.name, z.prettifyError(error));
  return data;
}

/**
 * The arguments as the model meant them, under the tool's own names and types, with no defaults added.
 * It throws a `ToolError` for one that the tool would ignore.
 */
export function normalizeArguments({ name, input, parameters }: Described, args: Fields): Fields {
  const own = schemaFor(input);
  const passesOn = Boolean(parameters && own.additionalProperties);
  const others = Object.hasOwn(OTHER_NAMES, name) ? OTHER_NAMES[name] : undefined;
  const given = without(args, remarksIn(name, args));
  return readObject(given, passesOn ? (parameters as Schema) : own, { tool: name, others, passesOn }, "");
}

/** For the journal, so that screens show the tool and arguments that run. The model is sent back what it wrote. */
export function normalizeCalls(parts: readonly Part[], tools: readonly Described[]): Part[] {
  return parts.map((part) => {
    const tool = part.type === "call" && toolMeant(part.name, tools);
    if (!tool) return part;
    const { name } = tool;
    const { args: given, written = { name: part.name, args: given } } = part;
    const named = name === part.name ? part : { ...part, name, written };
    try {
      const remarks = remarksIn(name, given).map((remark) => [remark, given[remark]]);
      const args = { ...normalizeArguments(tool, given), ...Object.fromEntries(remarks) };
      return JSON.stringify(args) === JSON.stringify(given) ? named : { ...named, args, written };
    } catch (error) {
      // The call itself reports it.
      if (error instanceof ToolError) return named;
      throw error;
    }
  });
}

/** A line for each argument that was left out without failing the call. */
export function unusedArguments({ name, args }: { name: string; args: Fields }): string[] {
  return remarksIn(name, args).map((remark) => `[${remark} is not an argument, and was not used.]`);
}

const schemas = new WeakMap<z.ZodObject, Schema>();

function schemaFor(input: z.ZodObject): Schema {
  const schema = schemas.get(input) ?? (z.toJSONSchema(input, { io: "input", unrepresentable: "any" }) as Schema);
  schemas.set(input, schema);
  return schema;
}

function badArguments(tool: string, problem: string): ToolError {
  return new ToolError(
    `Bad arguments for ${tool}:\n${problem}\nNothing was done. Correct the call, and make it again.`,
  );
}

function without(args: Fields, names: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(args).filter(([name]) => !names.includes(name)));
}

/** `at` is the path to the object, such as `edits[0].`. */
function readObject(given: Fields, schema: Schema, reading: Reading, at: string): Fields {
  const properties = new Map(Object.entries(schema.properties ?? {}));
  const isOpen = Boolean(schema.additionalProperties || schema.patternProperties) || !schema.properties;
  // Models often spell an omitted argument as null, so it is a value only where the schema says so.
  const keepsNull = (name: string): boolean => {
    const property = properties.get(name);
    if (!at) return formsOf(property).some(({ type }) => [type].flat().includes("null"));
    return property ? takes(property, "null") : isOpen;
  };
  const isBlank = (name: string): boolean =>
    given[name] === "" && !takes(properties.get(name), "string") && !takes(properties.get(name), "array");
  const isOmitted = (name: string): boolean =>
    given[name] === undefined || (given[name] === null && !keepsNull(name)) || isBlank(name);
  const present = without(given, Object.keys(given).filter(isOmitted));
  const flat = (!at && reading.others?.edit) || [];
  const named = isOpen ? present : renamed(present, [...properties.keys(), ...flat], reading, at);

  const entries = Object.entries(withEditListed(named, flat, reading)).map(([name, value]) => {
    const property = properties.get(name);
    if (property) return [name, readValue(value, property, reading, at + name)];
    if (isOpen || reading.passesOn) return [name, value];
    const advice = reading.others?.advice?.[spellingOf(name)];
    const names = [...properties.keys()].join(", ") || "no arguments";
    const problem = `There is no argument ${oneLine(at + name, 80)}. ${at.slice(0, -1) || "It"} takes ${names}.`;
    throw badArguments(reading.tool, typeof advice === "string" ? `${problem} ${advice}` : problem);
  });
  return Object.fromEntries(entries);
}

function renamed(given: Fields, known: readonly string[], { tool, others }: Reading, at: string): Fields {
  const args = new Map(Object.entries(given));
  const replace = (name: string, meant: Fields | undefined): void => {
    if (!meant || !Object.keys(meant).every((each) => known.includes(each))) return;
    args.delete(name);
    for (const [own, value] of Object.entries(meant)) {
      if (args.has(own) && JSON.stringify(args.get(own)) !== JSON.stringify(value))
        throw badArguments(tool, `${at}${name} and ${at}${own} disagree. Give only ${own}.`);
      args.set(own, value);
    }
  };
  const unknown = Object.keys(given).filter((name) => !known.includes(name));
  for (const name of unknown) {
    const [own, second] = known.filter((each) => spellingOf(each) === spellingOf(name));
    if (own && !second) replace(name, { [own]: given[name] });
  }
  for (const [spelling, meaning] of Object.entries(others?.means ?? {})) {
    for (const name of unknown.filter((each) => args.has(each) && spellingOf(each) === spelling)) {
      const value = given[name];
      replace(name, typeof meaning === "string" ? { [meaning]: value } : meaning(value, Object.fromEntries(args)));
    }
  }
  return Object.fromEntries(args);
}

function withEditListed(args: Fields, flat: readonly string[], { tool }: Reading): Fields {
  const edit = Object.entries(args).filter(([name]) => flat.includes(name));
  if (edit.length === 0) return args;
  if ("edits" in args) throw badArguments(tool, `${edit[0]?.[0]} belongs in an item of edits.`);
  return { ...without(args, flat), edits: [Object.fromEntries(edit)] };
}

/** A value of a type that the schema takes is never converted, so text that looks like JSON stays text. */
function readValue(given: unknown, schema: Schema, reading: Reading, at: string): unknown {
  const value = takes(schema, typeOf(given)) ? given : converted(given, schema);
  const [form, ...more] = formsOf(schema).filter((each) => takes(each, typeOf(value)));
  if (!form) return value;
  if (Array.isArray(value)) {
    const items = more.length === 0 && form.items;
    return items ? value.map((item, index) => readValue(item, items, reading, `${at}[${index}]`)) : value;
  }
  if (typeof value === "string" && more.length === 0) return choiceMeant(value, form);
  if (typeOf(value) !== "object") return value;
  const fits = ({ properties = {} }: Schema): boolean => Object.keys(value as Fields).every((key) => key in properties);
  // Which of several forms is meant is for the schema to say, unless none has a place for every key.
  const isLeft =
    more.length > 0 && (reading.passesOn || [form, ...more].some((each) => each.additionalProperties || fits(each)));
  return isLeft ? value : readObject(value as Fields, form, reading, `${at}.`);
}

/** A choice in another letter case, unless that could be either of two. */
function choiceMeant(given: string, schema: Schema): unknown {
  const choices = Array.isArray(schema.enum) ? schema.enum : [];
  const [meant, other] = choices.filter((each) => String(each).toLowerCase() === given.trim().toLowerCase());
  return typeof meant === "string" && other === undefined ? meant : given;
}

function converted(given: unknown, schema: Schema): unknown {
  const value = typeof given === "string" ? (parseJson(given) ?? given) : given;
  if (takes(schema, typeOf(value))) return value;
  const list = formsOf(schema).find((form) => takes(form, "array"));
  const item = list && [given, value].find((each) => each !== null && takes(list.items, typeOf(each)));
  return item === undefined ? given : [item];
}

function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text.replace(/^(True|False)$/, (word) => word.toLowerCase()));
    // A long number, such as an id, would lose its last digits.
    return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? undefined : value;
  } catch {
    return undefined;
  }
}

function formsOf(schema: Schema | undefined): Schema[] {
  const forms = schema?.anyOf ?? schema?.oneOf;
  return Array.isArray(forms) ? forms.flatMap(formsOf) : [schema ?? {}];
}

function takes(schema: Schema | undefined, wanted: string): boolean {
  return formsOf(schema).some(({ type }) =>
    [type ?? wanted].flat().some((each) => (each === "integer" ? "number" : each) === wanted),
  );
}

function typeOf(value: unknown): string {
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}

/** The JSON Schema that a model is given. */
export function parametersOf(input: z.ZodObject): Fields {
  const { $schema: _, ...parameters } = z.toJSONSchema(input, {
    io: "input",
    // zod bounds every integer by the largest safe one, which tells a model nothing and costs tokens.
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return parameters;
}
