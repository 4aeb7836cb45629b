// A shell that was set up for the main checkout would have a worktree's tests run the main checkout's code.

import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { escapeRegExp, isWithin, isWithinAny, type TurnSpec, type Variables } from "#engine";
import { namesIfReadable } from "./home.js";
import { settingsFiles } from "./packages/settings.js";
import { venvOfSetup } from "./setup-files.js";
import { readSmallFile } from "./user-file.js";

type Spec = Pick<TurnSpec, "workspace" | "roots">;

/** Where programs look for code. */
const SEARCH_PATH =
  /(?<!_)PATH$|^(NODE|LD_LIBRARY|DYLD_\w+|LIBRARY|LUA|GEM|PKG_CONFIG|CMAKE_PREFIX)_PATH$|^(RUBY|PERL5)LIB$|^(ERL|R)_LIBS$/;
const NEVER_MOVED = /^(HOME|TMPDIR|GOPATH|VIRTUAL_ENV|CONDA_PREFIX|(GIT|OUTLAST|XDG)_\w+)$/;
/** Each would have all checkouts build or install into one folder. */
const SHARED_OUTPUT = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "UV_PROJECT_ENVIRONMENT"];

/** The checkout that a run's worktree is of, and the way from one to the other. */
export class MainCheckout {
  private constructor(
    readonly top: string,
    private readonly worktree: string,
    /** Its virtual environments, which hold other people's packages and which a worktree without one may use. */
    readonly environments: string[],
  ) {}

  /** Undefined outside a worktree, and for a repository of dotfiles, whose folder holds the user's programs too. */
  static of({ workspace }: Spec, env: Variables): MainCheckout | undefined {
    const top = workspace?.repository;
    if (!top || isWithin(top, realOf(env.HOME ?? homedir()))) return undefined;
    const candidates = [
      ...pathsIn(env.PATH).map(dirname),
      ...pathsIn(env.VIRTUAL_ENV),
      ...namesIfReadable(top).map((name) => join(top, name)),
    ];
    const isEnvironment = (path: string): boolean =>
      ["pyvenv.cfg", "conda-meta"].some((name) => existsSync(join(path, name)));
    const environments = candidates
      .filter(isEnvironment)
      .map(realOf)
      .filter((path) => path !== top && isWithin(top, path));
    return new MainCheckout(top, workspace.path, [...new Set(environments)]);
  }

  /** The worktree's counterpart of a path of the main checkout's own. */
  move(path: string): string | undefined {
    const real = isAbsolute(path) && [resolve(path), realOf(path)].find((each) => isWithin(this.top, each));
    if (!real || isWithinAny([this.worktree, ...this.environments], real)) return undefined;
    return join(this.worktree, relative(this.top, real));
  }

  /** For a command that the user typed with the main checkout in mind. */
  moveIn(command: string): string {
    const named = new RegExp(`(?<![\\w./-])${escapeRegExp(this.top)}(?![\\w.-])([\\w./-]*)`, "g");
    // The command's quoting is for the old path, so only one that needs none can take its place.
    if (!/^[\w./@+-]+$/.test(this.worktree)) return command;
    return command.replace(named, (path, rest: string) => (this.move(path) ? this.worktree + rest : path));
  }
}

/** The variables for a command in the run's worktree. A set-up is given its `.venv` before that exists. */
export function inWorktree(spec: Spec, inherited: Variables, isSetup = false): Variables {
  const { workspace, roots } = spec;
  if (!workspace?.repository) return inherited;
  const main = MainCheckout.of(spec, inherited);
  const env = Object.fromEntries(
    Object.entries(inherited).map(([name, value]) => [name, main && value ? moved(main, name, value) : value]),
  );
  const first = roots.find((root) => isWithin(workspace.path, root)) ?? workspace.path;

  for (const name of SHARED_OUTPUT) if (/^(\/|\.\.)/.test(env[name] ?? "")) delete env[name];
  for (const { text } of settingsFiles("rust", inherited))
    for (const [, kind = ""] of text.matchAll(/^\s*(?:build\.)?(target|build)-dir\s*=/gm))
      env[`CARGO_BUILD_${kind.toUpperCase()}_DIR`] = join(first, "target");

  const venv = workspace.setup && venvOfSetup(workspace.path);
  if (isSetup) {
    // Poetry and Pipenv would install into an environment that is active.
    Object.assign(env, { POETRY_VIRTUALENVS_IN_PROJECT: "true", PIPENV_VENV_IN_PROJECT: "1" });
    for (const name of ["VIRTUAL_ENV", "CONDA_PREFIX"]) delete env[name];
    env.PATH = joined([join(venv || join(first, ".venv"), "bin"), env.PATH]);
  } else if (venv) Object.assign(env, { VIRTUAL_ENV: venv, PATH: joined([join(venv, "bin"), env.PATH]) });

  const editable =
    main && !isSetup ? editablePaths(env, main.environments).flatMap((path) => main.move(path) ?? []) : [];
  if (editable.length > 0) env.PYTHONPATH = joined([env.PYTHONPATH, ...new Set(editable)]);
  return env;
}

/** A variable that is no search path may name an ignored file, such as a certificate, which only the main checkout has. */
function moved(main: MainCheckout, name: string, value: string): string {
  if (NEVER_MOVED.test(name) || !value.includes("/")) return value;
  const move = (entry: string): string => {
    const path = main.move(entry);
    return path && (SEARCH_PATH.test(name) || existsSync(path)) ? path : entry;
  };
  return value.split(delimiter).map(move).join(delimiter);
}

/** The folders that editable installs add to Python's path, for any Python that a command may find. None is started. */
function editablePaths(env: Variables, environments: string[]): string[] {
  const home = env.HOME ?? homedir();
  const prefixes = [
    ...pathsIn(env.PATH).flatMap((folder) =>
      basename(folder) === "shims"
        ? ["versions", "installs/python"].flatMap((name) => entriesIn(join(dirname(folder), name)))
        : dirname(folder),
    ),
    ...pathsIn(env.VIRTUAL_ENV),
    ...environments,
    env.PYTHONUSERBASE ?? join(home, ".local"),
    ...entriesIn(join(home, "Library/Python")),
  ];
  const sites = [...new Set(prefixes)]
    .flatMap((prefix) => entriesIn(join(prefix, "lib"), /^(python|pypy)/))
    .flatMap((folder) => [join(folder, "site-packages"), join(folder, "dist-packages")]);
  return sites
    .flatMap((site) => entriesIn(site, /\.pth$|^(__editable__|_editable_impl_).*\.py$/))
    .flatMap((file) => {
      const text = readSmallFile(file) ?? "";
      if (file.endsWith(".pth")) return text.split(/\r?\n/).filter(isAbsolute);
      // An import hook maps each package's name to its folder or file.
      return [...text.matchAll(/['"]([\w.]+)['"][:,] *['"](\/[^'"]+)['"]/g)].map(([, name = "", path = ""]) =>
        resolve(path.replace(/\/__init__\.py$/, ""), ...name.split(".").map(() => "..")),
      );
    });
}

function joined(entries: Array<string | undefined>): string {
  return entries.filter(Boolean).join(delimiter);
}

function pathsIn(list = ""): string[] {
  return list.split(delimiter).filter(isAbsolute);
}

function entriesIn(folder: string, pattern = /./): string[] {
  return namesIfReadable(folder).flatMap((name) => (pattern.test(name) ? join(folder, name) : []));
}

function realOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : path;
}
