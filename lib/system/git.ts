import { OutlastError } from "../engine/errors.js";
import type { Variables } from "../engine/models.js";
import { pathOutside } from "./programs.js";

export interface GitOptions {
  input?: Buffer;
  /** Git's own variables. No inherited one gets through, since a hook's would point at the user's index. */
  variables?: Variables;
  signal?: AbortSignal;
}

/** Runs git in a folder and gives its output as bytes. */
export type Git = (cwd: string, args: string[], options?: GitOptions) => Promise<Buffer>;

/** A repository's configuration must not make us run its programs outside the sandbox. */
const INERT = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

export function gitWith(inherited: Variables): Git {
  const env = Object.fromEntries(Object.entries(inherited).filter(([name]) => !name.startsWith("GIT_")));
  return async (cwd, args, { input = Buffer.alloc(0), variables, signal } = {}) => {
    const { execa } = await import("execa");
    const { failed, stdout, stderr, originalMessage } = await execa("git", [...INERT, ...args], {
      cwd,
      input,
      env: { ...env, PATH: pathOutside([cwd], env), ...variables },
      extendEnv: false,
      cancelSignal: signal,
      encoding: "buffer",
      stripFinalNewline: false,
      maxBuffer: 500_000_000,
      reject: false,
    });
    if (!failed) return Buffer.from(stdout);
    const cause =
      Buffer.from(stderr ?? [])
        .toString()
        .trim() || originalMessage;
    throw new OutlastError(`git ${args[0]} failed in ${cwd}${cause ? `: ${cause}` : "."}`);
  };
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

/** A name as people read it. */
export function textOf(name: string): string {
  return Buffer.from(name, "latin1").toString();
}
