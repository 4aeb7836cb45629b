// Decides what prepares a new worktree for its tests. All is read from the base commit, which no agent has changed.

import { posix, relative } from "node:path";
import { printable, shellWord, type Variables, type WorktreeSetup } from "#engine";
import { decodeName, gitWith, namesIn, OFFLINE } from "./git.js";
import { hostsFor, namesHosts } from "./packages/hosts.js";
import { ECOSYSTEMS, ecosystemOf, MANAGERS, type PackageManager, type ProjectFolder } from "./packages/managers.js";
import { onPath } from "./programs.js";

export { copyIncluded } from "./worktree-include.js";

/** Folders whose lock files are not the project's own. */
const ASIDE = /(^|\/)(docs?|examples?|samples?|tests?|fixtures?|__fixtures__|testdata|vendor|third_party|\.\w+)(\/|$)/;

export interface SetupRequest {
  /** The top of the user's checkout. */
  repository: string;
  /** The run's first root, in that checkout. */
  folder: string;
  commit: string;
  env: Variables;
  /** As typed. Without one, the lock files decide. */
  command?: string;
  /** Is told of a lock file whose program is not installed. */
  notice?(text: string): void;
}

interface Project {
  manager: PackageManager;
  folder: string;
}

export async function planSetup(request: SetupRequest): Promise<WorktreeSetup | undefined> {
  const { repository, commit, env, command: typed, notice } = request;
  if (typed?.trim() === "") return undefined;
  const git = gitWith(env);
  const listing = await git(repository, ["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit]);
  const paths = new Set(namesIn(listing).map(decodeName));
  const start = relative(repository, request.folder) || ".";
  const projects = (typed === undefined ? findProjects(paths, start) : []).filter(({ manager, folder }) => {
    if (onPath(manager.program, env)) return true;
    const lock = manager.locks.map((name) => posix.join(folder, name)).find((path) => paths.has(path));
    notice?.(`${manager.program} is not installed, so the packages of ${printable(String(lock))} will be missing.`);
    return false;
  });
  if (typed === undefined && projects.length === 0) return undefined;

  const own = [...paths].filter(
    (path) => !ASIDE.test(posix.dirname(posix.relative(start, path)).replace(/\.cargo$|\.bundle$|\.mvn/, "")),
  );
  // A typed command may run any tool.
  const used = new Set(typed ? own.map(ecosystemOf) : projects.map(({ manager }) => manager.ecosystem));
  const hosts: string[] = [];
  const texts = new Map<string, string>();
  for (const ecosystem of ECOSYSTEMS.filter((each) => used.has(each) || isNamedIn(typed, each))) {
    const files = new Map<string, string>();
    for (const path of own.filter(
      (each) => (ecosystemOf(each) === ecosystem && isWorthReading(each)) || namesHosts(ecosystem, each),
    )) {
      const text = await git(repository, ["cat-file", "blob", `${commit}:${path}`], { variables: OFFLINE }).then(
        String,
        () => "",
      );
      files.set(path, text);
      texts.set(path, text);
    }
    hosts.push(...hostsFor(ecosystem, env, files));
  }
  const steps = projects.map(({ manager, folder }) => {
    const files: ProjectFolder = {
      has: (name) => paths.has(posix.join(folder, name)),
      text: (name) => texts.get(posix.join(folder, name)) ?? "",
    };
    const command = manager.command(files);
    const way = posix.relative(start, folder);
    return way ? `(cd ${shellWord(way.startsWith("..") ? way : `./${way}`)} && ${command})` : command;
  });
  return { command: typed ?? steps.join(" && "), hosts: [...new Set(hosts)].sort() };
}

/** A large repository has hundreds of manifests, and they name no host. */
function isWorthReading(path: string): boolean {
  return /lock|shrinkwrap|\.txt$|pyproject/.test(posix.basename(path));
}

const PROGRAMS = {
  node: /\b(npm|npx|pnpm|yarn|bun|corepack)\b/,
  python: /\b(pip3?|uvx?|poetry|pdm|pipenv|tox)\b/,
  rust: /\bcargo\b/,
  go: /\bgo\b/,
  ruby: /\b(bundle|gem)\b/,
  php: /\bcomposer\b/,
  java: /\b(mvnw?|gradlew?)\b/,
};

function isNamedIn(command: string | undefined, ecosystem: keyof typeof PROGRAMS): boolean {
  return PROGRAMS[ecosystem].test(command ?? "");
}

/** Each ecosystem's nearest lock file, in `start` or above it. With none at all, those in the folders just under it. */
function findProjects(paths: ReadonlySet<string>, start: string): Project[] {
  const projectsIn = (folders: string[]): Project[] =>
    ECOSYSTEMS.flatMap((ecosystem) => {
      const managers = MANAGERS.filter((manager) => manager.ecosystem === ecosystem);
      const found = folders.flatMap((folder) =>
        managers
          .filter(({ locks }) => locks.some((name) => paths.has(posix.join(folder, name))))
          .map((manager) => ({ manager, folder })),
      );
      return found.slice(0, 1);
    });
  const above = projectsIn(foldersUp(start));
  if (above.length > 0) return above;
  const folders = new Set([...paths].filter(isDependencyFile).map((path) => posix.dirname(path)));
  return [...folders]
    .filter((folder) => folder !== start && posix.dirname(folder) === start && !ASIDE.test(posix.basename(folder)))
    .flatMap((folder) => projectsIn([folder]));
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
