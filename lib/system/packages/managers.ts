// The package managers that a worktree's set-up recognises, by their lock files.

import { shellWord, type Variables } from "#engine";
import type { Ecosystem } from "./ecosystems.js";
import { goCacheProxy, goSetting } from "./settings.js";

/** The files of one folder of a commit. */
export interface ProjectFolder {
  has(name: string): boolean;
  /** Empty for a file that is not there. */
  read(name: string): Promise<string>;
}

export interface PackageManager {
  ecosystem: Ecosystem;
  /** Any one of these shows that the project uses it. */
  locks: string[];
  program: string;
  /** It installs what the lock file pins, and changes no tracked file. It can be run again. */
  command(folder: ProjectFolder, env: Variables): string | Promise<string>;
}

const REQUIREMENTS = ["", "-dev", "_dev", "-test"]
  .map((suffix) => `requirements${suffix}.txt`)
  .concat("dev-requirements.txt", "test-requirements.txt");

async function pipInstall({ has, read }: ProjectFolder): Promise<string> {
  const isPackage = has("setup.py") || /^\[build-system\]/m.test(await read("pyproject.toml"));
  const files = REQUIREMENTS.filter(has).map((name) => `-r ${name}`);
  const install = ".venv/bin/python -m pip install";
  // Apart, since pip takes no editable package beside requirements that have hashes.
  return ["python3 -m venv .venv", `${install} ${files.join(" ")}`, ...(isPackage ? [`${install} -e .`] : [])].join(
    " && ",
  );
}

/** The sandbox has no login to a private module's repository, so the user's own cache is tried first. */
function goDownload(env: Variables): string {
  const cache = (goSetting("GOPRIVATE", env) ?? goSetting("GONOPROXY", env)) && goCacheProxy(env);
  if (!cache) return "go mod download";
  return `(GONOPROXY=none GOPROXY=${shellWord(cache)} go mod download 2>/dev/null || go mod download)`;
}

/** Of an ecosystem's managers, the first that matches is taken. */
export const MANAGERS: readonly PackageManager[] = [
  { ecosystem: "node", locks: ["pnpm-lock.yaml"], program: "pnpm", command: () => "pnpm install --frozen-lockfile" },
  {
    ecosystem: "node",
    locks: ["bun.lock", "bun.lockb"],
    program: "bun",
    command: () => "bun install --frozen-lockfile",
  },
  {
    ecosystem: "node",
    locks: ["yarn.lock"],
    program: "yarn",
    command: async ({ read }) =>
      `yarn install ${/^__metadata:/m.test(await read("yarn.lock")) ? "--immutable" : "--frozen-lockfile"}`,
  },
  {
    ecosystem: "node",
    locks: ["package-lock.json", "npm-shrinkwrap.json"],
    program: "npm",
    command: () => "npm ci --no-audit --no-fund",
  },
  { ecosystem: "python", locks: ["uv.lock"], program: "uv", command: () => "uv sync --frozen" },
  { ecosystem: "python", locks: ["poetry.lock"], program: "poetry", command: () => "poetry install" },
  { ecosystem: "python", locks: ["pdm.lock"], program: "pdm", command: () => "pdm sync" },
  { ecosystem: "python", locks: ["Pipfile.lock"], program: "pipenv", command: () => "pipenv sync --dev" },
  { ecosystem: "python", locks: REQUIREMENTS, program: "python3", command: pipInstall },
  { ecosystem: "rust", locks: ["Cargo.lock"], program: "cargo", command: () => "cargo fetch --locked" },
  { ecosystem: "go", locks: ["go.sum", "go.work.sum"], program: "go", command: (_, env) => goDownload(env) },
  { ecosystem: "ruby", locks: ["Gemfile.lock"], program: "bundle", command: () => "bundle install" },
  { ecosystem: "php", locks: ["composer.lock"], program: "composer", command: () => "composer install" },
];

/** Many libraries commit no lock file, and their tests need their packages all the same. */
export const UNLOCKED_NPM: PackageManager = {
  ecosystem: "node",
  locks: ["package.json"],
  program: "npm",
  command: () => "npm install --no-package-lock --no-audit --no-fund",
};

/** Whether a `package.json` names packages, and nothing in it is for another manager than npm. */
export function isForNpm(manifest: string): boolean {
  const isForAnother = /"packageManager"\s*:\s*"(?!npm@)|:\s*"(workspace|catalog|link|portal|patch):/.test(manifest);
  return !isForAnother && /"(dependencies|devDependencies)"\s*:\s*\{\s*"|"workspaces"\s*:/.test(manifest);
}
