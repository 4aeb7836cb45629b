import {
  isWithinAny,
  NO_MODEL,
  parseOptions,
  providerOf,
  type RunOptions,
  redactDeep,
  redactor,
  splitCamelCase,
  succeeds,
  UsageError,
} from "#engine";
import { checkModelSettings } from "../../../client/model-settings.js";
import type { Session } from "../../../client/session.js";
import { checkModel, checkSandbox, realFolder, specOf } from "../../../client/spec.js";
import { gitWith } from "../../../system/git.js";
import { homeEnvironment } from "../../../system/settings.js";
import { checkVerifyModel, scanSetup } from "../../scan/client/setup.js";
import { splitChoices } from "../../scan/options.js";
import type { Definition, Task, Timing } from "../model.js";
import { type ScheduleOptions, scheduleName, scheduleOptionsSchema } from "../options.js";
import { callsModel, define } from "../queries/define.js";
import { checkedCron, checkedZone, zoneOf } from "../queries/timing.js";

type Chosen = ReturnType<typeof scheduleOptionsSchema.parse>;

/** A user's options, checked against what a beat will find. */
export async function definitionOf(session: Session, name: string, options: ScheduleOptions): Promise<Definition> {
  parseOptions(scheduleName, name);
  const chosen = parseOptions(scheduleOptionsSchema, options);
  const { settings, shell } = session.environment();
  const timing = timingOf(chosen, zoneOf(shell));
  const task = redactDeep(await taskOf(session, chosen), redactor(settings));

  const [, { every, cron, timezone, catchup, maxDailyCost, scan, ...rest }] = splitChoices(options);
  const { task: _, remind, url, search, folder, pattern, notifyFormat, ...forRuns } = rest;
  const asked: RunOptions = callsModel(task) ? forRuns : { ...forRuns, model: NO_MODEL };
  // The `notify` of config.toml expects a run's JSON, and not a note.
  const spec = { ...specOf(session, settings, asked), notify: chosen.notify, notify_format: notifyFormat };
  if (notifyFormat && !chosen.notify) throw new UsageError("--notify-format needs --notify, the command to run.");
  if (task.kind === "scan" && task.setup.fix && !spec.fixed_roots && (chosen.approve ?? "auto") !== "auto")
    throw new UsageError(
      `--fix edits and runs commands in a worktree with nobody there, so it takes no --approve ${chosen.approve}.`,
    );
  if (task.kind === "folder" && !isWithinAny(spec.roots, task.target)) spec.roots.push(task.target);
  if (task.kind === "url" || task.kind === "search") spec.web = true;

  if (callsModel(task)) spec.ignored_settings = checkModelSettings(session, spec, asked);

  const draft = { name, task, timing, spec, catchup: chosen.catchup, max_daily_cost_usd: chosen.maxDailyCost };
  const definition = await define(session.home, shell, draft);
  if (!callsModel(task)) return definition;
  const seen = homeEnvironment(session.home, definition.variables).settings;
  await checkModel(session, seen, spec);
  if (task.kind === "scan") await checkVerifyModel(session, seen, spec, task.setup);
  if (task.kind !== "scan" || task.setup.fix) await checkSandbox(session, spec, { hasGate: task.kind === "scan" });
  const { kind, keyVariable = "" } = providerOf(spec.model);
  if (kind === "self-hosted" && settings[keyVariable] && !seen[keyVariable])
    session.notice(`Beats will not see ${keyVariable} unless it is in ${session.home.config}/.env.`);
  if (definition.spec.limits.max_cost_usd === null && spec.limits.max_cost_usd === undefined)
    session.notice("A model's price is unknown, so only the timeout caps a beat. prices.toml can give one.");
  return definition;
}

function timingOf({ every, cron, timezone: typed }: Chosen, usual: string): Timing {
  const timezone = typed === undefined ? usual : checkedZone(typed);
  if (every !== undefined && cron === undefined) return { every_ms: every, timezone };
  if (cron !== undefined && every === undefined) return { cron: checkedCron(cron, timezone), timezone };
  throw new UsageError('Give one of --every and --cron, such as --every 30m or --cron "0 3 * * *".');
}

async function taskOf(session: Session, chosen: Chosen): Promise<Task> {
  const [{ prompt, ...choices }, { task, remind, url, search, folder, pattern }] = splitChoices(chosen);
  const [forScans] = flagsOf(choices);
  const scan = chosen.scan || forScans;
  const others = flagsOf({ task, remind, url, search, folder });
  if (forScans && others.length > 0) throw new UsageError(`${forScans} is for a scan, and not for ${others[0]}.`);
  const named = scan ? ["--scan", ...others] : others;
  if (named.length > 1) throw new UsageError(`A schedule does one thing: ${named.join(" and ")} need one each.`);
  if (pattern && !folder) throw new UsageError("--pattern narrows a --folder watch.");
  if ((remind || task) && prompt) throw new UsageError(`--prompt is for a scan or a watch, and not for ${named}.`);

  if (task) return { kind: "prompt", prompt: task };
  if (remind) return { kind: "remind", text: remind };
  if (url) return { kind: "url", target: url, prompt };
  if (search) return { kind: "search", target: search, prompt };
  if (folder) return { kind: "folder", target: realFolder(session.cwd, folder, "--folder"), pattern, prompt };

  const [first = ".", ...more] = chosen.roots ?? [];
  const root = realFolder(session.cwd, first);
  if (!scan && !(await succeeds(gitWith(session.environment().shell)(root, ["rev-parse", "--show-toplevel"])))) {
    if (prompt) return { kind: "prompt", prompt };
    throw new UsageError(
      `${root} is no git repository to scan. Give --root, --task, --remind, --url, --search or --folder.`,
    );
  }
  if (more.length > 0) throw new UsageError("A scan reads one repository, so it takes one --root.");
  if (chosen.allow)
    throw new UsageError("A scan runs no commands, so it takes no --allow. An agent that does is a --task.");
  const setup = await scanSetup(session, root, { ...choices, prompt }, { scheduled: true });
  return { kind: "scan", setup };
}

/** The options that ask for something, as flags. One that is turned off asks for nothing. */
function flagsOf(options: object): string[] {
  const asking = Object.entries(options).filter(([, value]) => value !== undefined && value !== false);
  return asking.map(([name]) => `--${splitCamelCase(name, "-")}`);
}
