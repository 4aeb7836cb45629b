// What a command may read in the home folder besides its roots: programs and their libraries, and no credential.

import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { isWithin, isWithinAny, type Variables } from "#engine";
import { canAccess, isProgram } from "../../lib/system/programs.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import { traceLinks } from "../tools/files/links.js";
import { type Computed, FileCache } from "./cached.js";
import { listFolder } from "./list-folder.js";

const CARGO = ["bin", "env", "registry", "git"];
const GRADLE = ["caches", "wrapper", "jdks", "native"];

/** Relative to the home folder. Where a tool keeps a login beside its code, only the code is named. */
const INSTALLED = [
  ".nvm .fnm .volta .nodenv .bun/bin .bun/install .deno/bin .yarn/bin .yarn/berry .node_modules .local/share/fnm",
  ".local/share/pnpm .cache/node/corepack .cache/node-gyp .cache/ms-playwright .cache/puppeteer .cache/Cypress",
  ".pyenv .virtualenvs .conda/envs .pixi/envs .rye/py .local/lib .local/pipx .local/share/pipx .local/share/virtualenvs",
  ".local/share/uv/python .local/share/uv/tools .local/share/hatch .local/share/pdm .local/share/pypoetry/venv",
  ".cache/pypoetry/virtualenvs .cache/pre-commit .rustup go/bin go/pkg .goenv .gvm",
  ".rbenv .rvm .rubies .gem/ruby .local/share/gem/ruby .sdkman .jdks .jenv .m2/repository .m2/wrapper",
  ".asdf .local/share/mise .config/mise .nix-profile .ghcup .opam .nuget/packages .linuxbrew",
  ".tool-versions .python-version .nvmrc .node-version .ruby-version .editorconfig .config/git/ignore .config/git/attributes",
  "Library/pnpm Library/Python Library/Java Library/Caches/ms-playwright Library/Caches/pypoetry/virtualenvs",
  ".agents/skills",
].flatMap((line) => line.split(" "));

/** These are opened only if they hold no credential. */
const SETTINGS = [".config/go/env", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".m2/settings.xml"];

/** Variables that name an installation, or certificates. */
const LOCATIONS = [
  "NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME NODE_PATH PLAYWRIGHT_BROWSERS_PATH PYENV_ROOT CONDA_PREFIX",
  "UV_PYTHON_INSTALL_DIR UV_TOOL_DIR PIPX_HOME RUSTUP_HOME GOROOT GOMODCACHE JAVA_HOME ANDROID_HOME DOTNET_ROOT",
  "RBENV_ROOT GEM_HOME SDKMAN_DIR ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR",
].flatMap((line) => line.split(" "));
const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];

const PROGRAM_FOLDER = /^(s?bin|shims)$/;
/** What programs need of the folder above their `bin`, which may also be a project with files of its own. */
const PARTS = ["lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/** One of these shows that the whole folder is an installation: of conda, pyenv, a JDK, Go, Node.js or Maven. */
const MARKERS = ["conda-meta", "libexec/pyenv", "lib/modules", "pkg/tool", "include/node", "bin/m2.conf"];
/** Settings that tools keep inside an installation. */
const INNER_SETTINGS = [
  ".npmrc",
  "etc/npmrc",
  ".condarc",
  "pip.conf",
  "credentials",
  "conf/settings.xml",
  "config.toml",
];
/** They hold thousands of links, and none into a home folder. */
const SYSTEM = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

export const CREDENTIAL = /:\/\/(?!git@)[^/\s]*@|token|secret|passw|passphrase|api[-_]?key|_auth|authorization|bearer/i;

export interface Toolchains {
  /** Not resolved, so that the links along each path can be recreated. */
  readable: string[];
  hidden: string[];
}

const found = new FileCache<Toolchains>();

/** Nothing in `writable` is followed, since a command could point a link there at any folder. */
export function toolchainsOf(userHome: string, env: Variables, writable: readonly string[]): Promise<Toolchains> {
  return found.get([userHome, env, writable], () => findToolchains(userHome, env, writable));
}

function findToolchains(userHome: string, env: Variables, writable: readonly string[]): Computed<Toolchains> {
  const readable = new Set<string>();
  const hidden: string[] = [];
  const inputs = new Set<string>();
  const exists = (path: string): boolean => inputs.add(path) && existsSync(path);
  const holdsCredential = (path: string): boolean =>
    exists(path) && canAccess(path) && statSync(path).isFile() && CREDENTIAL.test(readFileSync(path, "utf8"));
  const settingsWithCredentials = (folder: string): string[] =>
    INNER_SETTINGS.map((name) => join(folder, name)).filter(holdsCredential);
  const isWritable = (path: string): boolean => isWithinAny(writable, path);
  const named = (name: string): string[] => (env[name] ?? "").split(delimiter).filter(isAbsolute);

  /** Its real path, if it may be opened. */
  const safeRealPath = (path: string): string | undefined => {
    if (!exists(path)) return undefined;
    const { real, links } = traceLinks(path);
    return isWithin(real, userHome) || links.some((link) => isWritable(link.path)) ? undefined : real;
  };
  const open = (path: string): void => {
    const real = readable.has(path) ? undefined : safeRealPath(path);
    if (!real) return;
    readable.add(path);
    if (isWritable(real) || !isWithin(userHome, real)) return;
    const files = listFolder(real).flatMap((entry) => (entry.isFile() ? join(real, entry.name) : []));
    hidden.push(...files.filter((file) => isSecret(file, userHome)), ...settingsWithCredentials(real));
  };
  const openParts = (prefix: string): void => {
    if (prefix === userHome || !isWithin(userHome, prefix) || isWritable(prefix)) return;
    const isShared = prefix === join(userHome, ".local");
    if (!isShared && MARKERS.some((marker) => exists(join(prefix, marker)))) open(prefix);
    for (const part of isShared ? PARTS : [...PARTS, "share"]) open(join(prefix, part));
    hidden.push(...settingsWithCredentials(prefix));
  };
  const seen = new Set<string>();
  const openPrograms = (folder: string): void => {
    const real = exists(folder) ? traceLinks(folder) : undefined;
    if (!real || seen.has(folder) || SYSTEM.includes(real.real)) return;
    seen.add(folder);
    if (real.links.some(({ path }) => isWritable(path))) return;
    const isOwn = PROGRAM_FOLDER.test(basename(real.real)) && real.real !== userHome;
    if (isOwn || !isWithin(userHome, real.real)) open(folder);
    if (isWritable(real.real)) return;
    openParts(isOwn ? dirname(real.real) : real.real);
    for (const entry of listFolder(real.real)) {
      if (entry.name.startsWith(".") || (!entry.isSymbolicLink() && (isOwn || !isWithin(userHome, real.real))))
        continue;
      openProgram(join(folder, entry.name));
    }
  };
  const openProgram = (path: string): void => {
    const real = exists(path) && isProgram(path) ? safeRealPath(path) : undefined;
    if (!real || isSecret(real, userHome)) return;
    readable.add(path);
    // A virtualenv's Python is itself a link, and finds its packages beside that.
    for (const step of [...traceLinks(path).links.map((link) => link.path), real]) {
      if (!isWithin(userHome, step)) continue;
      const packages = /^.*?\/node_modules(?=\/)/.exec(step)?.[0];
      if (packages) open(packages);
      else if (PROGRAM_FOLDER.test(basename(dirname(step)))) openPrograms(dirname(step));
      else if (step === real) openParts(dirname(real));
    }
  };

  const [cargo = join(userHome, ".cargo")] = named("CARGO_HOME");
  const [gradle = join(userHome, ".gradle")] = named("GRADLE_USER_HOME");
  for (const path of [
    ...INSTALLED.map((path) => join(userHome, path)),
    ...LOCATIONS.flatMap(named),
    ...CERTIFICATES.flatMap(named),
    ...CARGO.map((part) => join(cargo, part)),
    ...GRADLE.map((part) => join(gradle, part)),
    ...named("GOPATH").flatMap((folder) => [join(folder, "bin"), join(folder, "pkg")]),
    ...[...SETTINGS.map((path) => join(userHome, path)), join(cargo, "config.toml")].filter(
      (path) => !holdsCredential(path),
    ),
  ])
    open(path);
  for (const folder of [...named("PATH"), ...named("VIRTUAL_ENV").map((venv) => join(venv, "bin"))])
    openPrograms(folder);
  return { value: { readable: [...readable], hidden }, inputs };
}
