import type { TurnSpec } from "./spec.js";

/** The sandbox of macOS reads a path that holds one of these as a pattern, and has no escape for them. */
export const WILDCARD = /[*?[\]]/;

/** The first line of the approval of a command that cannot be sandboxed. */
export const UNCONFINED = "# This command is not confined: the sandbox does not work here, so it runs unconfined.\n";

export const INSTALL_SANDBOX =
  "On Linux, run `sudo apt install bubblewrap socat` (or your system's equivalent) and allow unprivileged user namespaces.";

/** Whether Outlast's own loop would run some command that no person has read. */
export function runsUnreadCommands({ approve, allow, read_only }: TurnSpec): boolean {
  return !read_only && (approve === "auto" || approve === "none" || allow.length > 0);
}

/** `obstacle` is a sentence that says why there is no sandbox, and how to get one. */
export function sandboxRefusal(obstacle: string): string {
  return `Commands that nobody approves need the sandbox, but ${obstacle} To run them with all your rights instead, start the run with --sandbox process.`;
}
