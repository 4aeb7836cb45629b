import { OutlastError } from "../../engine/errors.js";
import type { Variables } from "../../engine/models.js";

export interface Entry {
  /** The same for one purpose and one data folder, which is how a second install finds the first. */
  name: string;
  /** A script that runs `outlast` with its arguments. */
  launcher: string;
  args: string[];
  /** Without it, the entry runs at login. */
  minutes?: number;
}

/** One of the system's own schedulers. It touches no entry but the one named. */
export interface Keeper {
  /** Returns where the entry is. */
  install(entry: Entry, env: Variables): Promise<string>;
  /** Returns whether there was one. */
  uninstall(name: string, env: Variables): Promise<boolean>;
}

export interface Said {
  failed: boolean;
  stdout: Buffer;
  stderr: string;
}

/** Runs a scheduler's command. Only a program that cannot start throws. */
export async function attempt(env: Variables, [program = "", ...args]: string[], input?: Buffer): Promise<Said> {
  const { execa } = await import("execa");
  const options = { env: { ...env, LC_ALL: "C" }, extendEnv: false, reject: false, stripFinalNewline: false } as const;
  const result = await execa(program, args, { ...options, input: input ?? "", encoding: "buffer", timeout: 30_000 });
  if (result.code) throw new OutlastError(`${program} cannot be run (${result.code}). Install it, or put it on PATH.`);
  return {
    failed: result.failed,
    stdout: Buffer.from(result.stdout),
    stderr: Buffer.from(result.stderr).toString().trim(),
  };
}

export async function demand(env: Variables, command: string[], input?: Buffer): Promise<void> {
  const { failed, stderr } = await attempt(env, command, input);
  if (failed) throw new OutlastError(`\`${command.join(" ")}\` failed: ${stderr}`);
}
