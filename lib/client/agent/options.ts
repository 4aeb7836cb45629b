import { z } from "zod";
import { given, type PendingQuestion, type RunOptions, runOptionsSchema, splitCamelCase, UsageError } from "#engine";
import { termsSchema, type UntilTerms } from "../../kinds/pattern/client/terms.js";
import type { Update } from "../follow.js";
import { effortOf } from "./named-agent.js";

/** An agent's options, which any call can override. */
export interface CallOptions extends Omit<RunOptions, "id" | "worktree" | "setup" | "resume" | "attach"> {
  /** The most working time of a call, in seconds or as a duration such as `30m`. The same as `maxWall`. */
  timeout?: number | string;
  /** `true` is `effort: "high"`, and `false` is `effort: "low"`. A model with no levels of effort refuses it. */
  thinking?: boolean;
  /**
   * `build`, the default, does the work. `plan` only reads, and answers a request for a change with a plan. On the
   * harnesses claude, copilot and opencode, any other name is an agent that you have defined there.
   */
  agent?: string;
  /** The run's name in `outlast ls`. */
  title?: string;
  /** If false, a call neither reads the context nor adds to it. */
  memory?: boolean;
  /** Skills' names, Markdown files, folders of them, and rules in prose: the only skills that it has. A call's replace the agent's. */
  skills?: readonly string[];
  /** Stops the run. The call rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Receives the events of the run and its descendants, and streamed text. */
  onUpdate?(update: Update): void;
  /**
   * Lets the agent ask, and returns the answer. With none, the call waits for `outlast answer`. If this throws, the call
   * rejects, and its run goes on waiting.
   */
  onQuestion?(question: PendingQuestion): string | undefined | Promise<string | undefined>;
  /** If false, no progress line is drawn. It is never drawn in a pipe. */
  progress?: boolean;
}

/** For a call that is one turn of the agent's conversation. */
export interface TurnOptions extends CallOptions, Pick<RunOptions, "resume" | "attach"> {}

export interface AgentOptions extends CallOptions, Pick<RunOptions, "resume"> {
  /** Makes the script resumable: under the same name, a call that was made before is not made again. */
  name?: string;
  /**
   * All its calls work in one git worktree, which the first makes from HEAD. A copy from `withConfig` shares it, unless
   * it is given `worktree` or `cwd` again.
   */
  worktree?: boolean;
  /** The command that prepares the worktree. By default, the lock files decide. An empty one means none. */
  setup?: string;
}

export interface UntilOptions extends CallOptions, UntilTerms {}

const callback = z.custom((value) => typeof value === "function", "must be a function");
const { id: _id, worktree, setup, resume, attach, ...runFields } = runOptionsSchema.shape;

const OWN = {
  timeout: runFields.maxWall,
  thinking: z.boolean(),
  agent: z.string().regex(/^\w[\w.:/ -]*$/, "must be an agent's name, such as plan"),
  title: z.string(),
  memory: z.boolean(),
  skills: z.array(z.string().regex(/\S/, "must not hold a blank entry")),
  signal: z.instanceof(AbortSignal),
  onUpdate: callback,
  onQuestion: callback,
  progress: z.boolean(),
};

const EXTRA = {
  ...termsSchema.shape,
  evidence: z.boolean(),
  claim: z.string(),
  resume,
  attach,
  worktree,
  setup,
  name: z
    .string()
    .regex(/^[A-Za-z0-9][\w.-]{0,47}$/, "must be at most 48 letters, digits, dots, dashes and underscores"),
  cwd: z.string(),
  env: z.custom((value) => typeof value === "object" && value !== null, "must be an object"),
  onNotice: callback,
  onProgress: callback,
  path: z.string().min(1),
};

const FIELDS: Record<string, z.ZodType> = { ...runFields, ...OWN, ...EXTRA };
const COMMON = Object.keys({ ...runFields, ...OWN });

/** Throws at a key that is neither common nor one of `extra`, so that a typo is never ignored. */
export function checkOptions<Options extends CallOptions>(options: Options, extra: readonly string[] = []): Options {
  if (typeof options !== "object" || options === null) throw new UsageError("The options must be an object.");
  const known = [...extra, ...COMMON];
  for (const [key, value] of Object.entries(options)) {
    if ((key === "worktree" || key === "setup") && !known.includes(key))
      throw new UsageError(`The option ${key} is an agent's, and not a call's. Use withConfig({ worktree: true }).`);
    if (!known.includes(key)) throw new UsageError(`Unknown option "${key}". The options are: ${known.join(", ")}.`);
    checkOption(key, value);
  }
  const { timeout, ...others } = options;
  const { thinking, effort } = options;
  if (thinking !== undefined && effort !== undefined) throw new UsageError("Give thinking or effort, and not both.");
  // Both keys, so that either one replaces the other when these options are laid over an agent's.
  const level = (thinking ?? effort) !== undefined && { thinking, effort };
  return { ...given({ ...others, maxWall: timeout ?? others.maxWall }), ...level } as Options;
}

export function checkOption(key: string, value: unknown, field = FIELDS[key]): void {
  const issue = value === undefined ? undefined : field?.safeParse(value).error?.issues[0];
  if (issue) throw new UsageError(`The option ${key}: ${issue.message}.`);
}

export function runOptionsOf(options: CallOptions): RunOptions {
  const { thinking, agent } = options;
  return {
    ...given(Object.fromEntries(Object.entries(options).filter(([key]) => key in runFields))),
    ...(thinking !== undefined && { effort: effortOf(thinking) }),
    ...(agent === "plan" && { readOnly: true }),
  };
}

/** The checks that commands share name their flags. A quoted command is left as it is. */
export function withOptionNames(message: string): string {
  return message.replace(/`[^`]*`|"[^"]*"|(?<![\w-])--([a-z][a-z-]*)( [a-z]+\b)?/g, (whole, flag = "", after = "") => {
    const name = Object.keys(FIELDS).find((key) => [flag, `${flag}s`].includes(splitCamelCase(key, "-")));
    if (!name) return whole;
    const field = FIELDS[name] instanceof z.ZodOptional ? FIELDS[name].unwrap() : undefined;
    const isValue = field instanceof z.ZodEnum && field.options.includes(after.trim());
    return isValue ? `${name}: "${after.trim()}"` : name + after;
  });
}
