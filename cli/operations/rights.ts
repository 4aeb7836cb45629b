// Which values of an option a caller may give.
import type { Limits, RunOptions } from "#engine";
import { limitOptionsSchema, limitsOf, parseOptions } from "#engine";
import { specOf } from "../../lib/client/spec.js";
import { OUTSIDE_MODEL } from "../../lib/kinds/fleet/members.js";
import type { FleetConfig } from "../../lib/kinds/fleet/options.js";
import { DEFAULTS } from "../../lib/kinds/schedule/options.js";
import { loadConfig } from "../../lib/system/settings.js";
import type { Scope } from "./scope.js";

/** Says why the server cannot grant an option's value, if it cannot. */
type Rule = (scope: Scope, value: unknown, option: string) => string | false;

export const ONLY_THE_USER = "may be given only by the user";

const listed = (value: unknown): string[] => [value].flat(2).map(String);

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

const models: Rule = (scope, names) => {
  for (const name of listed(names)) scope.checkModel(name);
  return false;
};
const members: Rule = (scope, fleets) => {
  for (const model of listed(fleets).flatMap((fleet) => scope.outlast.fleets.models(fleet))) scope.checkModel(model);
  return false;
};
const faults: Rule = (_, typed) =>
  listed(typed).some((fault) => /^\s*kill\b/i.test(fault)) && "may not hold kill, which starts a worker";
const scorer: Rule = (scope, name, option) => String(name).startsWith("command:") && unconfined(scope, name, option);

const unlessSaved: Rule = ({ session }, _, option) =>
  loadConfig(session.home).fleet?.[option as keyof FleetConfig] !== undefined && "is set in the user's config.toml";

const NO_MORE = "may give no more than this server's own flags do";
const sameAsServer: Rule = ({ options }, value, option) => value !== options[option as keyof RunOptions] && NO_MORE;
const narrows: Rule = (scope, value, option) => {
  const options = { ...scope.options, [option]: value, model: OUTSIDE_MODEL };
  return !scope.covers(specOf(scope.session, scope.session.environment().settings, options)) && NO_MORE;
};
/** Any read-only spec is covered whatever its mode, but `approve` also decides which addresses it may read unasked. */
const narrowsWrites: Rule = (scope, value, option) =>
  scope.write ? narrows(scope, value, option) : value !== "off" && writes(scope, value, option);

/** Where new work is put, or what it is made from. Even the user keeps these within the roots. */
export const PATH_OPTIONS = ["root", "roots", "folder", "to", "file"];

/** An option that is not here is for the user alone. */
const RULES: ReadonlyArray<[Rule, string[]]> = [
  [anyone, ["preset", "prompt", "branch", "since", "verify", "scan", "task", "remind", "pattern", "gateTimeout"]],
  [anyone, ["every", "cron", "timezone", "catchup", "maxDailyCost", ...Object.keys(limitOptionsSchema.shape)]],
  [anyone, ["effort", "temperature", "maxOutputTokens", "context", "compaction", "notifyFormat", "questions", "seed"]],
  [anyone, ["condition", "maxIter", "protect", "rounds", "base", "parallel", "at"]],
  [anyone, ["strategy", "options", "drop", "dropAfter", "peerUpdates"]],
  [unlessSaved, ["maxAgentCost", "maxCalls", "python"]],
  [anyone, ["repeats", "limit", "questionColumn", "answerColumn", "choicesColumn", "tolerance", "baseline"]],
  [anyone, ["concurrency", "rate", "maxTrialWall"]],
  // Checked as they are resolved.
  [anyone, [...PATH_OPTIONS, "attach", "resume"]],
  [models, ["model", "fallbackModel", "verifyModel", "against", "judge"]],
  [members, ["fleet"]],
  [faults, ["faults", "varyFault"]],
  [scorer, ["scorer"]],
  [web, ["url", "search"]],
  [writes, ["from"]],
  [whenSet(commands), ["fetch", "fix", "gate", "worktree"]],
  [whenSet(unconfined), ["setup", "notify"]],
  [sameAsServer, ["kernel"]],
  [narrowsWrites, ["approve", "allow", "sandbox", "subagentWrites"]],
  [narrows, ["allowHost", "passEnv", "readOutside", "web", "vault", "pii", "piiNer", "spec"]],
];

/** Why an assistant cannot have this value, if it would get more than its server has. */
export function refusalOf(scope: Scope, option: string, value: unknown): string | false {
  const [rule] = RULES.find(([, names]) => names.includes(option)) ?? [];
  return rule ? rule(scope, value, option) : ONLY_THE_USER;
}

/** An assistant may lower one of the server's limits. In place of a higher one, the server's holds. */
export function raisesLimit({ spec }: Scope, option: string, value: unknown): boolean {
  const isDaily = option === "maxDailyCost";
  if (!isDaily && !(option in limitOptionsSchema.shape)) return false;
  const wanted = limitsOf(parseOptions(limitOptionsSchema, { [isDaily ? "maxCost" : option]: value }));
  return Object.entries(wanted).some(([name, amount]) => {
    const own = spec.limits[name as keyof Limits] ?? Infinity;
    return (amount ?? Infinity) > (isDaily ? Math.max(DEFAULTS.maxDailyCost, own) : own);
  });
}
