import { accessSync, constants, existsSync, realpathSync, statSync } from "node:fs";
import { delimiter, isAbsolute, resolve } from "node:path";
import { isWithin, type Variables, variablesNamed } from "#engine";

const TO_INSTALL =
  /^(PATH|HOME|TMPDIR|LANG|SSL_CERT_\w+|\w*CA_(CERTS|BUNDLE)|(HTTPS?|ALL|NO)_PROXY|CONDA\w*|MAMBA\w*)$/i;

/** For a process that outlives the command which starts it: its `own` variables, and what finds and installs programs. */
export function backgroundVariables(own: RegExp, variables: Variables): Variables {
  return { ...variablesNamed(TO_INSTALL, variables), ...variablesNamed(own, variables) };
}

export function onPath(name: string, variables: Variables): string | undefined {
  const folders = (variables.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isProgram);
}

/**
 * PATH, for a program that runs unconfined. A command can write in `roots`, so a `git` or `bwrap` in a project's
 * virtualenv or `node_modules/.bin` may be its own. A root that holds the system's programs or the home folder leaves
 * nothing to guard.
 */
export function pathOutside(roots: readonly string[], variables: Variables): string {
  const open = roots.filter((root) => !["/usr/bin", variables.HOME ?? "/usr/bin"].some((path) => isWithin(root, path)));
  const isOpen = (folder: string): boolean =>
    open.some((root) => isWithin(root, folder) || isWithin(root, realpathSync.native(folder)));
  const folders = (variables.PATH ?? "/usr/bin:/bin")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && existsSync(folder));
  // An empty PATH means the current folder.
  return folders.filter((folder) => !isOpen(folder)).join(delimiter) || "/dev/null";
}

export function isProgram(path: string): boolean {
  return canAccess(path, constants.X_OK) && statSync(path, { throwIfNoEntry: false })?.isFile() === true;
}

export function canAccess(path: string | Buffer, mode = constants.R_OK): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}
