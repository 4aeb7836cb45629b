import { realpathSync } from "node:fs";
import { oneLine, type Variables, WILDCARD } from "#engine";
import { type Home, privateFolder, unstoredId } from "../../lib/system/home.js";
import { scratchFolder } from "../../lib/system/leftovers.js";
import { pathOutside } from "../../lib/system/programs.js";
import { brokenSandbox, missingSupport } from "../../lib/system/sandbox-support.js";
import type { ToolContext } from "../tools/tool.js";
import { Command, endCommands } from "./commands.js";
import { engineOf } from "./docker.js";
import type { RunnerJob } from "./job.js";

const PROBE_TIMEOUT_MS = 20_000;

/** The PATHs under which the sandbox has worked. A failure is not cached, since the user may fix it at any time. */
const working = new Set<string>();

/** Why commands in `roots` cannot be confined here, with the fix, found by confining one. */
export async function sandboxProblem(
  home: Home,
  env: Variables,
  roots: readonly string[] = [],
): Promise<string | undefined> {
  const PATH = pathOutside(roots, env);
  const key = JSON.stringify([PATH, roots.some((root) => WILDCARD.test(root))]);
  if (working.has(key)) return undefined;
  const missing = await missingSupport(env, roots);
  if (missing) return missing;
  const owner = unstoredId();
  // With the machine's /tmp in sight, it would have to cover sockets there that come and go.
  const temp = { folder: realpathSync(privateFolder(scratchFolder(home, owner))), shown: [] };
  const confinement = { writable: [], hidden: [], readOnly: [], absent: [], hosts: [], temp };
  const problem = await probe(home, { env: { ...env, PATH }, confinement }, owner);
  if (!problem) working.add(key);
  return problem && brokenSandbox(problem);
}

/** Why the OS sandbox cannot serve this run. */
export function runSandboxProblem(context: Pick<ToolContext, "home" | "run" | "env">): Promise<string | undefined> {
  return sandboxProblem(context.home, context.env, context.run.spec.roots);
}

/** Why no container can run, with the fix, found by running one. */
export async function dockerProblem(home: Home, settings: Variables): Promise<string | undefined> {
  const problem = await probe(home, { env: {}, engine: engineOf(settings) });
  return problem && oneLine(problem, 600);
}

async function probe(
  home: Home,
  how: Pick<RunnerJob, "env" | "confinement" | "engine">,
  owner = unstoredId(),
): Promise<string | undefined> {
  const command = Command.reserve(home, owner);
  try {
    await command.start({ argv: ["true"], cwd: "/", timeoutMs: PROBE_TIMEOUT_MS, ...how });
    const outcome = await command.wait();
    if (outcome.how === "exited" && outcome.code === 0) return undefined;
    return outcome.how === "unstarted" ? outcome.cause : command.output() || outcome.how;
  } finally {
    await endCommands(home, owner);
  }
}
