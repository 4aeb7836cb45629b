import { relative } from "node:path";
import { OutlastError } from "../core/errors.js";
import { keys, MOST_FILES_LISTED, type Snapshot } from "../core/events.js";
import type { Variables } from "../core/models.js";
import { isWithin } from "../core/paths.js";
import { type Run, rootOf } from "../core/run.js";
import { changesOfCall } from "../store/checkpoints/history.js";
import { TOO_LARGE } from "../store/checkpoints/listing.js";
import { Shadow } from "../store/checkpoints/shadow.js";
import type { Store } from "../store/store.js";
import { Roots } from "./files/roots.js";

interface Checkpointed {
  store: Store;
  run: Run;
  call: string;
  env: Variables;
}

/** Journaled before the effect begins, so that whichever attempt ends the call can tell what it changed. */
export async function takeBaseline(context: Checkpointed, only?: string): Promise<void> {
  const { store, run, call } = context;
  if (await store.journal.find(run.id, "baseline", keys.baseline(call))) return;
  const snapshots = await snapshotsOf(context, run.spec.roots);
  await store.journal.append(run.id, { type: "baseline", call, snapshots, only });
}

/** Journaled before the call's result. A call with no baseline changed nothing. */
export async function takeCheckpoint(context: Checkpointed): Promise<void> {
  const { store, run, call, env } = context;
  const baseline = await store.journal.find(run.id, "baseline", keys.baseline(call));
  if (!baseline) return;
  const snapshots = (await Promise.all(baseline.snapshots.map((from) => after(context, from, baseline.only)))).flat();
  const paths = new Set((await changesOfCall(store.home, env, baseline, snapshots)).map(({ path }) => path));
  await store.journal.append(run.id, {
    type: "files_changed",
    call,
    snapshots,
    files: [...paths].slice(0, MOST_FILES_LISTED),
  });
}

/** An edit changes `only` one file, so the rest of a root need not be looked at again. */
async function after(context: Checkpointed, from: Snapshot, only: string | undefined): Promise<Snapshot[]> {
  const { store, run, env } = context;
  if (only === undefined) return snapshotsOf(context, [from.root]);
  if (!isWithin(from.root, only)) return [from];
  const name = relative(from.root, only);
  // If git fails here it fails again below, where the user is told.
  const amended = await new Shadow(store.home, from.root, env).amend(rootOf(run.id), from, name).catch(() => undefined);
  return amended ? [amended] : snapshotsOf(context, [from.root]);
}

/** A folder that cannot be copied costs the user a warning, not the run. */
async function snapshotsOf({ store, run, env }: Checkpointed, folders: string[]): Promise<Snapshot[]> {
  const roots = new Roots(run.spec, store.home, env.HOME);
  const taken = folders.map(async (root) => {
    const tooLarge = `too-large:${root}`;
    if (await store.journal.find(run.id, "notice", `notice:${tooLarge}`)) return [];
    const take = (): Promise<Snapshot> =>
      new Shadow(store.home, root, env).snapshot(rootOf(run.id), (path) => roots.hides(path));
    try {
      // Git gives up on a file that another program removes or truncates while it reads.
      return [await take().catch((error: Error) => (error.message === TOO_LARGE ? Promise.reject(error) : take()))];
    } catch (error) {
      if (!(error instanceof OutlastError)) throw error;
      const text = `No checkpoint was taken of ${root}, so diff and undo will miss changes there: ${error.message}`;
      const topic = error.message === TOO_LARGE ? tooLarge : `checkpoint:${root}`;
      await store.journal.append(run.id, { type: "notice", topic, text });
      return [];
    }
  });
  return (await Promise.all(taken)).flat();
}
