import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { isWithin, isWithinAny, type Variables } from "#engine";
import { privateFolder } from "../../lib/system/home.js";
import { packagePath } from "../../lib/system/installation.js";
import { gitCopiesFolder, scratchFolder } from "../../lib/system/leftovers.js";
import { refsFolder } from "../../lib/system/private-refs.js";
import { pathOutside } from "../../lib/system/programs.js";
import { SECRET_HOME_PATHS } from "../../lib/system/secret-paths.js";
import { MainCheckout } from "../../lib/system/worktree-variables.js";
import { resolveLinks } from "../tools/files/links.js";
import type { ToolContext } from "../tools/tool.js";
import { cacheVariables, goVariables, wrappersFor } from "./caches.js";
import type { Command } from "./commands.js";
import { askGit, type Checkout, type GitPaths, type GitSettings, gitPathsOf } from "./git.js";
import { gitIdentity, globalConfig, ignoredByGit, namedFiles } from "./git-settings.js";
import type { Confinement, Mount, PrivateRefs } from "./job.js";
import { refMounts } from "./private-refs.js";
import { linkedSecrets, maskSecrets, neighboursSecrets, search, secretsIn } from "./secret-files.js";
import { serviceFolders } from "./service-folders.js";
import { type Toolchains, toolchainsOf } from "./toolchains.js";

const BUNDLED_SKILLS = packagePath("skills");

type Access = Required<Pick<Confinement, "writable" | "readOnly" | "hidden" | "mounts" | "refs">>;

/** What a run's command may access, and the variables that point it there. `fetches` is as in `PrivateRefs`. */
export async function confinementOf(
  context: ToolContext,
  command: Command,
  fetches = false,
): Promise<{ confinement: Confinement; env: Variables }> {
  const { home, run, roots } = context;
  const isDocker = run.spec.sandbox === "docker";
  const scratch = scratchFor(context);
  const { own_caches } = run.spec;
  const caches = own_caches ? scratch : resolveLinks(privateFolder(privateFolder(home.cache), "sandbox"));
  const closed = isDocker ? [] : closedFolders(context);
  const [inspected, shown] = await Promise.all([
    Promise.all(roots.all.map((root) => inspectRoot(root, closed, command, context))),
    // Last, so that it works while any programs above run.
    homeToolchains(closed, [...roots.all, scratch, caches], context),
  ]);
  const { settings } = await askGit(roots.first, context);
  const checkouts = new Map(inspected.flatMap(({ checkout }) => (checkout ? [[checkout.top, checkout] as const] : [])));
  const repositories = [...checkouts.values()].map((checkout) => gitAccess(checkout, fetches, context));
  const secrets = inspected.flatMap(({ hidden }) => hidden);
  const controls = [...inspected.flatMap((root) => root.controls), resolveLinks(home.config)];
  const writable = [...roots.all, ...repositories.flatMap((access) => access.writable), scratch, caches];
  const isWritable = (path: string): boolean => isWithinAny(writable, path);
  const identity = closed.length > 0 ? ownGitConfig(settings, command, context) : undefined;
  const excludes = resolveLinks(command.path("excludes"));
  const ignored = secrets.length > 0 && ignoredByGit(secrets, excludes, settings, context);
  const wrappers = isDocker
    ? undefined
    : wrappersFor(
        resolveLinks(own_caches ? command.path("bin") : join(home.cache, "bin")),
        caches,
        roots.userHome,
        context.env,
        run.spec.workspace,
      );
  const ownFiles = [ignored && excludes, wrappers].flatMap((path) => (path ? { path, source: path } : []));

  const confinement: Confinement = {
    writable,
    closed,
    home: closed[0],
    readable: [...shown.readable, ...namedFiles(settings, context), BUNDLED_SKILLS, join(home.config, "skills")],
    hidden: hiddenWith(
      [
        ...secrets,
        ...inspected.flatMap(({ outside }) => outside),
        ...shown.hidden,
        ...repositories.flatMap(({ hidden }) => hidden),
      ],
      context,
    ),
    // The configuration folder may hold the data folder, and with it the scratch folder and a run's worktree.
    readOnly: [
      ...controls
        .flatMap((path) => pathsExcept(path, writable))
        .filter((path) => existsSync(path) && isWritable(resolveLinks(path))),
      ...repositories.flatMap(({ readOnly }) => readOnly),
    ],
    absent: controls.filter((path) => !existsSync(path) && isWritable(path)),
    mounts: [...repositories, ...inspected, identity, { mounts: ownFiles }].flatMap((part) => part?.mounts ?? []),
    refs: repositories.flatMap(({ refs }) => refs),
    repositories: {
      dirs: [...new Set(inspected.flatMap(({ dirs }) => dirs))].filter((dir) => isWritable(join(dir, "objects"))),
      copies: gitCopiesFolder(home, run.id),
    },
    hosts: run.spec.hosts,
    temp: tempOf(scratch, [...roots.all, run.spec.workspace?.repository ?? roots.first], context),
    sockets: inspected.flatMap(({ sockets }) => sockets),
  };
  const env = {
    ...cacheVariables(caches, run.spec.workspace, { ...context.env, HOME: roots.userHome }),
    // Its look for a newer npm would be reported as a blocked host, beside every `npm test` that fails.
    npm_config_update_notifier: "false",
    // `uv run` rebuilds a project whose manifest was touched, and only offline takes what the set-up cached without asking.
    ...(run.spec.workspace?.setup && run.spec.hosts.length === 0 && { UV_OFFLINE: "1" }),
    ...ignored,
    ...(isDocker ? gitIdentity(settings) : identity?.env),
    ...(!isDocker && goVariables(roots.userHome, context.env, run.spec.hosts.length === 0)),
    ...(wrappers && { PATH: [wrappers, context.env.PATH].join(delimiter) }),
    TMPDIR: isDocker ? scratch : tempPath(scratch, writable),
  };
  return {
    confinement: isDocker ? confinement : withoutMainCheckout(withoutServices(confinement, context), context),
    env,
  };
}

export function withoutServices(confinement: Confinement, { run }: ToolContext): Confinement {
  if (process.platform !== "linux" || run.spec.read_outside) return confinement;
  const { writable, closed = [], readable = [], temp } = confinement;
  const services = serviceFolders(temp?.shown ?? [], writable);
  return { ...confinement, closed: [...closed, ...services.closed], readable: [...readable, ...services.readable] };
}

/** Whatever still leads there, such as a link or an import hook, then fails and does not test the wrong code. */
function withoutMainCheckout(confinement: Confinement, { run, env }: ToolContext): Confinement {
  const { writable, closed = [], readable = [] } = confinement;
  const main = run.spec.read_outside ? undefined : MainCheckout.of(run.spec, env);
  if (!main || isWithinAny(writable, main.top)) return confinement;
  // In the home folder, a variable opens nothing by naming it.
  const named = isWithinAny(closed, main.top)
    ? []
    : Object.values(env).flatMap((value) => (value && isAbsolute(value) && main.move(value) ? value : []));
  return { ...confinement, closed: [...closed, main.top], readable: [...readable, ...main.environments, ...named] };
}

/** A project or a toolchain may lie in the machine's /tmp, and need what is beside it. */
export function tempOf(folder: string, projects: string[], { env, roots }: ToolContext): Confinement["temp"] {
  const programs = (env.PATH ?? "").split(delimiter).filter((path) => isAbsolute(path) && existsSync(path));
  return { folder, shown: [...projects, roots.userHome, ...programs] };
}

/** Where a confined command finds the scratch folder. A socket's path must be short. */
export function tempPath(scratch: string, writable: string[]): string {
  return process.platform === "linux" && !isWithinAny(writable, "/tmp") ? "/tmp" : scratch;
}

/** The home folder, unless the user has opened it. An account with no home of its own has `/`. */
export function closedFolders({ run, roots: { all, userHome } }: ToolContext): string[] {
  const isOpen = run.spec.read_outside || userHome === "/" || isWithinAny(all, userHome);
  return isOpen ? [] : [userHome];
}

export async function homeToolchains(
  [userHome]: string[],
  writable: string[],
  { env }: ToolContext,
): Promise<Toolchains> {
  return userHome ? toolchainsOf(userHome, env, writable) : { readable: [], hidden: [] };
}

/** A root's repository, the secret files in it, and those `outside` it that a command could otherwise read. */
async function inspectRoot(
  root: string,
  closed: string[],
  command: Command,
  context: ToolContext,
): Promise<GitPaths & { hidden: string[]; outside: string[]; mounts: Mount[]; sockets: string[] }> {
  const { read_outside, sandbox, workspace } = context.run.spec;
  const original = workspace?.repository ?? root;
  const isExposed = !read_outside && sandbox !== "docker" && !isWithinAny(closed, original);
  const [paths, { secrets: inRoot, sockets, locked }, ...outside] = await Promise.all([
    gitPathsOf(root, context),
    search(root, context),
    isExposed ? neighboursSecrets(original, context) : [],
    isExposed && original !== root ? secretsIn(original, context) : [],
  ]);
  const top = paths.checkout?.top ?? root;
  const found = top === root || isWithin(top, context.roots.userHome) ? inRoot : await secretsIn(top, context);
  const secrets = [...new Set([...found, ...inRoot, ...linkedSecrets(root, context)])];
  const covered = await maskSecrets(top, paths.checkout?.own, secrets, (name) => command.path(name), context);
  const isOpen = (path: string): boolean => isWithinAny([top, ...context.roots.all], path);
  const hidden = [...covered.hidden, ...locked];
  return { ...paths, ...covered, hidden, sockets, outside: outside.flat().filter((path) => !isOpen(path)) };
}

function gitAccess({ top, common, own }: Checkout, fetches: boolean, context: ToolContext): Access {
  const { run, roots, env } = context;
  const isOpen = (path: string): boolean => isWithinAny(roots.all, path);
  // If the rest of the checkout were not visible, `git commit --all` would record it as deleted.
  const mounts = isOpen(top) ? [] : [{ path: top, source: top }];
  const none = { readOnly: [], hidden: [], refs: [] };
  if (own === common || isOpen(common) || !isRunsWorktree(top, own, context))
    return { ...none, writable: [common], mounts };

  const branch = run.spec.workspace?.branch;
  const writable = [own, join(common, "objects"), join(common, "lfs")];
  if (!canMount(context) || existsSync(join(common, "reftable"))) {
    const files = [
      `refs/heads/${branch}`,
      `refs/heads/${branch}.lock`,
      `logs/refs/heads/${branch}`,
      "packed-refs.lock",
    ];
    const forBranch = canMount(context) ? [] : files.map((name) => join(common, name));
    return { ...none, writable: [...writable, ...forBranch], mounts: [...mounts, { path: common, source: common }] };
  }
  const refs: PrivateRefs = { common, own, branch, fetches, PATH: pathOutside(roots.all, env) };
  mkdirSync(refsFolder(own), { recursive: true });
  return {
    writable,
    readOnly: [refsFolder(own)],
    hidden: [join(common, "worktrees")],
    mounts: [...mounts, ...refMounts(refs)],
    refs: [refs],
  };
}

/** In a folder that `fork --to` named, the user's own runs are not held to the fork's branch. A watch that it set up is. */
function isRunsWorktree(top: string, own: string, { home, run: { spec } }: ToolContext): boolean {
  if (isWithin(resolveLinks(join(home.data, "worktrees")), top)) return true;
  if (spec.workspace && isWithin(spec.workspace.path, top)) return true;
  return Boolean(spec.unattended) && existsSync(refsFolder(own));
}

/** Git's global configuration, for a closed home folder. With a mount, unlike the variable, a test can set its own HOME. */
function ownGitConfig(
  settings: GitSettings,
  command: Command,
  { env, roots }: ToolContext,
): { mounts: Mount[]; env: Variables } {
  const source = resolveLinks(command.path("gitconfig"));
  writeFileSync(source, globalConfig(settings));
  return process.platform === "linux" && !env.GIT_CONFIG_GLOBAL
    ? { mounts: [{ path: join(roots.userHome, ".gitconfig"), source }], env: {} }
    : { mounts: [{ path: source, source }], env: { GIT_CONFIG_GLOBAL: source } };
}

export function scratchFor({ home, run }: ToolContext): string {
  return resolveLinks(privateFolder(scratchFolder(home, run.id)));
}

export function hiddenWith(secrets: string[], { roots }: ToolContext): string[] {
  const personal = SECRET_HOME_PATHS.map((path) => join(roots.userHome, path));
  return [...roots.hidden, ...personal, ...secrets].filter((path) => existsSync(path));
}

/** `path`, or if something in it is to stay writable, everything else in it. */
export function pathsExcept(path: string, writable: readonly string[]): string[] {
  if (writable.includes(path)) return [];
  if (!writable.some((inner) => isWithin(path, inner))) return [path];
  return readdirSync(path).flatMap((name) => pathsExcept(join(path, name), writable));
}

/** Whether the sandbox can mount another folder at a root's own path. */
export function canMount({ run: { spec } }: ToolContext): boolean {
  return spec.sandbox === "docker" || (spec.sandbox !== "process" && process.platform === "linux");
}
