// The package managers that a worktree's set-up recognises, by their lock files.

import { posix } from "node:path";

export type Ecosystem = "node" | "python" | "rust" | "go" | "ruby" | "php" | "java";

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
  command(folder: ProjectFolder): string | Promise<string>;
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
  { ecosystem: "go", locks: ["go.sum", "go.work.sum"], program: "go", command: () => "go mod download" },
  { ecosystem: "ruby", locks: ["Gemfile.lock"], program: "bundle", command: () => "bundle install" },
  { ecosystem: "php", locks: ["composer.lock"], program: "composer", command: () => "composer install" },
];

const FILES: Record<Ecosystem, RegExp> = {
  node: /^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)$/,
  python:
    /^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm)\.lock|Pipfile(\.lock)?|(.*[-_])?(requirements|constraints).*\.txt)$/,
  rust: /^Cargo\.(toml|lock)$/,
  go: /^go\.(mod|sum|work|work\.sum)$/,
  ruby: /^(Gemfile(\.lock)?|.+\.gemspec)$/,
  php: /^composer\.(json|lock)$/,
  java: /^(pom\.xml|(build|settings)\.gradle(\.kts)?|gradle\.lockfile|libs\.versions\.toml)$/,
};

export const ECOSYSTEMS = Object.keys(FILES) as Ecosystem[];

/** Whose lock file or manifest a path is, if anyone's. */
export function ecosystemOf(path: string): Ecosystem | undefined {
  if (/(^|\/)node_modules\//.test(path)) return undefined;
  if (/(^|\/)requirements\/[^/]+\.txt$/.test(path)) return "python";
  return ECOSYSTEMS.find((ecosystem) => FILES[ecosystem].test(posix.basename(path)));
}

const PROGRAMS: Record<Ecosystem, RegExp> = {
  node: /\b(npm|npx|pnpm|yarn|bun|corepack)\b/,
  python: /\b(pip3?|uvx?|poetry|pdm|pipenv|tox)\b/,
  rust: /\bcargo\b/,
  go: /\bgo\b/,
  ruby: /\b(bundle|gem)\b/,
  php: /\bcomposer\b/,
  java: /\b(mvnw?|gradlew?)\b/,
};

/** Whether a command names one of the ecosystem's tools. */
export function isRunBy(command: string, ecosystem: Ecosystem): boolean {
  return PROGRAMS[ecosystem].test(command);
}
