import { existsSync } from "node:fs";
import { join } from "node:path";
import { readBytes, readJson } from "./home.js";
import { isLocked } from "./lock.js";

export type CommandEnding =
  /** A command that a signal killed has the status that a shell would give it: 128 plus the signal's number. */
  | { how: "exited"; code: number }
  | { how: "timed-out" }
  | { how: "stopped" }
  | { how: "unstarted"; cause: string }
  /** The runner died before it wrote the outcome. */
  | { how: "lost" };

export type CommandOutcome = CommandEnding & {
  /** Bytes from the middle of the output that were not kept. */
  dropped?: number;
  /** The hosts that the sandbox refused. */
  blocked?: string[];
  /** What the sandbox kept from the command, and what to do about it. */
  notes?: string[];
  /** Why the clean-up after the command failed. */
  unclean?: string;
};

/** The files in a command's folder, which are all that a worker and a runner share. */
export const COMMAND_FILES = {
  /** Held by the runner until it has written the outcome. Unlike a pid, it cannot come to mean another process. */
  lock: "lock",
  /** Made once, before the command starts, by the one runner that may start it. */
  claim: "claim",
  /** Written before a container is made, so that it can be found if the runner dies before starting it. */
  container: "container.json",
  head: "head",
  tail: "tail",
  /** Made by whoever wants the command ended. */
  stop: "stop",
  outcome: "outcome.json",
} as const;

/** How a started command ended, or undefined while it runs. */
export function readOutcome(folder: string): CommandOutcome | undefined {
  const lock = join(folder, COMMAND_FILES.lock);
  if (existsSync(lock) && isLocked(lock)) return undefined;
  return readJson<CommandOutcome>(join(folder, COMMAND_FILES.outcome)) ?? { how: "lost" };
}

export function readOutput(folder: string): string {
  // The tail is read first: once it exists, the head is whole.
  const tail = readBytes(join(folder, COMMAND_FILES.tail));
  const head = readBytes(join(folder, COMMAND_FILES.head));
  return Buffer.concat([head, tail].filter((part) => part !== undefined)).toString();
}

/** The last `limit` bytes of the output, and how many the command has printed in all. */
export function readOutputEnd(folder: string, limit: number): { bytes: Buffer; total: number } {
  const tail = readBytes(join(folder, COMMAND_FILES.tail)) ?? Buffer.alloc(0);
  const head = readBytes(join(folder, COMMAND_FILES.head)) ?? Buffer.alloc(0);
  const [gap = "", dropped = 0] = /^\n\[… (\d+) bytes dropped …\]\n/.exec(tail.toString("utf8", 0, 64)) ?? [];
  const total = head.length + Number(dropped) + tail.length - Buffer.byteLength(gap);
  return { bytes: Buffer.concat([head, tail]).subarray(-limit), total };
}
