import { join, relative } from "node:path";
import { isWithin, type Run, rootOf, type Snapshot, type Variables } from "#engine";
import { LAST_SNAPSHOTS } from "../../lib/system/checkpoints/command-end.js";
import { CheckpointRepo } from "../../lib/system/checkpoints/repo.js";
import { TOO_LARGE } from "../../lib/system/checkpoints/walk.js";
import { encodeName } from "../../lib/system/git.js";
import { type Home, writePrivate } from "../../lib/system/home.js";
import { Roots } from "../tools/files/roots.js";

/** All that a snapshot needs. It does not need the store, so a command's runner can take one. */
interface Subject {
  home: Home;
  run: Pick<Run, "id" | "spec" | "files_changed">;
  env: Variables;
}

export interface SnapshotOptions {
  /** The file that the call edits. */
  only?: string;
  /** The baseline that this follows. */
  from?: Snapshot;
  /** When the call's command ended, if others have had time to write since. */
  ended?: number;
  partial?: boolean;
}

/** What a runner needs to take its command's checkpoint, if the worker has died by then. */
export interface Standby extends Subject {
  baseline: Snapshot[];
}

export function snapshot(
  { home, run, env }: Subject,
  root: string,
  { only, ...options }: SnapshotOptions,
): Promise<Snapshot> {
  const roots = new Roots(run.spec, home, env.HOME);
  // What the run has edited stays in view, even if git ignores it.
  const pinned = [...run.files_changed, only ?? ""].flatMap((path) => nameIn(root, path) ?? []);
  const scope = { ...options, pinned, policy: JSON.stringify([run.spec.roots, roots.userHome, roots.hidden]) };
  const take = (): Promise<Snapshot> =>
    new CheckpointRepo(home, root, env).snapshot(rootOf(run.id), (path) => roots.hides(path), scope);
  // Git gives up on a file that another program removes or truncates while it reads.
  return take().catch((error: Error) => (error.message === TOO_LARGE ? Promise.reject(error) : take()));
}

/** A file's name in a root's snapshots. Undefined if it is outside. */
export function nameIn(root: string, path: string): string | undefined {
  return isWithin(root, path) ? encodeName(relative(root, path)) : undefined;
}

/** Leaves the roots as the command left them in its `folder`, for the next worker to journal. */
export async function snapshotForNextWorker(folder: string, standby: Standby, ended: number): Promise<void> {
  const taken = standby.baseline.map((from) => snapshot(standby, from.root, { from, ended, partial: from.partial }));
  writePrivate(join(folder, LAST_SNAPSHOTS), JSON.stringify(await Promise.all(taken)));
}
