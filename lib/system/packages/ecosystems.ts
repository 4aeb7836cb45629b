import { posix } from "node:path";

export type Ecosystem = "node" | "python" | "rust" | "go" | "ruby" | "php" | "java";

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
