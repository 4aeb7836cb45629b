// A command's options as a tool's arguments. They are made from the library's own schemas, so that none can lag.
import { z } from "zod";
import type { Fields, Limits, RunOptions } from "#engine";
import { given, limitOptionsSchema, limitsOf, parseOptions, splitCamelCase, ToolError } from "#engine";
import { specOf } from "../../lib/client/spec.js";
import { OUTSIDE_MODEL } from "../../lib/kinds/fleet/members.js";
import { DEFAULTS } from "../../lib/kinds/schedule/options.js";
import type { Scope } from "./scope.js";

type Shape = Record<string, z.ZodType>;

const RENAMED: Record<string, string> = {
  maxCost: "max_cost_usd",
  maxDailyCost: "max_daily_cost_usd",
  roots: "root",
};

const DESCRIPTIONS: Record<string, string> = {
  root: "By default, the working folder",
  prompt: "What a scan looks for",
  since: "Read only what the branch has added since this revision",
  from: "Set the mark here first. HEAD starts from now",
  fetch: "Scan the branch as its remote has it",
  fix: "Leave a branch with a proved fix for each confirmed finding",
  gate: "For fix: the command that runs the tests",
  every: "Such as 30m or 1d",
  cron: "In place of every",
  task: "For an agent to do each time",
  remind: "A note's text. No model is called",
  url: "A page to watch",
  search: "A web search to watch",
  folder: "A folder to watch",
};

export function argumentName(option: string): string {
  return RENAMED[option] ?? splitCamelCase(option, "_");
}

/** Each takes what a person would type, and passes it on as it is. The library reads it and says what is wrong. */
export function argumentsOf(shape: Shape): Record<string, z.ZodOptional> {
  return Object.fromEntries(
    Object.entries(shape).map(([option, field]) => {
      const typed = typedSide(field).optional();
      const description = DESCRIPTIONS[option];
      return [argumentName(option), description ? typed.describe(description) : typed];
    }),
  );
}

function typedSide(field: z.ZodType): z.ZodType {
  if (field instanceof z.ZodOptional) return typedSide(field.unwrap() as z.ZodType);
  return field instanceof z.ZodPipe ? typedSide(field.in as z.ZodType) : field;
}

/** Says why the server cannot grant an option's value, if it cannot. */
type Rule = (scope: Scope, value: unknown, option: string) => string | false;

const anyone: Rule = () => false;
const writes: Rule = ({ write }) => !write && "needs a server with --write";
const commands: Rule = ({ runsCommands }) => !runsCommands && "needs a server with --write, and without --approve ask";
/** `notify` runs outside the sandbox, and a set-up reaches hosts that the server does not. */
const unconfined: Rule = ({ isUnconfined }) => !isUnconfined && "needs a server with --write and --sandbox process";
const web: Rule = ({ spec }) => !spec.web && "needs a server that may use the web";
const whenSet =
  (rule: Rule): Rule =>
  (scope, value, option) =>
    Boolean(value) && rule(scope, value, option);

const model: Rule = (scope, name) => {
  if (name !== scope.options.model) scope.checkModel(String(name));
  return false;
};

const FOLDERS = ["root", "roots", "folder"];
const folders: Rule = (scope, real) =>
  ![real].flat().every((folder) => scope.holds(String(folder))) && `must lie within ${scope.spec.roots.join(", ")}`;

const NO_MORE = "may give no more than this server's own flags do";
const sameAsServer: Rule = ({ options }, value, option) => value !== options[option as keyof RunOptions] && NO_MORE;
const narrows: Rule = (scope, value, option) => {
  const options = { ...scope.options, [option]: value, model: OUTSIDE_MODEL };
  return !scope.covers(specOf(scope.session, scope.session.environment().settings, options)) && NO_MORE;
};

/** An option that is not here needs the most rights that a server can have. */
const RULES: ReadonlyArray<[Rule, string[]]> = [
  [anyone, ["preset", "prompt", "branch", "since", "verify", "scan", "task", "remind", "pattern", "gateTimeout"]],
  [anyone, ["every", "cron", "timezone", "catchup", "maxDailyCost", ...Object.keys(limitOptionsSchema.shape)]],
  [anyone, ["effort", "temperature", "maxOutputTokens", "context", "compaction", "notifyFormat"]],
  [model, ["model", "fallbackModel", "verifyModel"]],
  [folders, FOLDERS],
  [web, ["url", "search"]],
  [writes, ["from"]],
  [whenSet(commands), ["fetch", "fix", "gate"]],
  [whenSet(unconfined), ["setup", "notify"]],
  [sameAsServer, ["kernel"]],
  [narrows, ["approve", "allow", "allowHost", "passEnv", "sandbox", "readOutside", "subagentWrites"]],
  [narrows, ["web", "vault", "pii", "piiNer", "spec"]],
];

/** The options that a call's arguments ask for. One that would give the client more than the server has is refused. */
export function optionsOf<Options>(scope: Scope, shape: Shape, args: Fields): Options {
  const options = given(Object.fromEntries(Object.keys(shape).map((option) => [option, args[argumentName(option)]])));
  // The library is given the very paths that are checked.
  const real = (typed: unknown): unknown =>
    Array.isArray(typed) ? typed.map(real) : scope.roots.readable(String(typed));
  for (const option of FOLDERS) if (option in options) options[option] = real(options[option]);
  for (const [option, value] of Object.entries(options)) {
    const [rule = unconfined] = RULES.find(([, names]) => names.includes(option)) ?? [];
    const refusal = rule(scope, value, option);
    if (refusal) throw new ToolError(`${argumentName(option)} ${refusal}.`);
  }
  return Object.fromEntries(Object.entries(options).filter((entry) => !raisesLimit(scope, ...entry))) as Options;
}

/** A client may lower one of the server's limits. In place of a higher one, the server's holds. */
function raisesLimit({ spec }: Scope, option: string, value: unknown): boolean {
  const isDaily = option === "maxDailyCost";
  if (!isDaily && !(option in limitOptionsSchema.shape)) return false;
  const wanted = limitsOf(parseOptions(limitOptionsSchema, { [isDaily ? "maxCost" : option]: value }));
  return Object.entries(wanted).some(([name, amount]) => {
    const own = spec.limits[name as keyof Limits] ?? Infinity;
    return (amount ?? Infinity) > (isDaily ? Math.max(DEFAULTS.maxDailyCost, own) : own);
  });
}
