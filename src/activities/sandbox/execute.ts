import { existsSync } from "node:fs";
import { OutlastError } from "../../core/errors.js";
import { variablesNamed } from "../../core/models.js";
import type { ToolContext } from "../tools/tool.js";
import { Command } from "./commands.js";
import { confinementOf, scratchConfinement, scratchFor } from "./confinement.js";
import { engineOf } from "./engine.js";
import { gitIdentity } from "./git.js";
import { type Job, type Outcome, WILDCARD } from "./job.js";
import { dockerProblem, sandboxProblem } from "./probe.js";

const NO_WILDCARDS = "the sandbox cannot open a folder whose path holds * ? [ or ].";

export interface Request extends Omit<Job, "env" | "confinement" | "engine"> {
  /** It runs in a scratch folder, with no network and few variables. Only `--sandbox process` leaves it unconfined. */
  apart?: boolean;
}

type Placement = Partial<Job> & Pick<Job, "env">;
type Asker = Pick<ToolContext, "home" | "run" | "env" | "settings" | "notice">;

/** Models write for bash. */
export function shell(text: string): string[] {
  return [existsSync("/bin/bash") ? "/bin/bash" : "/bin/sh", "-c", text];
}

/** Starts the call's one command, or finds the one that an earlier attempt started. */
export async function launch(context: ToolContext, { apart, ...request }: Request): Promise<Command> {
  const { home, run } = context;
  const { key } = context.earlier ?? (await context.claim({ key: Command.reserve(home, run.id).key }));
  const command = new Command(home, run.id, String(key));
  if (!command.isStartable) return command;

  await command.start({ ...request, ...(await (apart ? placedApart(context) : placedInRoots(context))) });
  return command;
}

async function placedInRoots(context: ToolContext): Promise<Placement> {
  if (context.run.spec.sandbox === "docker") {
    const { confinement, env } = await confinementOf(context);
    // The user's other variables describe this machine, and not the image.
    const git = variablesNamed(/^GIT_(AUTHOR_|COMMITTER_|CONFIG_(COUNT|KEY_|VALUE_))/, context.env);
    const inside = { ...(await gitIdentity(context)), ...git, ...env, HOME: env.TMPDIR };
    return { engine: engineOf(context.settings), confinement, env: inside };
  }
  const sandbox = (await isConfined(context)) ? await confinementOf(context) : undefined;
  return { env: { ...context.env, ...sandbox?.env }, confinement: sandbox?.confinement };
}

async function placedApart(context: ToolContext): Promise<Placement> {
  const { sandbox } = context.run.spec;
  if (sandbox === "docker") return { engine: engineOf(context.settings), cwd: "/tmp", env: { HOME: "/tmp" } };
  const cwd = scratchFor(context);
  const env = { ...variablesNamed(/^(PATH|HOME|LANG|LC_\w+|TZ|PYENV_\w+)$/, context.env), TMPDIR: cwd };
  return { cwd, env, confinement: sandbox === "process" ? undefined : await scratchConfinement(context) };
}

/** Runs the call's command to its end. A stop ends it; a worker's shutdown leaves it to the next attempt. */
export async function execute(context: ToolContext, request: Request): Promise<Outcome & { output: string }> {
  const command = await launch(context, request);
  const outcome = await command.wait(context.signal).catch((error) => {
    if (context.stop.aborted) return command.stop();
    throw error;
  });
  return { ...outcome, output: command.output() };
}

/** Throws if the run insists on a sandbox that cannot work, so that it is found before any token is paid for. */
export async function requireSandbox(context: Asker): Promise<void> {
  const { sandbox, hosts, roots } = context.run.spec;
  if (sandbox === "os") await isConfined(context);
  if (sandbox !== "docker") return;
  const problem = await dockerProblem(context.home, context.settings);
  if (problem) throw new OutlastError(problem);
  if (hosts.length > 0 && roots.length > 0)
    await context.notice("sandbox", "Containers have no network, so --allow-host does not apply to commands.");
}

async function isConfined(context: Asker): Promise<boolean> {
  const { sandbox, roots } = context.run.spec;
  if (sandbox === "process") return false;
  const why = await obstacle(context);
  if (why && sandbox === "os") throw new OutlastError(`--sandbox os was asked for, but ${why}`);
  if (why) {
    await context.notice("sandbox", `Commands are not confined: ${why}`);
    return false;
  }
  // A model can add a root, and must not be able to switch the sandbox off by its choice of name.
  for (const root of roots.filter((path) => WILDCARD.test(path)))
    if (!roots.some((outer) => root.startsWith(`${outer}/`)))
      await context.notice(`sandbox ${root}`, `Commands cannot write in ${root}: ${NO_WILDCARDS}`);
  return true;
}

/** Why the OS sandbox cannot serve this run. */
export async function obstacle({ home, run, env }: Asker): Promise<string | undefined> {
  if (WILDCARD.test(run.spec.roots[0] ?? "")) return NO_WILDCARDS;
  const problem = await sandboxProblem(home, env);
  return problem && `the sandbox does not work here (${problem}). On Linux it needs bubblewrap and socat.`;
}
