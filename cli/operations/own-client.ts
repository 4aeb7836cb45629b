// A server stands in one folder, with one environment, and the user steers every project's runs through it.
import { PROVIDER_SECRETS, type Run, rootOf, SECRET_VARIABLES, type Variables } from "#engine";
import { Outlast } from "../../lib/client/index.js";
import { isFromHere } from "../../lib/store/cluster.js";
import { readEnvironment } from "../../lib/system/handover.js";
import { isFolder } from "../../lib/system/home.js";
import { withKeptVariables } from "../../lib/system/kept-variables.js";
import type { Scope } from "./scope.js";

/**
 * Does `work` as the command would that started the run: from its folder, with its shell's variables and keys. Once it
 * has ended, only its shell's programs and services are known. The `.env` files are read afresh, so a key that was corrected there is used.
 */
export async function asItsOwnClient<Result>(
  scope: Scope,
  run: Run,
  work: (client: Outlast) => Promise<Result>,
  folder = run.spec.cwd,
): Promise<Result> {
  // The server's own folder would lend its `.env`, or its checkout, to another project.
  return withClient(scope, isFolder(folder) ? folder : "/", await variablesOf(scope, run), work);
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

async function variablesOf({ env, session }: Scope, run: Run): Promise<Variables> {
  const saved = readEnvironment(session.home, run.id);
  if (!saved) {
    const store = await session.store();
    const kept = isFromHere(store, run) && (await store.journal.find(rootOf(run.id), "started"))?.variables;
    return kept ? withKeptVariables(env, kept) : env;
  }
  const { shell, settings, withheld = [] } = saved;
  const lacking = SECRET_VARIABLES.filter((name) => !PROVIDER_SECRETS.includes(name) || !settings[name]);
  return {
    ...Object.fromEntries(lacking.flatMap((name) => (env[name] ? [[name, env[name]]] : []))),
    ...Object.fromEntries(withheld.map((name) => [name, settings[name]])),
    ...shell,
    OUTLAST_HOME: env.OUTLAST_HOME,
  };
}
