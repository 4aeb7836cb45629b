import { parametersOf, type ToolSchema } from "#engine";
import type { Tool } from "./tool.js";

type Described = Pick<Tool, "name" | "description" | "input" | "parameters">;

const schemas = new WeakMap<Described, ToolSchema>();

export function schemaOf(tool: Described): ToolSchema {
  const { name, description, input, parameters } = tool;
  const schema = schemas.get(tool) ?? { name, description, parameters: parameters ?? parametersOf(input) };
  schemas.set(tool, schema);
  return schema;
}
