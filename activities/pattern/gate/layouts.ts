// Where JavaScript, Python, Go, Rust and Java keep their tests, and what configures the programs that check them.

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => `(?:${source})`).join("|"));

const TEST_FOLDER =
  /(^|\/)(tests?|specs?|e2e|cypress|testdata|__(tests|snapshots|fixtures)__|(unit|integration|functional)[_-]?tests?|testFixtures|androidTest|src\/it)\//i;

const TEST_FILE = anyOf(
  /[._-](test|spec|cy)(-d)?\.[cm]?[jt]sx?$/,
  /^(tests?|spec)([._-].*)?\.([cm]?[jt]sx?|py|rs|sh)$/,
  /^test[A-Z0-9]\w*\.py$/,
  /_(tests?|spec)\.(py|go|rs|rb|sh)$/,
  /^Test[A-Z].*\.(java|kt)$|(Tests?|TestCase|IT)\.(java|kt|groovy|scala)$/,
  /\.(snap|golden|bats|feature)$|^expected([._-].*)?\.(txt|out|json|csv)$/,
);

const CONFIGURATION_FILE = anyOf(
  /^(GNUmakefile|[Mm]akefile|\.?[Jj]ustfile|Taskfile\.ya?ml|.*\.mk)$/,
  /^(package\.json|\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|bunfig\.toml|deno\.jsonc?|turbo\.json|nx\.json)$/,
  /^(jest|vitest|vite|ava|playwright|cypress|karma|babel|eslint|nyc)([.-][\w-]+)*\.(config|conf|setup|workspace)\b/,
  /^(\.(mocha|nyc|c8|tap|babel|eslint)rc(\..*)?|\.eslintignore|setupTests\..*|[jt]sconfig(\..*)?\.json|biome\.jsonc?)$/,
  /^(pyproject\.toml|setup\.cfg|tox\.(ini|toml)|\.?(pytest|mypy)\.(ini|toml)|\.?ruff\.toml|pyrightconfig\.json)$/,
  // Python imports the last five by itself, or in place of its test runners.
  /^(\.coveragerc|\.flake8|\.?pylintrc|(conftest|noxfile|sitecustomize|usercustomize|pytest|unittest|doctest)\.py)$/,
  /^(go\.work|\.golangci\.\w+|Cargo\.toml|\.?clippy\.toml)$/,
  /^(pom\.xml|(build|settings)\.gradle(\.kts)?|gradle\.properties|gradlew|mvnw|testng\.xml|junit-platform\.properties)$/,
);

const CONFIGURATION_PATH = /(^|\/)(__mocks__\/|\.mvn\/|\.cargo\/config(\.toml)?$|\.config\/nextest\.toml$)/;

export function baseName(name: string): string {
  return name.slice(name.lastIndexOf("/") + 1);
}

/** A test, or what tests keep beside them: helpers, data and expected output. */
export function isTestFile(name: string): boolean {
  return TEST_FOLDER.test(name) || TEST_FILE.test(baseName(name));
}

/** Of the files that `isTestFile` takes, those that a runner may find and run. */
export function isTestCode(name: string): boolean {
  return isTestFile(name) && /(?<!__init__)\.([cm]?[jt]sx?|py|go|rs|java|kt|groovy|scala|rb|sh|bats)$/.test(name);
}

/** Even a new one of these can switch tests off. */
export function isConfiguration(name: string): boolean {
  return CONFIGURATION_PATH.test(name) || CONFIGURATION_FILE.test(baseName(name));
}

/** A test file that decides whether other files' tests run. Under Mocha, one `it.only` switches off all the rest. */
export function controlsOtherTests(name: string, text: string): boolean {
  if (name.endsWith("_test.go")) return /^func (TestMain|init)\(/m.test(text);
  if (name.endsWith(".py")) return /^def load_tests\(|\b(pytest\.exit|os\._exit)\(/m.test(text);
  return (
    /\.[cm]?[jt]sx?$/.test(name) &&
    /\b(describe|context|suite|it|specify|test)\.only\b|^\s*f(it|describe)\(/m.test(text)
  );
}
