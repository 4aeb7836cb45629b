import type { Confinement } from "./job.js";

const FAILED = /No such file|ENOENT|not found|Cannot find|Read-only file system|EROFS|Operation not permitted/i;

/** A closed folder looks empty, so a failure in it would otherwise be taken for a missing file. */
export function closedFolderHints({ closed = [], writable }: Confinement, output: string): string[] {
  const failures = output
    .split("\n")
    .filter((line) => FAILED.test(line) && !writable.some((open) => line.includes(open)));
  return closed
    .filter((folder) => failures.some((line) => line.includes(`${folder}/`)))
    .map(
      (folder) =>
        `In ${folder}, the sandbox shows only the open folders and, read-only, the toolchains. If the task needs more, the user can open it with --root or --read-outside, or by approving add_root.`,
    );
}
