// The table of operations, as MCP's tools.
import { z } from "zod";
import { argumentsFor, clip, type Effect, type Fields, ToolError } from "#engine";
import { MAX_WAIT_MS, type ServedResult, type ServedTool } from "../../activities/tools/mcp/server/index.js";
import type { RunTree } from "../../lib/client/index.js";
import type { Group } from "../operations/groups.js";
import { OPERATIONS } from "../operations/index.js";
import { hasRight, type Operation, perform } from "../operations/operation.js";
import type { Scope } from "../operations/scope.js";
import { approveOrDeny, ask, changeSchedule } from "./combined.js";
import { briefParameters } from "./listing.js";

const GRACE_MS = 1500;
/** In characters. Claude Code takes 25,000 tokens of a result. */
const MAX_PATCH_LENGTH = 60_000;

export type ToolOperation = Omit<Operation, "route">;

/** Less of a result, where the whole would crowd a model's context. */
const SHOWN: Record<string, (result: never) => ServedResult> = {
  get_run: (run: RunTree) => ({ data: { ...run, children: run.children.map(briefChild) } }),
  get_diff: (diff: { patch: string }) => ({
    data: { ...diff, patch: clip(diff.patch, MAX_PATCH_LENGTH), truncated: diff.patch.length > MAX_PATCH_LENGTH },
  }),
  ask: (run: RunTree) => ({
    data: run,
    text: run.answer ?? `Run ${run.id} is still ${run.status}. Get its answer with get_run.`,
  }),
};

function briefChild({ id, kind, title, status, answer, cause, usage, children }: RunTree): object {
  return {
    id,
    kind,
    title,
    status,
    answer,
    cause,
    usage: { cost_usd: usage.cost_usd },
    children: children.map(briefChild),
  };
}

export function operationTools(scope: Scope, group: Group): ServedTool[] {
  const all: ToolOperation[] = [...OPERATIONS, approveOrDeny, changeSchedule, ...(scope.options.model ? [ask] : [])];
  return all.filter((each) => each.group === group && hasRight(scope, each.right)).map((each) => toolOf(scope, each));
}

function toolOf(scope: Scope, operation: ToolOperation): ServedTool {
  const { name, description, input, output, common } = operation;
  // A result must be an object, so `list_runs` gives its array as `runs`.
  const key = output instanceof z.ZodObject ? undefined : name.replace(/^list_/, "");
  return {
    ...{ name, description, input },
    effect: effectOf(scope, operation),
    output: key ? z.object({ [key]: output }) : (output as z.ZodObject),
    parameters: briefParameters(input, common),
    async call(args, context) {
      const work = perform(operation, argumentsFor({ name, input }, flattened(args)), { ...context, scope });
      const result = await inTime(name, work);
      return SHOWN[name]?.(result as never) ?? { data: key ? { [key]: result } : (result as object) };
    },
  };
}

/** A tool that starts or steers an agent has the strongest effect that the agent can have. */
function effectOf({ write }: Scope, { right, effect }: ToolOperation): Effect {
  return effect ?? (right === "read" ? "read" : write ? "command" : "note");
}

/** The arguments that a tool's listing leaves out may come in `more`, or beside the others. */
function flattened({ more, ...args }: Fields): Fields {
  const { more: inner = {} } = argumentsFor({ name: "more", input: MORE }, { more });
  const twice = Object.keys(inner).find((name) => args[name] != null);
  if (twice) throw new ToolError(`${twice} is given twice. Take it out of more.`);
  return { ...args, ...inner };
}

const MORE = z.object({ more: z.record(z.string(), z.unknown()).optional() });

/** Answers before a client's request times out. What the call began carries on regardless. */
function inTime<Result>(name: string, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const late = `${name} is still under way. Look with list_runs, or repeat it with the same idempotency_key.`;
    const timer = setTimeout(() => reject(new ToolError(late)), MAX_WAIT_MS + GRACE_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
