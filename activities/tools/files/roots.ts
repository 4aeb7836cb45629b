import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative } from "node:path";
import { callInHandle, isWithin, isWithinAny, mayBeWithin, OutlastError, ToolError, type TurnSpec } from "#engine";
import { type Home, isFolder } from "../../../lib/system/home.js";
import { isSecret, privatePaths } from "../../../lib/system/secret-paths.js";
import { resolveLinks } from "./links.js";

/** The first two expose every process's environment. On macOS, the others give any file a second path. */
const SYSTEM_FOLDERS = ["/proc", "/dev", "/.vol", "/.nofollow", "/.resolve"];

/**
 * Pauses the run if one of its folders is gone. An edit would otherwise make the old path again, and a read would tell
 * the model that the project is empty.
 */
export function requireRoots({ roots }: Pick<TurnSpec, "roots">): void {
  const gone = roots.find((root) => !isFolder(root));
  if (gone) throw new OutlastError(`The folder ${gone} is gone: it was renamed, moved or removed. Put it back.`);
}

/** An accent can be one character or two, and a model cannot see which. A name that differs only so is found, if just one does. */
function asOnDisk(path: string): string {
  if (path.normalize("NFC") === path.normalize("NFD") || existsSync(path)) return path;
  return path.split("/").reduce((folder, name) => {
    const typed = `${folder}/${name}`;
    if (existsSync(typed) || !isFolder(`${folder}/`)) return typed;
    const [same, second] = readdirSync(`${folder}/`).filter((each) => each.normalize() === name.normalize());
    return same && !second ? `${folder}/${same}` : typed;
  });
}

/** The file policy: every path that a model names passes through here. */
export class Roots {
  readonly userHome: string;
  /** Outlast's own state, and what the run may not see. */
  readonly hidden: string[];

  constructor(
    private readonly spec: TurnSpec,
    private readonly home: Home,
    userHome: string = homedir(),
  ) {
    this.userHome = resolveLinks(userHome);
    this.hidden = [...privatePaths(home).map(resolveLinks), ...(spec.hidden ?? [])];
  }

  get all(): readonly string[] {
    return this.spec.roots;
  }

  /** The working folder. */
  get first(): string {
    return this.spec.roots[0] ?? this.spec.cwd;
  }

  /** The real path to read, or a `ToolError` that says why not. */
  readable(path: string): string {
    const real = this.nonSecret(path);
    if (!this.spec.read_outside) this.requireOpen(path, real);
    return real;
  }

  /** The real path to search, which is inside the roots even with `--read-outside`. */
  searchable(path: string): string {
    const real = this.nonSecret(path);
    this.requireOpen(path, real);
    return real;
  }

  /** The real path to write, or a `ToolError` that says why not. */
  writable(path: string): string {
    const real = this.nonSecret(path);
    this.requireOpen(path, real);
    // Hooks and configuration there would run code outside any sandbox or approval.
    if (/\/\.git(\/|$)/i.test(real)) throw new ToolError(`${path} is git's own. Change it with a git command.`);
    if (this.isUnder([resolveLinks(this.home.config)], real))
      throw new ToolError(`${path} is Outlast's configuration.`);
    return real;
  }

  /** The real path, inside the roots or not, unless it is a secret. */
  nonSecret(path: string): string {
    if (path.includes("\0")) throw new ToolError("A path cannot hold a NUL character.");
    if (callInHandle(path)) throw new ToolError(`${path} is a handle, which only view_file and grep take.`);
    const typed = this.expanded(path);
    const full = asOnDisk(isAbsolute(typed) ? typed : `${this.first}/${typed}`);
    const real = resolveLinks(full);
    if (this.hides(real) || isSecret(join(full), this.userHome))
      throw new ToolError(`${path} may hold secrets, so it is closed to you. Do without it, or ask the user.`);
    return real;
  }

  hides(real: string): boolean {
    return isSecret(real, this.userHome) || this.isUnder([...this.hidden, ...SYSTEM_FOLDERS], real);
  }

  /** Relative to the working folder, if it is in there. */
  shown(real: string): string {
    return isWithin(this.first, real) ? relative(this.first, real) || "." : real;
  }

  /** What a shell would expand is expanded or refused, unless something really has that name. */
  private expanded(path: string): string {
    const [start] = /^(~(?=\/|$)|~[\w.-]+(?=\/)|\$([A-Z_][A-Z\d_]*|\{\w+\})(?=\/|$))/.exec(path) ?? [];
    if (!start || (start !== "~" && existsSync(join(this.first, start)))) return path;
    if (/^(~|\$\{?HOME\}?)$/.test(start)) return this.userHome + path.slice(start.length);
    if (/^\$\{?PWD\}?$/.test(start)) return this.first + path.slice(start.length);
    throw new ToolError(
      `Only a command can expand ${start}. Use it in the command of run_shell, or give a path in ${this.first}.`,
    );
  }

  /** A root inside a closed folder, as a run's own worktree is, stays open. */
  private isUnder(closed: string[], real: string): boolean {
    const reopens = (folder: string) => (root: string) =>
      root !== folder && isWithin(folder, root) && isWithin(root, real);
    return closed.some((folder) => mayBeWithin(folder, real) && !this.spec.roots.some(reopens(folder)));
  }

  private requireOpen(path: string, real: string): void {
    if (isWithinAny(this.spec.roots, real)) return;
    const advice = this.spec.fixed_roots ? "Work inside them." : "Work inside them, or ask for more with add_root.";
    throw new ToolError(`${path} is outside the open folders (${this.spec.roots.join(", ")}). ${advice}`);
  }
}
