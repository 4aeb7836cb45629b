// A command's options as an operation's arguments. They are made from the library's own schemas, so that none can lag.
import { hash } from "node:crypto";
import { z } from "zod";
import type { Fields } from "#engine";
import { ForbiddenError, recordingOf, replayModel, runOptionsSchema, splitCamelCase, UsageError } from "#engine";
import { ONLY_THE_USER, PATH_OPTIONS, raisesLimit, refusalOf } from "./rights.js";
import { nonEmpty, oneOrMore } from "./schemas.js";
import type { Scope } from "./scope.js";

type Shape = Record<string, z.ZodType>;

/** Those that the commands have no flag for either. */
export const LIBRARY_ONLY = { host: true, mcpServers: true, readOnly: true, fixedRoots: true } as const;

export const RUN_OPTIONS = runOptionsSchema.omit(LIBRARY_ONLY);

/** An option's names, where it has others than its own in snake_case. */
const NAMES: Record<string, string[]> = {
  maxCost: ["max_cost", "max_cost_usd"],
  maxDailyCost: ["max_daily_cost", "max_daily_cost_usd"],
  roots: ["root"],
  faults: ["fault", "faults"],
};

const DESCRIPTIONS: Record<string, string> = {
  id: "Names the run. The same name again starts nothing",
  roots: "By default, the served folders",
  root: "By default, the first served folder",
  resume: "The id of an ended run, to continue its conversation",
  model: "An alias or PROVIDER/ID. For a turn or an until, replay/RUN plays that run's replies",
  faults: "Each as KIND:key=value,…",
  fleet: "Its members, such as haiku*3,gpt-mini*2",
  strategy: "blackboard, vote, debate, coordinator, single, or the user's own",
  options: "The strategy's",
  drop: "How many go dark: a fraction below 1, or a count",
  gate: "The command that must pass, such as the tests",
  maxIter: "The most attempts",
  since: "Read only what the branch has added since this revision",
  from: "Set the mark here first. HEAD starts from now",
  fetch: "Scan the branch as its remote has it",
  fix: "Leave a branch with a proved fix for each confirmed finding",
  every: "Such as 30m or 1d",
  cron: "In place of every",
  task: "For an agent to do each time",
  remind: "A note's text. No model is called",
  url: "A page to watch",
  search: "A web search to watch",
  folder: "A folder to watch",
};

interface Differences {
  /** In place of an option's usual names. */
  names?: Record<string, string[]>;
  /** Options that an assistant may give to other operations, and not to this one. */
  personal?: string[];
}

/** Where `id` in the path is another run's, or a finding's. */
export const NEW_ID = { id: ["new_id"] };

export class OptionArguments<Options> {
  /** Each takes what a person would type, and passes it on as it is. The library reads it and says what is wrong. */
  readonly fields: Record<string, z.ZodOptional> = {};

  constructor(
    private readonly operation: string,
    private readonly shape: Shape,
    private readonly differences: Differences = {},
  ) {
    for (const [option, field] of Object.entries(shape)) {
      const typed = (option === "roots" ? oneOrMore(nonEmpty) : typedSide(field)).optional();
      const [name = option, ...others] = this.namesOf(option);
      this.fields[name] = DESCRIPTIONS[option] ? typed.describe(DESCRIPTIONS[option]) : typed;
      for (const other of others) this.fields[other] = typed.describe(`The same as ${name}`);
    }
    if (shape.id)
      this.fields.idempotency_key = nonEmpty
        .optional()
        .describe("The same key again gives the same run, and starts nothing");
  }

  /** The options that a call's arguments ask for. One that would give the caller more than it has is refused by name. */
  async read(scope: Scope, args: Fields): Promise<Options> {
    const options: Fields = {};
    for (const option of Object.keys(this.shape)) {
      const [name, second] = this.namesOf(option).filter((each) => args[each] !== undefined);
      if (name === undefined) continue;
      if (second) throw new UsageError(`${name} and ${second} are the same. Give only one.`);
      const value = await this.granted(scope, option, name, option === "roots" ? [args[name]].flat() : args[name]);
      if (scope.inPerson || !raisesLimit(scope, option, value)) options[option] = value;
    }
    const { idempotency_key: key } = args;
    if (key === undefined) return options as Options;
    if (options.id) throw new UsageError(`Give only one of ${this.namesOf("id")} and idempotency_key.`);
    // Two projects' clients may well choose the same key.
    const id = hash("sha256", JSON.stringify([scope.spec.roots, this.operation, key])).slice(0, 16);
    return { ...options, id } as Options;
  }

  /** The library is given the very paths and runs that are checked. */
  private async granted(scope: Scope, option: string, name: string, typed: unknown): Promise<unknown> {
    const each = (read: (path: string) => string): unknown =>
      Array.isArray(typed) ? typed.map(read) : read(String(typed));
    const recording = option === "model" && typeof typed === "string" && /^replay\//.test(typed) && recordingOf(typed);
    if (recording) return replayModel((await scope.run(recording)).id);
    if (!scope.inPerson) {
      const refusal = this.differences.personal?.includes(option) ? ONLY_THE_USER : refusalOf(scope, option, typed);
      if (refusal) throw new ForbiddenError(`${name} ${refusal}.${option === "id" ? " Use idempotency_key." : ""}`);
    }
    // Questions are only read, so `--read-outside` covers them.
    if (name === "questions_file" && !scope.inPerson) return each((path) => scope.roots.readable(path));
    if (PATH_OPTIONS.includes(option)) return each((path) => scope.inside(name, path));
    if (option === "resume") return (await scope.lastTurn(String(typed))).id;
    return option === "attach" && !scope.inPerson ? each((path) => scope.roots.readable(path)) : typed;
  }

  private namesOf(option: string): string[] {
    return this.differences.names?.[option] ?? NAMES[option] ?? [splitCamelCase(option, "_")];
  }
}

function typedSide(field: z.ZodType): z.ZodType {
  if (field instanceof z.ZodOptional || field instanceof z.ZodDefault || field instanceof z.ZodPrefault)
    return typedSide(field.unwrap() as z.ZodType);
  if (!(field instanceof z.ZodPipe)) return field;
  // A sweep's axis.
  if (field.in instanceof z.ZodTransform && field.out instanceof z.ZodArray)
    return oneOrMore(field.out.element as z.ZodType);
  return typedSide(field.in as z.ZodType);
}

/** Those of the server's own options that a schema has. */
export function serverOptions<Options>({ options }: Scope, shape: Shape): Options {
  return Object.fromEntries(
    Object.entries(options).filter(([name, value]) => name in shape && value !== undefined),
  ) as Options;
}

/** For a new worktree of `folder`. An assistant can commit a lock file, so a confined one gets no set-up from it. */
export function worktreeTerms(scope: Scope, folder: string, what: string): { setup?: string } {
  scope.requireRepository(folder, what);
  return scope.isUnconfined ? {} : { setup: "" };
}
