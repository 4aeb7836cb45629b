// The hosts that packages come from, by the user's settings and a commit's files.

import { posix } from "node:path";
import { hostSchema, type Variables, variablesNamed } from "#engine";
import { type Ecosystem, ecosystemOf } from "./ecosystems.js";
import { settingsFiles } from "./settings.js";

interface Registries {
  /** The variables that name one. */
  variables: RegExp;
  /** A project's own files of settings. */
  project: RegExp;
  /** The tools' own, and the setting that takes their place. */
  defaults: string[];
  replacedBy?: RegExp;
}

const REGISTRIES: Record<Ecosystem, Registries> = {
  node: {
    variables: /^(p?npm_config|yarn|bun_config|corepack)_.*registry(_server)?$/i,
    project: /^(\.npmrc|\.yarnrc(\.yml)?|bunfig\.toml)$/,
    defaults: ["registry.npmjs.org"],
    replacedBy: /^\s*(npm_config_)?registry\s*=/im,
  },
  python: {
    variables: /^((PIP|UV)_.*(INDEX|FIND_LINKS).*|PIPENV_PYPI_MIRROR|PDM_PYPI_URL|POETRY_REPOSITORIES_\w+_URL)$/,
    project: /^(uv\.toml|pip\.conf)$/,
    defaults: ["pypi.org"],
    replacedBy: /^\s*((pip_|uv_)?index[-_]url|uv_default_index)\s*[=:]/im,
  },
  rust: {
    variables: /^CARGO_REGISTRIES_\w+_INDEX$/,
    project: /(^|\/)\.cargo\/config(\.toml)?$/,
    defaults: ["index.crates.io"],
    replacedBy: /^\s*replace-with\s*=/m,
  },
  go: { variables: /^GO(PROXY|SUMDB)$/, project: /^$/, defaults: ["proxy.golang.org"], replacedBy: /^GOPROXY=./m },
  ruby: { variables: /^BUNDLE_MIRROR__/, project: /(^|\/)\.bundle\/config$/, defaults: ["rubygems.org"] },
  php: { variables: /^$/, project: /^$/, defaults: ["repo.packagist.org"] },
  java: {
    variables: /^MVNW_REPOURL$/,
    project: /^(maven|gradle)-wrapper\.properties$/,
    defaults: ["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org"],
  },
};

/** Where a registry sends its downloads. */
const DOWNLOADS: Record<string, string[]> = {
  "registry.npmjs.org": ["registry.yarnpkg.com"],
  "pypi.org": ["files.pythonhosted.org"],
  "pypi.python.org": ["pypi.org", "files.pythonhosted.org"],
  "index.crates.io": ["static.crates.io"],
  "proxy.golang.org": ["sum.golang.org", "storage.googleapis.com"],
  "rubygems.org": ["index.rubygems.org"],
  "plugins.gradle.org": ["plugins-artifacts.gradle.org"],
  "api.github.com": ["codeload.github.com"],
  "github.com": ["codeload.github.com"],
};

/** The parts of each lock file that say where to download. The rest has links to homepages and sponsors. */
const LOCKED: Array<[file: RegExp, part: RegExp]> = [
  [/^(package-lock|npm-shrinkwrap)\.json$/, /"resolved":\s*"[^"]*"/g],
  [/^yarn\.lock$/, /^\s+(resolved|resolution:) .*/gm],
  [/^pnpm-lock\.yaml$/, /\b(tarball|repo): \S+/g],
  [/^(bun|uv|pdm|Pipfile)\.lock$|\.txt$/, /^(?!\s*#).*?:\/\/.*?(?=\s#|$)/gm],
  [/^poetry\.lock$/, /^url = .*/gm],
  // The index of crates.io is named by its old address, which Cargo does not ask.
  [/^Cargo\.lock$/, /^source = (?!.*rust-lang\/crates\.io-index).*/gm],
  [/^Gemfile\.lock$/, /^\s+remote: .*/gm],
  [/^composer\.lock$/, /"dist":\s*\{[^}]*\}/g],
];

/** Comments, and the settings that hold an address of something else than packages. */
const NO_REGISTRY =
  /^\s*([#;].*|["']?(https?[-_]?)?proxy\b.*|init[-.].*)$|<!--[\s\S]*?-->|\b(xmlns\S*|xsi:\w+)="[^"]*"/gim;
const ADDRESS = /(?:https?|ssh)\\?:\/\/(?:[^\s/"']*@)?([\w.-]+(?::\d+)?)/g;

function isSettings(ecosystem: Ecosystem, path: string): boolean {
  return [path, posix.basename(path)].some((name) => REGISTRIES[ecosystem].project.test(name));
}

function lockedPart(path: string): RegExp | undefined {
  return LOCKED.find(([file]) => file.test(posix.basename(path)))?.[1];
}

/** The web addresses from which a lock file has packages downloaded, without their logins, queries and revisions. */
export function lockedAddresses(path: string, text: string): string[] {
  const part = lockedPart(path);
  const parts = ((part && text.match(part)) ?? []).join("\n").replaceAll("\\/", "/");
  const found = parts.matchAll(/(https?:\/\/)(?:[^\s/"']*@)?([^\s"',}?#]+)/g);
  return [...found].map(([, scheme, rest = ""]) => scheme + rest.replace(/(?<=\.git)@.*/, ""));
}

/** Whether `hostsFor` has a use for a file of the commit. */
export function namesHosts(ecosystem: Ecosystem, path: string): boolean {
  return isSettings(ecosystem, path) || (ecosystemOf(path) === ecosystem && lockedPart(path) !== undefined);
}

/** The user's variables and files for an ecosystem's tools, as lines, the stronger first. They may hold logins. */
export function userSettings(ecosystem: Ecosystem, env: Variables): string {
  const variables = Object.entries(variablesNamed(REGISTRIES[ecosystem].variables, env));
  const files = settingsFiles(ecosystem, env).map(({ text }) => text);
  return [...variables.map(([name, value]) => `${name}=${value}`), ...files].join("\n").replace(NO_REGISTRY, "");
}

/** `files` are the texts of a commit's lock files and settings for this ecosystem, by their paths. */
export function hostsFor(ecosystem: Ecosystem, env: Variables, files: ReadonlyMap<string, string>): string[] {
  const { defaults, replacedBy } = REGISTRIES[ecosystem];
  const ofProject = [...files].flatMap(([path, text]) => (isSettings(ecosystem, path) ? text : []));
  const settings = [userSettings(ecosystem, env), ...ofProject].join("\n").replace(NO_REGISTRY, "");
  const locked = [...files].flatMap(([path, text]) => {
    const part = lockedPart(path);
    return (part && text.match(part)) ?? [];
  });
  // Poetry, PDM and later Yarns read neither pip's mirror nor npm's, and their lock files leave their own registry out.
  const hasOwnRegistry = [...files].some(
    ([path, text]) =>
      /(poetry|pdm)\.lock$/.test(path) ||
      (/^__metadata:/m.test(text) && !/npmRegistryServer|NPM_REGISTRY_SERVER/.test(settings)),
  );
  const usual = replacedBy?.test(settings) && !hasOwnRegistry ? [] : defaults;
  const named = [settings, ...locked].flatMap((text) => [...text.matchAll(ADDRESS)].map(([, host = ""]) => host));
  const hosts = new Set([...usual, ...named].map((host) => host.toLowerCase()));
  return [...hosts]
    .flatMap((host) => [host, ...(DOWNLOADS[host] ?? [])])
    .filter((host) => hostSchema.safeParse(host).success);
}
