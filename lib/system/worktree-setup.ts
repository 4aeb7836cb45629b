// Decides what prepares a new worktree for its tests. All is read from the base commit.

import { posix, relative } from "node:path";
import { printable, type SandboxMode, shellWord, type Variables, type WorktreeSetup } from "#engine";
import { type CommitFiles, filesOfCommit, readCommitted } from "./packages/commit-files.js";
import { ECOSYSTEMS, type Ecosystem, ecosystemOf, isRunBy } from "./packages/ecosystems.js";
import { hostsFor, lockedAddresses, namesHosts } from "./packages/hosts.js";
import { isForNpm, MANAGERS, type PackageManager, UNLOCKED_NPM } from "./packages/managers.js";
import { onPath } from "./programs.js";

/** Folders whose lock files are not the project's own. */
const ASIDE = /(^|\/)(docs?|examples?|samples?|tests?|fixtures?|__fixtures__|testdata|vendor|third_party)(\/|$)/;

export interface SetupRequest {
  /** The top of the user's checkout. */
  repository: string;
  /** The run's first root, in that checkout. */
  folder: string;
  commit: string;
  env: Variables;
  /** As typed. Without one, the lock files decide. */
  command?: string;
  /** The run's. A container has no network, so no lock file is acted on there. */
  sandbox?: SandboxMode;
  /** Is told of each lock file that is passed over. */
  notice?(text: string): void;
  /** Whether a file of the commit may name hosts. By default each may. */
  trusts?(path: string, text: string): Promise<boolean>;
}

type Sources = Pick<WorktreeSetup, "hosts" | "locks">;

interface Project {
  manager: PackageManager;
  /** The path of its lock file. */
  lock: string;
}

export async function planSetup(request: SetupRequest): Promise<WorktreeSetup | undefined> {
  const { repository, commit, env, command: typed } = request;
  if (typed?.trim() === "") return undefined;
  const files = await filesOfCommit(repository, commit, env);
  const start = relative(repository, request.folder) || ".";
  const own = [...files.paths].filter((path) => !ASIDE.test(posix.dirname(posix.relative(start, path))));
  const sources = async (ecosystems: Ecosystem[]): Promise<Sources> => {
    const found = await Promise.all(ecosystems.map((ecosystem) => sourcesOf(ecosystem, own, files, request)));
    const locks = [...new Set(found.flatMap((each) => each.locks ?? []))];
    return { hosts: [...new Set(found.flatMap(({ hosts }) => hosts))].sort(), ...(locks.length > 0 && { locks }) };
  };
  if (typed !== undefined) {
    // A script or a Makefile may run any of the project's tools.
    const used = new Set(own.map(ecosystemOf));
    return {
      command: inVirtualenv(typed),
      ...(await sources(ECOSYSTEMS.filter((each) => used.has(each) || isRunBy(typed, each)))),
    };
  }

  const locked = findProjects(files.paths, start);
  const unlocked = locked.some(({ manager }) => manager.ecosystem === "node") ? [] : await findUnlocked(files, start);
  const projects = [...unlocked, ...locked].filter((project) => canInstall(project, request));
  if (projects.length === 0) return undefined;
  const steps = await Promise.all(projects.map((project) => stepFor(project, files, start, env)));
  return { command: steps.join(" && "), ...(await sources(projects.map(({ manager }) => manager.ecosystem))) };
}

/** Otherwise pip would install into the user's own environment, which every worktree shares and the sandbox protects. */
function inVirtualenv(command: string): string {
  const installs = /(^|[\s;&|(])(pip3?|python3? -m pip) install\b/.test(command);
  const choosesPlace =
    /venv|virtualenv|conda|activate|\b(poetry|pipenv|pdm|uv) run\b|\s(--(target|prefix|root)|-t)\b/.test(command);
  return installs && !choosesPlace ? `python3 -m venv .venv && ${command}` : command;
}

function canInstall({ manager: { program }, lock }: Project, { env, sandbox, notice }: SetupRequest): boolean {
  const obstacle =
    sandbox === "docker" ? "Containers have no network" : !onPath(program, env) && `There is no ${program} on PATH`;
  if (obstacle) notice?.(`${obstacle}, so the packages of ${printable(lock)} are not installed.`);
  return !obstacle;
}

async function stepFor({ manager, lock }: Project, files: CommitFiles, start: string, env: Variables): Promise<string> {
  const folder = posix.dirname(lock);
  const command = await manager.command(
    {
      has: (name) => files.paths.has(posix.join(folder, name)),
      read: (name) => files.read(posix.join(folder, name)),
    },
    env,
  );
  const way = posix.relative(start, folder);
  return way ? `(cd ${shellWord(way.startsWith("..") ? way : `./${way}`)} && ${command})` : command;
}

async function sourcesOf(
  ecosystem: Ecosystem,
  paths: string[],
  files: CommitFiles,
  { env, trusts }: SetupRequest,
): Promise<Sources> {
  const texts = new Map<string, string>();
  for (const path of paths.filter((each) => namesHosts(ecosystem, each))) {
    const text = await files.read(path);
    if (!trusts || (await trusts(path, text))) texts.set(path, text);
  }
  const locks = [...texts].filter(([path, text]) => lockedAddresses(path, text).length > 0);
  return { hosts: hostsFor(ecosystem, env, texts), locks: locks.map(([path]) => `${files.commit}:${path}`) };
}

/** The addresses in a set-up's `locks`. */
export async function lockedDownloads(repository: string, setup: WorktreeSetup, env: Variables): Promise<string[]> {
  const found: string[][] = [];
  for (const name of setup.locks ?? [])
    found.push(lockedAddresses(name.replace(/^\w+:/, ""), await readCommitted(repository, name, env)));
  return [...new Set(found.flat())];
}

/** Each ecosystem's nearest lock file, in `start` or above it. With none at all, those in the folders just under it. */
function findProjects(paths: ReadonlySet<string>, start: string): Project[] {
  const nearestIn = (folders: string[]): Project[] => {
    const found = folders.flatMap((folder) =>
      MANAGERS.flatMap((manager) => manager.locks.map((name) => ({ manager, lock: posix.join(folder, name) }))),
    );
    return ECOSYSTEMS.flatMap(
      (each) => found.find(({ manager, lock }) => manager.ecosystem === each && paths.has(lock)) ?? [],
    );
  };
  const above = nearestIn(foldersUp(start));
  if (above.length > 0) return above;
  const isProject = (name: string): boolean => !name.startsWith(".") && !ASIDE.test(name);
  return [...new Set([...paths].filter(isDependencyFile).map((path) => posix.dirname(path)))]
    .filter((folder) => posix.dirname(folder) === start && isProject(posix.basename(folder)))
    .flatMap((folder) => nearestIn([folder]));
}

/** The nearest `package.json` that npm can install, in `start` or above it. */
async function findUnlocked(files: CommitFiles, start: string): Promise<Project[]> {
  for (const lock of foldersUp(start).map((folder) => posix.join(folder, "package.json")))
    if (files.paths.has(lock) && isForNpm(await files.read(lock))) return [{ manager: UNLOCKED_NPM, lock }];
  return [];
}

function foldersUp(folder: string): string[] {
  return folder === "." ? [folder] : [folder, ...foldersUp(posix.dirname(folder))];
}

export function setupNotice({ command, hosts }: WorktreeSetup): string {
  const reach = hosts.length > 0 ? `It may reach ${hosts.join(", ")}.` : "It is given no package host.";
  return `Set-up: ${printable(command)}\n${reach}`;
}

/** Whether a change to this file of a repository calls for a new set-up. */
export function isDependencyFile(name: string): boolean {
  return ecosystemOf(name) !== undefined;
}
