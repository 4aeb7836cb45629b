import { z } from "zod";
import { type Fields, runOptionsSchema, savedSchema, UsageError } from "#engine";
import type { Strategy } from "./strategy.js";

export const fleetOptionsSchema = runOptionsSchema
  .pick({
    id: true,
    maxCost: true,
    maxTokens: true,
    maxWall: true,
    web: true,
    sandbox: true,
    allowHost: true,
    effort: true,
    temperature: true,
    maxOutputTokens: true,
    context: true,
    notify: true,
  })
  .extend({
    strategy: z.string(),
    /** Such as `sonnet*3,mock@local:42*2`. */
    fleet: z.string(),
    /** The strategy's. A value may be given as text, as it is on a command line. */
    options: z.record(z.string(), z.unknown()),
    drop: z.number("must be a number").min(0, "must be a fraction below 1, or a count"),
    dropAfter: z.int("must be a whole number").min(0, "must be 0 or more"),
    /** Each as `KIND:key=value,…`. */
    faults: z.array(z.string()),
    seed: z.int("must be a whole number"),
    maxAgentCost: runOptionsSchema.shape.maxCost,
    maxCalls: z.int("must be a whole number").min(1, "must be 1 or more"),
    peerUpdates: z.boolean(),
    /** Whether agents get `run_python`. They do by default. */
    python: z.boolean(),
  })
  .partial();

export type FleetOptions = z.input<typeof fleetOptionsSchema>;

export type FleetConfig = Omit<z.output<typeof fleetOptionsSchema>, "id">;

/** The `[fleet]` table of `config.toml`. */
export const fleetConfigSchema = savedSchema<FleetConfig>(fleetOptionsSchema.omit({ id: true }).shape);

/** The strategy's options with their defaults. */
export function strategyOptions({ name, options: schema }: Strategy, given: Fields): Fields {
  const known = Object.keys(schema.shape);
  const typed = Object.entries(given).map(([typedKey, value]) => {
    const key = typedKey.replaceAll("-", "_");
    if (!known.includes(key))
      throw new UsageError(`${name} has no option "${typedKey}". Its options are: ${known.join(", ") || "none"}.`);
    const readings = typeof value === "string" ? [value, ...readingsOf(value.trim())] : [value];
    return [key, readings.find((reading) => z.safeParse(schema.shape[key], reading).success) ?? readings.at(-1)];
  });
  const { data, error } = schema.safeParse(Object.fromEntries(typed));
  if (data) return data;
  const { path: [key] = [], message } = error.issues[0] ?? {};
  throw new UsageError(`The option ${String(key)} of ${name} is wrong. ${message}.`);
}

function readingsOf(text: string): unknown[] {
  if (/^(true|yes|on|false|no|off)$/i.test(text)) return [/^(true|yes|on)$/i.test(text)];
  return text && Number.isFinite(Number(text)) ? [Number(text)] : [];
}
