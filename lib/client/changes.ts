import { type RunView, shownPath } from "#engine";
import { requireHere } from "../store/cluster.js";
import { pathFor } from "../system/checkpoints/history.js";
import { CheckpointRepo } from "../system/checkpoints/repo.js";
import { type ForkOptions, fork } from "./fork.js";
import { resolveWork, view } from "./resolve.js";
import type { Session } from "./session.js";
import { type Redone, redo, settledHistory, type Undone, type UndoOptions, undo } from "./undo.js";

export interface RunDiff {
  id: string;
  files: Array<{ path: string; status: "added" | "modified" | "deleted" }>;
  /** For `git apply`. It is bytes, as files need not be UTF-8. */
  patch: Buffer;
}

/** Shows, undoes and forks what runs did to files. A run's changes include its sub-agents'. */
export class Changes {
  constructor(private readonly session: Session) {}

  async diff(name: string): Promise<RunDiff> {
    const { session } = this;
    const run = await resolveWork(session, name);
    const store = await session.store();
    requireHere(store, run, "see its changes");
    const env = session.environment().shell;
    const { files } = await settledHistory(session, run);
    const patches: Buffer[] = [];
    // A file that someone else changed in mid-run has one patch for each span between their edits.
    for (let stretch = 0; files.some((changes) => changes[stretch]); stretch++) {
      const changes = files.flatMap((all) => all[stretch] ?? []);
      for (const root of new Set(changes.map((change) => change.root))) {
        const own = changes.filter((change) => change.root === root);
        patches.push(
          await new CheckpointRepo(session.home, root, env).patch(own, shownPath(run, `${root}/`).replace(/^\//, "")),
        );
      }
    }
    const listed = files.flatMap((changes): RunDiff["files"] =>
      changes.slice(0, 1).map(({ before, ...file }) => ({
        path: shownPath(run, pathFor(file)),
        status: !changes.at(-1)?.after ? "deleted" : before ? "modified" : "added",
      })),
    );
    return { id: run.id, files: listed.sort((a, b) => (a.path < b.path ? -1 : 1)), patch: Buffer.concat(patches) };
  }

  /** Puts back all of the run's files or none. With `partial`, all that nobody else has changed. */
  undo(name: string, options: UndoOptions = {}): Promise<Undone> {
    return undo(this.session, name, options);
  }

  /** Takes back an undo, for all of its files or none. With `partial`, for all that nobody has changed since. */
  redo(name: string, options: UndoOptions = {}): Promise<Redone> {
    return redo(this.session, name, options);
  }

  /** Starts a new conversation from a step of this run, in a new folder that holds the files as they were then. */
  async fork(name: string, options: ForkOptions): Promise<RunView> {
    return view(await this.session.store(), await fork(this.session, name, options));
  }
}
