// A closed folder looks empty, so a failure in it would otherwise be taken for a missing file. Only names are compared:
// a hint that depended on what the folder holds would tell the command that.

import { resolve } from "node:path";
import { isWithin, isWithinAny } from "#engine";
import { SECRET_HOME_PATHS } from "../../lib/system/secret-paths.js";
import type { Confinement, RunnerJob } from "./job.js";

const FAILED = /No such file|ENOENT|not found|Cannot find|Read-only file system|EROFS|Operation not permitted/i;
const PATH_LEAVING_ROOT = /(?<![\w./-])(?:\.\.|\/tmp)\/[^\s'"`;&|<>():]+/g;
const OPEN_IT = "If the task needs more, the user can open it with --root or --read-outside, or by approving add_root.";
const CREDENTIALS = "The sandbox always closes credentials in the home folder. Do without them.";
const OWN_TEMP =
  "The sandbox has a /tmp of its own. If the task needs a file from the machine's, the user can copy it into the project.";

export function closedFolderHints({ argv, cwd }: RunnerJob, confinement: Confinement, output: string): string[] {
  const { closed = [], writable, temp } = confinement;
  const failures = output
    .split("\n")
    .filter((line) => FAILED.test(line) && !writable.some((open) => line.includes(open)));
  // Programs miss their own temporary files and relative imports all the time, so the command itself must name these.
  const named = (argv.join(" ").match(PATH_LEAVING_ROOT) ?? [])
    .filter((path) => failures.some((line) => line.includes(path)))
    .map((path) => resolve(cwd, path))
    .filter((path) => !isWithinAny(writable, path));

  const hints = closed.flatMap((folder) =>
    [...failures, ...named.map((path) => `${path}/`)]
      .filter((line) => line.includes(`${folder}/`))
      .map((line) =>
        SECRET_HOME_PATHS.some((path) => line.includes(`${folder}/${path}`))
          ? CREDENTIALS
          : `In ${folder}, the sandbox shows only the open folders and, read-only, the toolchains. ${OPEN_IT}`,
      ),
  );
  const shown = (temp?.shown ?? []).flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []);
  const isCovered = (path: string): boolean => isWithin("/tmp", path) && !isWithinAny([...shown, ...closed], path);
  if (temp && process.platform === "linux" && named.some(isCovered)) hints.push(OWN_TEMP);
  return [...new Set(hints)];
}
