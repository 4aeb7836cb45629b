// A server stands in one folder, with one environment, and the user steers every project's runs through it.
import { PROVIDER_SECRETS, type Run, SECRET_VARIABLES, type Variables } from "#engine";
import { Outlast } from "../../lib/client/index.js";
import { readEnvironment } from "../../lib/system/handover.js";
import { isFolder } from "../../lib/system/home.js";
import type { Scope } from "./scope.js";

/**
 * Does `work` as the command would that started the run: from its folder and, until the run has ended, with its shell's
 * variables and keys. The `.env` files are read afresh, so a key that was corrected there is used.
 */
export async function asItsOwnClient<Result>(
  scope: Scope,
  run: Run,
  work: (client: Outlast) => Promise<Result>,
  folder = run.spec.cwd,
): Promise<Result> {
  // The server's own folder would lend its `.env`, or its checkout, to another project.
  return withClient(scope, isFolder(folder) ? folder : "/", variablesOf(scope, run), work);
}

/** The user's new work starts as if the command were typed in its first root, so it has that project's `.env`. */
export function startingIn<Result>(
  scope: Scope,
  [root]: readonly string[] = [],
  work: (client: Outlast) => Promise<Result>,
): Promise<Result> {
  return scope.inPerson && root && isFolder(root) ? withClient(scope, root, scope.env, work) : work(scope.outlast);
}

async function withClient<Result>(
  scope: Scope,
  cwd: string,
  env: Variables,
  work: (client: Outlast) => Promise<Result>,
): Promise<Result> {
  const client = new Outlast({ cwd, env, onNotice: scope.session.notice });
  try {
    return await work(client);
  } finally {
    await client.close();
  }
}

function variablesOf({ env, session }: Scope, { id }: Run): Variables {
  const saved = readEnvironment(session.home, id);
  if (!saved) return env;
  const { shell, settings, withheld = [] } = saved;
  const lacking = SECRET_VARIABLES.filter((name) => !PROVIDER_SECRETS.includes(name) || !settings[name]);
  return {
    ...Object.fromEntries(lacking.flatMap((name) => (env[name] ? [[name, env[name]]] : []))),
    ...Object.fromEntries(withheld.map((name) => [name, settings[name]])),
    ...shell,
    OUTLAST_HOME: env.OUTLAST_HOME,
  };
}
