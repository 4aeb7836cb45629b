import { z } from "zod";
import { ToolError } from "./errors.js";
import type { Fields, ToolSchema } from "./messages.js";

/** The arguments as the tool takes them, or a `ToolError` that names the field. */
export function argumentsFor<Input extends z.ZodObject>(
  { name, input }: { name: string; input: Input },
  args: Fields,
): z.output<Input> {
  // Models often spell an omitted argument as null.
  const { data, error } = input.safeParse(
    Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null)),
  );
  if (error) throw new ToolError(`Bad arguments for ${name}:\n${z.prettifyError(error)}`);
  return data;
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

const REPEATS = /^(min|max)(Length|Items)$/;
/** llama.cpp refuses a grammar that repeats a rule 2,000 times. */
const MAX_REPEATS = 1000;

/**
 * A local server turns the schemas into one grammar for its sampler. If it cannot express one keyword, such as `\d` in a
 * pattern, llama.cpp drops the whole grammar and samples freely. The arguments are still checked against what is left out.
 */
export function forGrammar(tool: ToolSchema): ToolSchema {
  // A property of the same name has a schema as its value, and stays.
  const isHard = (key: string, value: unknown): boolean =>
    typeof value === "string" ? key === "pattern" : REPEATS.test(key) && Number(value) > MAX_REPEATS;
  return JSON.parse(JSON.stringify(tool, (key, value: unknown) => (isHard(key, value) ? undefined : value)));
}
