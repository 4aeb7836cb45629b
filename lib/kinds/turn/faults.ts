// The faults that any turn can meet. A fleet adds those that need peers.
import { z } from "zod";
import { accessOf, chance, harnessOf, parseDuration, type TurnSpec, UsageError } from "#engine";

export const number = z
  .string("is needed")
  .trim()
  .min(1, "needs a value")
  .transform(Number)
  .pipe(z.number("must be a number"));
export const rate = number.pipe(z.number().min(0, "must be from 0 to 1").max(1, "must be from 0 to 1"));
export const time = z.string().transform(parseDuration).pipe(z.number("must be a duration such as 30s"));
const step = number.pipe(z.int("must be a whole number").min(1, "must be 1 or more"));

const ON_MODEL = z.strictObject({ rate: rate.optional(), step: step.optional() });
const ON_TOOL = ON_MODEL.extend({ tool: z.string().trim().min(1, "needs a value").optional() });

export const TURN_FAULTS = {
  slow: ON_MODEL.extend({ delay: time.default(5000) }),
  "provider-error": ON_MODEL,
  "empty-reply": ON_MODEL,
  "cut-reply": ON_MODEL,
  "tool-error": ON_TOOL,
  "cut-result": ON_TOOL,
  "wrong-result": ON_TOOL,
  "lost-result": ON_TOOL,
  kill: ON_TOOL,
};

const FLEET_ONLY = ["dark", "liar", "lost-message"];

/** They carry a person's words, end the turn, or only describe other tools. */
export const NEVER_HIT = ["ask_user", "give_up", "load_tools", "call_tool"];

export type TurnFaultKind = keyof typeof TURN_FAULTS;

/** With neither `rate` nor `step` it fires once, except that `slow` then delays every step. */
export interface TurnFault {
  kind: TurnFaultKind;
  rate?: number;
  step?: number;
  tool?: string;
  /** Of `slow`, in milliseconds. */
  delay?: number;
}

export interface TurnFaults {
  seed: number;
  faults: TurnFault[];
  /** Of a fork: the step of its source that its own steps are numbered on from. */
  after_step?: number;
}

/** Reads `KIND:key=value,…` with the schema of its kind. */
export function readFault(text: string, kinds: Record<string, z.ZodType<object>>): { kind: string } {
  const [, kind = "", list = ""] = /^([^:]*):?(.*)$/s.exec(text.trim()) ?? [];
  const schema = Object.hasOwn(kinds, kind) ? kinds[kind] : undefined;
  if (!schema && FLEET_ONLY.includes(kind)) throw wrongFault(text, `${kind} needs a fleet, and this run is not one`);
  if (!schema) throw wrongFault(text, `"${kind}" is not one of ${Object.keys(kinds).join(", ")}`);
  // A liar's answer may hold commas.
  const pairs = (list ? list.split(/,\s*(?=[\w-]+\s*=)/) : []).map((pair) => {
    const [, key, value] = /^\s*([\w-]+)\s*=(.*)$/s.exec(pair) ?? [];
    if (!key) throw wrongFault(text, `"${pair}" is not key=value`);
    return [key, value];
  });
  const { data, error } = schema.safeParse(Object.fromEntries(pairs));
  if (data && "rate" in data && "step" in data) throw wrongFault(text, "give either rate or step, and not both");
  if (data) return { kind, ...data };
  const { path: [key] = [], message } = error?.issues[0] ?? {};
  throw wrongFault(text, `${key ? String(key) : kind}: ${message}`);
}

function wrongFault(text: string, why: string): UsageError {
  return new UsageError(`In --fault ${text}, ${why}.`);
}

/** Undefined if there is no fault. `afterStep` is the step at which a fork leaves its source. */
export function planTurnFaults(
  texts: readonly string[],
  seed: number,
  { afterStep }: { afterStep?: number } = {},
): TurnFaults | undefined {
  const faults = texts.map((text) => {
    const fault = readFault(text, TURN_FAULTS) as TurnFault;
    if (afterStep !== undefined && fault.step !== undefined && fault.step <= afterStep)
      throw wrongFault(text, `step ${fault.step} is before the fork, whose first new step is ${afterStep + 1}`);
    return fault;
  });
  return faults.length > 0 ? { seed, faults, ...(afterStep ? { after_step: afterStep } : {}) } : undefined;
}

/** The faults as one turn meets them. */
export interface PlacedFaults extends TurnFaults {
  /** Tells this turn's draws from those of the others with the same seed. It holds no root run's id. */
  place: Array<string | number>;
}

/** A number in [0, 1) for one kind at one point of a turn. */
export function draw({ seed, place }: PlacedFaults, kind: TurnFaultKind, ...keys: Array<string | number>): number {
  return chance(seed, kind, ...place, ...keys);
}

export function isOnce({ kind, rate, step }: TurnFault): boolean {
  return kind !== "slow" && rate === undefined && step === undefined;
}

export function isOnReply({ kind }: { kind: string }): boolean {
  return kind === "empty-reply" || kind === "cut-reply";
}

/** Why a turn with this spec could not meet one of the faults. `tools` are all of its own, where they are known. */
export function faultProblem(
  faults: readonly TurnFault[],
  spec: TurnSpec,
  tools?: readonly string[],
): string | undefined {
  const harness = harnessOf(spec);
  for (const fault of faults) {
    const { kind, tool } = fault;
    if (harness && (isOnReply(fault) || accessOf(spec) !== "lent"))
      return `The ${kind} fault cannot reach ${harness}, which calls its model${isOnReply(fault) ? "" : " and its tools"} by itself.`;
    if (harness && kind === "kill" && tool === undefined)
      return `The kill fault cannot reach the replies of ${harness}, which calls its model by itself. Give it tool=NAME.`;
    if (tool === undefined) continue;
    if (NEVER_HIT.includes(tool)) return `The ${kind} fault names ${tool}, which no fault hits.`;
    if (tools && !tools.includes(tool))
      return `The ${kind} fault names ${tool}, and the agent has no such tool. Its tools include ${tools.slice(0, 6).join(", ")}.`;
  }
  return undefined;
}
