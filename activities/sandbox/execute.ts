import { existsSync } from "node:fs";
import type { SandboxMode, Variables } from "#engine";
import {
  OutlastError,
  runsUnreadCommands,
  sandboxRefusal,
  ToolError,
  UNCONFINED,
  variablesNamed,
  withoutPrompts,
} from "#engine";
import { commandEndTime } from "../../lib/system/checkpoints/command-end.js";
import type { CommandOutcome } from "../../lib/system/command-files.js";
import { inWorktree } from "../../lib/system/worktree-variables.js";
import { standbyFor } from "../runtime/checkpoint.js";
import type { ToolContext } from "../tools/tool.js";
import { Command } from "./commands.js";
import { confinementOf, scratchFor, tempPath } from "./confinement.js";
import { engineOf } from "./docker.js";
import type { Mount, RunnerJob } from "./job.js";
import { dockerProblem, runSandboxProblem } from "./probe.js";
import { openRegistries } from "./registries.js";
import { scratchConfinement } from "./scratch-confinement.js";

/** Each of a fleet's agents has a runner, and there may be a hundred. */
const FLEET_IDLE_MS = 3000;

export interface CommandRequest extends Omit<RunnerJob, "env" | "confinement" | "engine" | "standby" | "registries"> {
  /** It runs in a scratch folder, with no network and few variables. Only `--sandbox process` leaves it unconfined. */
  isolated?: boolean;
  /** It is Outlast's own fetch or push, which may move the remotes' branches from a worktree too. */
  fetches?: boolean;
  /** It is a worktree's set-up, which uses the registries that are named by the user's `shell` and files of settings. */
  installs?: { shell: Variables; locked: string[] };
  /** It is called only if the command has yet to start. */
  beforeStart?(): Promise<void>;
  /** Prepares other folders for it to run in. It is called only if the command has yet to start. */
  relocate?(): Promise<Relocation>;
}

export interface Relocation extends Pick<RunnerJob, "argv" | "cwd"> {
  /** Mounted first, so the sandbox's own mounts apply over them. */
  mounts: Mount[];
}

type Placement = Partial<RunnerJob> & Pick<RunnerJob, "env">;
type SandboxContext = Pick<ToolContext, "home" | "run" | "env" | "settings" | "notice">;

/** Prefers bash, since models write bash syntax. */
export function shell(text: string): string[] {
  return [existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh", "-c", text];
}

/** Starts the call's one command, or finds the one that an earlier attempt started. */
export async function launch(context: ToolContext, asked: CommandRequest): Promise<Command> {
  const { isolated, fetches, installs, beforeStart, relocate, ...request } = asked;
  const { home, run } = context;
  // Before the claim, so that a run which pauses with no sandbox can be resumed with --approve ask.
  if (!context.earlier && !isolated && run.spec.sandbox !== "docker") await isConfined(context);
  const { key } = context.earlier ?? (await context.claim({ key: Command.reserve(home, run.id).key }));
  const command = new Command(home, run.id, String(key));
  if (!command.isStartable) return command;

  await beforeStart?.();
  const { mounts = [], ...relocated } = (await relocate?.()) ?? {};
  const standby = await standbyFor(context);
  const env = inWorktree(run.spec, context.env, installs !== undefined);
  const placement = await (isolated ? placeInScratch(context) : placeInRoots({ ...context, env }, command, asked));
  placement.confinement?.mounts?.unshift(...mounts);
  await command.start({
    ...request,
    ...relocated,
    standby,
    ...placement,
    idleMs: isolated ? FLEET_IDLE_MS : undefined,
  });
  return command;
}

async function placeInRoots(
  context: ToolContext,
  command: Command,
  { argv, fetches, installs }: CommandRequest,
): Promise<Placement> {
  if (context.run.spec.sandbox === "docker") {
    const { confinement, env } = await confinementOf(context, command, fetches);
    // The user's other variables describe this machine, and not the image.
    const git = variablesNamed(/^GIT_(AUTHOR_|COMMITTER_|CONFIG_(COUNT|KEY_|VALUE_))/, context.env);
    const passed = Object.entries(context.env).filter(([name]) => context.run.spec.pass_env?.includes(name));
    const inside = {
      ...withoutPrompts({}),
      ...Object.fromEntries(passed),
      ...env,
      ...git,
      ...variablesNamed(/^GIT_CONFIG_/, env),
      HOME: env.TMPDIR,
    };
    return { engine: engineOf(context.settings), confinement, env: inside };
  }
  const sandbox = (await isConfined(context)) ? await confinementOf(context, command, fetches) : undefined;
  const proxies = variablesNamed(/^https?_proxy$/i, context.settings);
  const opened = sandbox && installs && openRegistries(sandbox.confinement, command, { argv, ...installs }, context);
  return {
    ...opened,
    env: { ...context.env, ...sandbox?.env, ...opened?.env },
    proxies,
    confinement: sandbox?.confinement,
  };
}

async function placeInScratch(context: ToolContext): Promise<Placement> {
  const { sandbox } = context.run.spec;
  if (sandbox === "docker") return { engine: engineOf(context.settings), cwd: "/tmp", env: { HOME: "/tmp" } };
  const cwd = scratchFor(context);
  const env = { ...variablesNamed(/^(PATH|HOME|LANG|LC_\w+|TZ|PYENV_\w+)$/, context.env), TMPDIR: cwd };
  if (sandbox === "process") return { cwd, env };
  return { cwd, env: { ...env, TMPDIR: tempPath(cwd, []) }, confinement: await scratchConfinement(context) };
}

/** Runs the call's command to its end. A stop ends it; a worker's shutdown leaves it to the next attempt. */
export async function execute(
  context: ToolContext,
  request: CommandRequest,
): Promise<CommandOutcome & { output: string; endedAt?: number }> {
  const command = await launch(context, request);
  const outcome = await command.wait(context.signal).catch((error) => {
    if (context.stop.aborted) return command.stop();
    throw error;
  });
  return { ...outcome, output: command.output(), endedAt: commandEndTime(command.path("")) };
}

/** Throws if the run insists on a sandbox that cannot work, so that it is found before any token is paid for. */
export async function requireSandbox(context: SandboxContext): Promise<void> {
  const { spec } = context.run;
  const { sandbox, hosts, roots } = spec;
  // A client has checked any other run, but a schedule's may begin months after that.
  const insists = sandbox === "os" || (sandbox === "auto" && spec.unattended && runsUnreadCommands(spec));
  const why = insists && (await runSandboxProblem(context));
  if (why) throw new OutlastError(refusal(sandbox, why));
  if (sandbox !== "docker") return;
  const problem = await dockerProblem(context.home, context.settings);
  if (problem) throw new OutlastError(problem);
  if (hosts.length > 0 && roots.length > 0)
    await context.notice("sandbox", "Containers have no network, so --allow-host does not apply to commands.");
}

/** Without a sandbox, the only command that runs is one whose approval said so. */
async function isConfined(context: ToolContext): Promise<boolean> {
  const { sandbox } = context.run.spec;
  if (sandbox === "process") return false;
  const why = await runSandboxProblem(context);
  if (!why) return true;
  if (sandbox === "auto" && (await wasApprovedUnconfined(context))) return false;
  // A claimed call cannot ask for approval again, so it fails, and the model's next call asks.
  throw new (context.earlier && context.run.kind === "turn" ? ToolError : OutlastError)(refusal(sandbox, why));
}

function refusal(sandbox: SandboxMode, why: string): string {
  return sandbox === "os" ? `--sandbox os was asked for, but ${why}` : sandboxRefusal(why);
}

async function wasApprovedUnconfined({ store, run, call }: ToolContext): Promise<boolean> {
  for (const event of await store.journal.all(run.id, "approval_requested")) {
    if (event.call !== call || !event.preview.startsWith(UNCONFINED)) continue;
    if ((await store.journal.find(run.id, "approval_decided", call, event.digest))?.approved) return true;
  }
  return false;
}
