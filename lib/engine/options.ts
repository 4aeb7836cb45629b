import { z } from "zod";
import { isPattern } from "./approval.js";
import { SERVE_TOKEN } from "./credentials.js";
import { parseDuration } from "./duration.js";
import { UsageError } from "./errors.js";
import { mcpServersSchema } from "./mcp-servers.js";
import { APPROVAL_MODES, COMPACTION_MODES, EFFORTS, type Limits, PII_MODES, SANDBOX_MODES } from "./spec.js";

/** `auto` is no cap. */
function cap(expected: string, read: (text: string) => number | undefined): z.ZodType<number | null, number | string> {
  return z.union([z.number(), z.string()], `must be auto or ${expected}`).transform((typed, context) => {
    if (typed === "auto") return null;
    const value = read(String(typed)) ?? Number.NaN;
    if (value > 0 && Number.isFinite(value)) return value;
    context.addIssue(`must be auto or ${expected}, not "${typed}"`);
    return z.NEVER;
  });
}

const count = cap("a positive whole number", (text) => (/^\d+$/.test(text) ? Number(text) : undefined));

const limitFields = {
  maxSteps: count,
  maxToolCalls: count,
  maxTokens: count,
  maxCost: cap("a positive number of dollars", (text) => Number(text.replace(/^\$/, ""))),
  /** Seconds, or a duration such as `1h30m`. */
  maxWall: cap("a duration such as 90s or 1h30m", parseDuration),
};

const TEMPERATURE = "must be auto or a number from 0 to 2";

/** `auto` leaves one to the model, whatever was saved or set before. */
const modelSettingFields = {
  effort: z
    .enum([...EFFORTS, "auto"], `must be one of ${EFFORTS.join(", ")} or auto`)
    .transform((level) => (level === "auto" ? null : level)),
  temperature: z
    .union([z.number(), z.string().regex(/^(auto|\d+\.?\d*|\.\d+)$/, TEMPERATURE)], TEMPERATURE)
    .transform((typed) => (typed === "auto" ? null : Number(typed)))
    .pipe(z.number().min(0, TEMPERATURE).max(2, TEMPERATURE).nullable()),
  // OpenAI refuses less.
  maxOutputTokens: count.pipe(z.number().min(16, "must be at least 16").nullable()),
};

const HOST = /^(\*\.)?[\w-]+(\.[\w-]+)*(:\d+)?$/;

export const hostSchema = z
  .string()
  .regex(HOST, "must be a host such as example.com or *.example.com, with no scheme or path");

export const settingFields = {
  ...limitFields,
  ...modelSettingFields,
  model: z.string(),
  approve: z.enum(APPROVAL_MODES),
  allow: z.array(z.string().refine(isPattern, "must be one plain command, such as 'npm test', with no ; | & $ or >")),
  readOutside: z.boolean(),
  /** Whether it may search and read the web. By default it may. */
  web: z.boolean(),
  vault: z.boolean(),
  pii: z.enum(PII_MODES),
  piiNer: z.boolean(),
  /** Whether it may load API specifications and call them. */
  spec: z.boolean(),
  sandbox: z.enum(SANDBOX_MODES),
  allowHost: z.array(hostSchema),
  /** The names of the credentials that commands are given. */
  passEnv: z.array(
    z
      .string()
      .regex(/^[^\s=$,]+$/, "must be a variable's name, such as GITHUB_TOKEN, with no value")
      .refine(
        (name) => name !== SERVE_TOKEN,
        `cannot be ${SERVE_TOKEN}, with which an agent could approve its own calls`,
      ),
  ),
  context: z.int("must be a whole number of tokens").min(2048, "must be at least 2048 tokens"),
  notify: z.string(),
  /** Whether it may ask a question and wait for the answer. By default it may. */
  questions: z.boolean(),
  fallbackModel: z.string(),
  compaction: z.enum(COMPACTION_MODES),
  subagentWrites: z.boolean(),
  /** As an option, these are added to the configuration's. */
  mcpServers: mcpServersSchema,
};

const id = z
  .string()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, "must be at most 64 letters, digits, dots, dashes and underscores")
  .refine((name) => name !== "last" && name !== "latest", "cannot be last or latest, which name the newest run");

const startFields = {
  id,
  roots: z.array(z.string()).min(1),
  /** Work on a new branch, in a git worktree of the run's own. */
  worktree: z.boolean(),
  /** The command that prepares each new worktree. By default, the lock files decide. An empty one means none. */
  setup: z.string().refine((text) => !text.includes("\0"), "must not hold a NUL character"),
  /** Give it no tool that edits a file or runs a command. */
  readOnly: z.boolean(),
  /** Give it no way to open another folder. */
  fixedRoots: z.boolean(),
  /** A third-party agent to do the work. `model` is then that agent's name for it. */
  harness: z.string(),
  /** The name of a live Python kernel, whose variables it may read. */
  kernel: z.string(),
  /** A run whose conversation this turn continues. */
  resume: z.string(),
  /** Paths of images, PDFs and text files to send with the task. */
  attach: z.array(z.string()),
  /** Faults to inject, each as `KIND:key=value,…`. */
  faults: z.array(z.string()),
  /** Decides where they fire. By default it is random, and recorded. */
  seed: z.int("must be a whole number"),
  /** The serving client whose code the run may call, from `Outlast.serve`. */
  host: z.object({ name: z.string(), methods: z.array(z.string()) }),
};

export const limitOptionsSchema = z.strictObject(limitFields).partial();
export const runOptionsSchema = z.strictObject({ ...settingFields, ...startFields }).partial();
/** What can be changed in a run that has begun. */
export const changesSchema = runOptionsSchema
  .pick({
    model: true,
    fallbackModel: true,
    context: true,
    compaction: true,
    approve: true,
    subagentWrites: true,
    passEnv: true,
  })
  .extend({ ...limitFields, ...modelSettingFields })
  .partial();

export type LimitOptions = z.input<typeof limitOptionsSchema>;
export type RunChanges = z.input<typeof changesSchema>;
export type RunOptions = z.input<typeof runOptionsSchema>;
export type Config = Omit<z.output<typeof runOptionsSchema>, keyof typeof startFields>;

export function splitCamelCase(name: string, separator: string): string {
  return name.replace(/[A-Z]/g, (capital) => separator + capital.toLowerCase());
}

/** `config.toml` holds defaults for the same options, in snake_case. */
export function savedSchema<Options>(fields: Record<string, z.ZodType>): z.ZodType<Options> {
  return z
    .strictObject(Object.fromEntries(Object.entries(fields).map(([name, field]) => [splitCamelCase(name, "_"), field])))
    .partial()
    .transform(
      (table) =>
        Object.fromEntries(Object.keys(fields).map((name) => [name, table[splitCamelCase(name, "_")]])) as Options,
    );
}

/** Throws a message that names the option as its flag does. */
export function parseOptions<T>(schema: z.ZodType<T>, options: unknown): T {
  const { data, error } = schema.safeParse(options);
  if (!error) return data;
  const { path: [name] = [], message } = error.issues[0] ?? {};
  throw new UsageError(name ? `--${splitCamelCase(String(name), "-")}: ${message}.` : `${message}.`);
}

/** Options that were not given are left out, so that the result can be laid over earlier limits. */
export function limitsOf(options: z.output<typeof limitOptionsSchema>): Limits {
  return given({
    max_steps: options.maxSteps,
    max_tool_calls: options.maxToolCalls,
    max_cost_usd: options.maxCost,
    max_wall_ms: options.maxWall,
    max_tokens: options.maxTokens,
  });
}

export function given<T extends object>(options: T): Partial<T> {
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Partial<T>;
}
