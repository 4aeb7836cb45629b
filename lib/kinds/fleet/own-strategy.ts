// A user's own strategy is evaluated by the client, to check it, and by the workflow, to run it.
// No compiler has checked its types, so all that it gives is checked here.
import { z } from "zod";
import { FINISHING_TOOLS } from "./model.js";
import type { Strategy } from "./strategy.js";
import * as api from "./strategy.js";

const strategySchema = z.object({
  name: z.string().regex(/^\w[\w-]*$/, "must be letters, digits and dashes"),
  summary: z.string(),
  minAgents: z.int().min(1).optional(),
  options: z.instanceof(z.ZodObject, { error: "must be a z.object(…)" }),
  run: z.custom((run) => typeof run === "function", "must be a function"),
});

const candidates = z.array(z.looseObject({ id: z.string(), value: z.string(), backers: z.array(z.string()) }));

const roundSchema = z.strictObject({
  phase: z.string(),
  agents: z.array(z.string()).optional(),
  instructions: z.string().optional(),
  finish: z.enum(FINISHING_TOOLS).optional(),
  candidates: candidates.optional(),
  answersOf: z.int().optional(),
  tasksOf: z.int().optional(),
});

const detail = z.record(z.string(), z.unknown());
const closingSchema = z.object({ decision: z.string(), clusters: candidates, detail });

const outcomeSchema = z.union(
  [
    z.object({ status: z.literal("committed"), answer: z.string(), unit: z.string().nullable(), detail }),
    z.object({ status: z.enum(["no_answer", "failed"]), answer: z.null(), unit: z.null(), detail }),
  ],
  "must be committed(candidate), undecided(reason) or noAnswer()",
);

/** `code` is CommonJS. */
export function evaluateStrategy(code: string): Strategy {
  const require = (name: string): object => {
    if (name === "outlast/strategy") return api;
    if (name === "zod") return { ...z, z };
    throw new Error(`A strategy may import only outlast/strategy and zod, not ${name}.`);
  };
  const module: { exports: { default?: unknown } } = { exports: {} };
  new Function("require", "module", "exports", code)(require, module, module.exports);
  const strategy = module.exports.default;
  if (!strategy) throw new Error("It has no `export default defineStrategy({ … })`.");
  check(strategySchema, strategy, "The strategy");
  return strategy as Strategy;
}

const SCHEMAS = { round: roundSchema, close: closingSchema, result: outcomeSchema };

export function checkStrategyOutput(what: keyof typeof SCHEMAS, value: unknown): void {
  check(SCHEMAS[what], value, `The strategy's ${what}`);
  // A cycle or a BigInt would otherwise fail where it is stored, at every retry.
  JSON.stringify(value);
}

function check(schema: z.ZodType, value: unknown, what: string): void {
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (issue) throw new Error(`${what} is wrong: ${[issue.path.join("."), issue.message].filter(Boolean).join(": ")}.`);
}
