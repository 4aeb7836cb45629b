import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Variables } from "../../core/models.js";
import { isWithin } from "../../core/paths.js";
import { privateFolder } from "../../store/home.js";
import { scratchOf } from "../../store/leftovers.js";
import { SECRET_HOME_PATHS, SECRET_NAME_GLOBS } from "../../store/secret-paths.js";
import { filesIn } from "../files/ripgrep.js";
import { landing } from "../files/roots.js";
import type { ToolContext } from "../tools/tool.js";
import { gitPathsOf, ignoredByGit, untracked } from "./git.js";
import type { Confinement } from "./job.js";

/** A confined command must not be able to poison the caches that the user's own commands trust. */
const CACHES = [
  "npm_config_cache",
  "YARN_CACHE_FOLDER",
  "BUN_INSTALL_CACHE_DIR",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "GOCACHE",
];
/** Installed packages hold certificates and test keys that programs need. */
const NOT_SEARCHED = ["node_modules", "site-packages", "target"].flatMap((name) => ["--glob", `!${name}`]);
const SEARCH_DEPTH = "6";
/** Of the folder that a fleet was started in, which may be the whole home folder. */
const SHALLOW_DEPTH = "2";

/** What a run's commands may touch, and the variables that steer them there. */
export async function confinementOf(context: ToolContext): Promise<{ confinement: Confinement; env: Variables }> {
  const { home, run, roots } = context;
  const scratch = scratchFor(context);
  const caches = landing(privateFolder(privateFolder(home.cache), "sandbox"));
  const [repositories, found] = await Promise.all([
    Promise.all(roots.all.map((root) => gitPathsOf(root, context))),
    // A tracked file can be read from the history anyway, and hiding it would make every commit fail.
    Promise.all(roots.all.map(async (root) => untracked(root, await secretsIn(root, context), context))),
  ]);
  const secrets = found.flat();
  const gitDirs = repositories.flatMap((repository) => repository.gitDirs);
  const controls = [...repositories.flatMap((repository) => repository.controls), landing(home.config)];
  const writable = [...roots.all, ...gitDirs, scratch, caches];

  const confinement: Confinement = {
    writable,
    hidden: hiddenWith(secrets, context),
    // The configuration folder may hold the data folder, and with it the scratch folder and a run's worktree.
    readOnly: controls.flatMap((path) => around(path, writable)).filter((path) => existsSync(path)),
    absent: controls.filter((path) => !existsSync(path) && writable.some((open) => isWithin(open, path))),
    hosts: run.spec.hosts,
  };
  const env = {
    ...Object.fromEntries(CACHES.map((name) => [name, join(caches, name.toLowerCase())])),
    ...(secrets.length > 0 && (await ignoredByGit(secrets, scratch, context))),
    TMPDIR: scratch,
  };
  return { confinement, env };
}

/** For a command that has no business with the user's files: it can write only in its run's scratch folder. */
export async function scratchConfinement(context: ToolContext): Promise<Confinement> {
  const { cwd } = context.run.spec;
  const secrets = existsSync(cwd) ? await secretsIn(cwd, context, SHALLOW_DEPTH) : [];
  return { writable: [scratchFor(context)], hidden: hiddenWith(secrets, context), readOnly: [], absent: [], hosts: [] };
}

export function scratchFor({ home, run }: ToolContext): string {
  return landing(privateFolder(scratchOf(home, run.id)));
}

function hiddenWith(secrets: string[], { roots }: ToolContext): string[] {
  const personal = SECRET_HOME_PATHS.map((path) => join(roots.userHome, path));
  return [...roots.hidden, ...personal, ...secrets].filter((path) => existsSync(path));
}

/** `path`, or if something in it is to stay writable, everything else in it. */
function around(path: string, writable: readonly string[]): string[] {
  if (writable.includes(path)) return [];
  if (!writable.some((inner) => inner.startsWith(`${path}/`))) return [path];
  return readdirSync(path).flatMap((name) => around(join(path, name), writable));
}

async function secretsIn(root: string, { roots, signal }: ToolContext, depth = SEARCH_DEPTH): Promise<string[]> {
  const names = SECRET_NAME_GLOBS.flatMap((glob) => ["--iglob", glob]);
  const args = ["--no-ignore", "--max-depth", depth, ...NOT_SEARCHED, ...names];
  const found: string[] = [];
  // Where a file of any name is hidden, the whole folder is masked already.
  for await (const path of filesIn([root], args, signal))
    if (roots.hides(path) && !roots.hides(join(dirname(path), "any"))) found.push(path);
  return found;
}
