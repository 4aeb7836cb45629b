// One thing that a remote caller can do. MCP's tools, the HTTP routes and the OpenAPI document are made from these.
import { z } from "zod";
import { codeOf, type Effect, ForbiddenError, messageOf, oneLine, UsageError } from "#engine";
import type { CallContext } from "../../activities/tools/mcp/server/index.js";
import type { Group } from "./groups.js";
import type { Scope } from "./scope.js";

/**
 * `read` changes nothing. `steer` starts or steers runs, which have the scope's own rights. `write` needs a server that
 * may write, `command` one that may run commands unasked, and `person` the user.
 */
export type Right = "read" | "steer" | "write" | "command" | "person";

export interface OperationContext extends CallContext {
  scope: Scope;
}

export interface Operation<Input extends z.ZodObject = z.ZodObject, Result = unknown> {
  /** In snake_case. It names the MCP tool too. */
  name: string;
  description: string;
  /** Relative to `/api`, such as `POST /runs/{id}/approve`. A path's parameters are fields of the input. */
  route: `${"GET" | "POST"} /${string}`;
  input: Input;
  /** The fields that a caller can rely on. The result may have more. */
  output: z.ZodType;
  right: Right;
  /** Its group of MCP tools, if it is a tool. */
  group?: Group;
  /** The arguments that the tool lists, by default all. The others cost a client no tokens until it asks for them. */
  common?: readonly string[];
  /** For the tool's annotations, where its right would overstate or understate it. */
  effect?: Effect;
  /** Call it through `perform`, which checks the right and the arguments. */
  run(args: z.output<Input>, context: OperationContext): Promise<Result>;
}

export function defineOperation<Input extends z.ZodObject, Result>(
  operation: Operation<Input, Result>,
): Operation<Input, Result> {
  return operation;
}

export function hasRight(scope: Scope, right: Right): boolean {
  return { read: true, steer: true, write: scope.write, command: scope.runsCommands, person: scope.inPerson }[right];
}

/**
 * `args` are as the caller sent them: a body or a query, with the path's parameters. It throws a `NotFoundError` (404),
 * a `ForbiddenError` (403), a `UsageError` (400), or another `OutlastError` or a `ToolError` (409).
 */
export async function perform<Result>(
  operation: Omit<Operation<z.ZodObject, Result>, "route"> & { route?: string },
  args: unknown,
  context: OperationContext,
): Promise<Result> {
  const { name, right, route, input } = operation;
  if (!hasRight(context.scope, right)) throw new ForbiddenError(`This server does not allow ${name}.`);
  if (typeof args !== "object" || args === null || Array.isArray(args))
    throw new UsageError("The arguments must be a JSON object.");
  const typed = Object.entries(args).map(([key, value]) => [
    key,
    route?.startsWith("GET") ? fromQuery(input.shape[key], value) : value,
  ]);
  const { data, error } = input.safeParse(Object.fromEntries(typed));
  if (error) throw new UsageError(error.issues.slice(0, 3).map(problemOf).join(" "));
  for (const [key, value] of Object.entries(data)) requireText(key, value);
  try {
    return await operation.run(data, context);
  } catch (error) {
    throw BAD_PATH.includes(codeOf(error) ?? "") ? new UsageError(`${oneLine(messageOf(error), 300)}.`) : error;
  }
}

/** How the system refuses a path or an argument. */
const BAD_PATH = ["ENAMETOOLONG", "ENOTDIR", "EISDIR", "ELOOP", "EACCES", "E2BIG"];

function problemOf({ path, message }: z.core.$ZodIssue): string {
  return `${oneLine(path.length > 0 ? `${path.join(".")}: ${message}` : message, 300)}.`;
}

/** A query has only strings. */
function fromQuery(field: unknown, value: unknown): unknown {
  if (typeof value !== "string") return value;
  if (field instanceof z.ZodOptional || field instanceof z.ZodDefault) return fromQuery(field.unwrap(), value);
  if (field instanceof z.ZodNumber && value.trim()) return Number(value);
  if (field instanceof z.ZodBoolean && /^(true|false)$/.test(value)) return value === "true";
  const forms = field instanceof z.ZodUnion ? field.options : [field];
  return forms.some((form) => form instanceof z.ZodArray) ? value.split(",") : value;
}

const MAX_DEPTH = 32;

/** No path, command or database takes a NUL or half of a surrogate pair. */
function requireText(name: string, value: unknown, depth = 0): void {
  if (depth > MAX_DEPTH) throw new UsageError(`${name} is nested too deeply.`);
  if (typeof value === "string" && (value.includes("\0") || !value.isWellFormed()))
    throw new UsageError(`${name} must be text, with no NUL character or lone surrogate.`);
  if (typeof value === "object" && value !== null)
    for (const inner of Object.entries(value).flat()) requireText(name, inner, depth + 1);
}
