// A build or an install takes Outlast's own files away for a while, from under a worker that is using them.
import { existsSync, statSync } from "node:fs";
import { messageOf, OutlastError } from "#engine";
import { packagePath } from "./installation.js";

/** Each is removed first and written last: one by the build, and the other, in a clone, by npm. */
const MARKERS = [
  packagePath("dist/build.json"),
  ...[packagePath("node_modules/.package-lock.json")].filter(existsSync),
];

/** It is no fault of the run's, so no model is told of it, and the work is done again. */
export class InstallationError extends OutlastError {
  constructor() {
    super("Outlast's own files went missing, as they do in a build or an install.");
  }
}

function stamp(): string | undefined {
  const files = MARKERS.map((path) => statSync(path, { throwIfNoEntry: false }));
  return files.every(Boolean) ? files.map((file) => `${file?.ino} ${file?.mtimeMs}`).join() : undefined;
}

export function requireInstallation(): void {
  if (!stamp()) throw new InstallationError();
}

/** Gives a test of whether the files have been away at any time since this call. */
export function watchInstallation(): () => boolean {
  const before = stamp();
  return () => !before || stamp() !== before;
}

/** Rethrows a failure of `work` as an `InstallationError`, if missing files may have caused it. */
export async function blamingInstallation<T>(work: () => Promise<T>): Promise<T> {
  const wasAway = watchInstallation();
  return work().catch((error: unknown) => {
    // A worker that has outlived its build asks for modules that the new one names otherwise.
    const isOutdated = messageOf(error).includes(`Cannot find module '${packagePath("dist/")}`);
    throw wasAway() || isOutdated ? new InstallationError() : error;
  });
}
