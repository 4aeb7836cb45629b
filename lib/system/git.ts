import { execFile, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { OutlastError, type Variables, variablesNamed } from "#engine";
import { pathOutside } from "./programs.js";

export interface GitOptions {
  input?: Buffer;
  /** Git's own variables. No inherited one gets through, since a hook's would point at the user's index. */
  variables?: Variables;
  /** Besides git's folder, where a command may have left a `git` of its own. */
  roots?: readonly string[];
  /** Only for asking where the hooks are. */
  keepHooksPath?: boolean;
  /** The highest exit status that is no failure. */
  allow?: number;
  timeout?: number;
  maxBuffer?: number;
  signal?: AbortSignal;
}

/** Runs git in a folder and gives its output as bytes. */
export type Git = (cwd: string, args: string[], options?: GitOptions) => Promise<Buffer>;

export class GitError extends OutlastError {
  declare detail: string;
  /** ENOENT if there is no git or no folder, and ENOBUFS past `maxBuffer`. */
  declare code: string | undefined;
}

const MAX_OUTPUT = 500_000_000;

/** With no protocol allowed, a partial clone cannot fetch what it lacks. */
export const OFFLINE = { GIT_ALLOW_PROTOCOL: "" };

/** Those of the user's variables that say how to reach a remote, and not which repository to work in. */
export function transportVariables(env: Variables): Variables {
  return variablesNamed(/^GIT_(SSH|SSL_|ASKPASS$|PROXY_|HTTP_|CONFIG_|ALLOW_PROTOCOL$)/, env);
}

/** A repository's configuration must not make us run its programs outside the sandbox. */
function invocation(inherited: Variables, cwd: string, args: string[], options: GitOptions) {
  const inert = ["-c", "core.fsmonitor=false", ...(options.keepHooksPath ? [] : ["-c", "core.hooksPath=/dev/null"])];
  const PATH = pathOutside([cwd, ...(options.roots ?? [])], inherited);
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => !name.startsWith("GIT_")));
  return { argv: [...inert, ...args], env: { ...env, ...options.variables, PATH } };
}

export function gitWith(inherited: Variables): Git {
  return async (cwd, args, options = {}) => {
    const { input = Buffer.alloc(0), allow = 0, timeout, maxBuffer = MAX_OUTPUT, signal: cancelSignal } = options;
    const { argv, env } = invocation(inherited, cwd, args, options);
    const { execa } = await import("execa");
    const exact = { extendEnv: false, encoding: "buffer", stripFinalNewline: false, reject: false } as const;
    const result = await execa("git", argv, { cwd, env, input, timeout, maxBuffer, cancelSignal, ...exact });
    if (!result.failed || (result.exitCode && result.exitCode <= allow && !result.isMaxBuffer))
      return Buffer.from(result.stdout);
    const cause = String(Buffer.from(result.stderr ?? [])).trim() || result.originalMessage;
    throw Object.assign(new GitError(`git ${args[0]} failed in ${cwd}${cause ? `: ${cause}` : "."}`), {
      detail: cause || result.shortMessage,
      code: result.isMaxBuffer ? "ENOBUFS" : result.code,
    });
  };
}

/** For a command that must start quickly, as loading execa takes longer than a few short reads do. */
export function gitRead(inherited: Variables, cwd: string, args: string[], input?: Buffer): Promise<Buffer> {
  const { argv, env } = invocation(inherited, cwd, args, {});
  return new Promise((resolve, reject) => {
    const { stdin } = execFile(
      "git",
      argv,
      { cwd, env, encoding: "buffer", maxBuffer: MAX_OUTPUT },
      (error, output, errors) =>
        error
          ? reject(new GitError(`git ${args[0]} failed in ${cwd}: ${String(errors).trim() || error.message}`))
          : resolve(output),
    );
    // Git may end before it has read its input, and its status then says why.
    stdin?.on("error", () => {}).end(input);
  });
}

/** For callers that cannot wait. Undefined if git fails. */
export function gitSync(inherited: Variables, cwd: string, args: string[], input?: string): Buffer | undefined {
  const { argv, env } = invocation(inherited, cwd, args, { variables: OFFLINE });
  const { status, stdout } = spawnSync("git", argv, { cwd, env, input });
  return status === 0 ? stdout : undefined;
}

/** Settings as variables, after those in `env`, since `-c` cannot take a name that holds an equals sign. */
export function configVariables(settings: string[][], env: Variables = {}): Variables {
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const numbered = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${first + index}`, key],
    [`GIT_CONFIG_VALUE_${first + index}`, value],
  ]);
  return { ...Object.fromEntries(numbered), GIT_CONFIG_COUNT: String(first + settings.length) };
}

export function line(output: Buffer): string {
  return output.toString().replace(/\n$/, "");
}

/** A file's name need not be UTF-8, so names are held as Latin-1: one character for each byte. */
export function namesIn(output: Buffer): string[] {
  return output.toString("latin1").split("\0").slice(0, -1);
}

export function nameList(names: readonly string[]): Buffer {
  return Buffer.from(names.map((name) => `${name}\0`).join(""), "latin1");
}

export function pathOf(root: string, name: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(name, "latin1")]);
}

/** The Latin-1 name of a path. */
export function encodeName(path: string): string {
  return Buffer.from(path).toString("latin1");
}

/** Decodes a Latin-1 name as UTF-8. */
export function decodeName(name: string): string {
  return Buffer.from(name, "latin1").toString();
}

/** The id that git gives a file of these bytes. */
export function blobId(bytes: Buffer, algorithm = "sha1"): string {
  return createHash(algorithm).update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

/** A worktree's `.git` is a file. An empty `.git` folder, which Codex's sandbox can leave behind, is no repository. */
export function isCheckoutTop(folder: string): boolean {
  const dotGit = join(folder, ".git");
  return existsSync(join(dotGit, "HEAD")) || (existsSync(dotGit) && statSync(dotGit).isFile());
}

/** Git is not asked, since a repository's configuration can name any folder. */
export function findCheckoutTop(folder: string): string | undefined {
  if (isCheckoutTop(folder)) return folder;
  return folder === dirname(folder) ? undefined : findCheckoutTop(dirname(folder));
}

/** `outer`, then each folder on the way down to `inner`, which is within it. */
export function foldersBetween(outer: string, inner: string): string[] {
  return inner === outer || inner === dirname(inner) ? [inner] : [...foldersBetween(outer, dirname(inner)), inner];
}

/** From the top of its checkout down to the folder. Outside a checkout, the folder alone. */
export function foldersFromTop(folder: string): string[] {
  return foldersBetween(findCheckoutTop(folder) ?? folder, folder);
}
