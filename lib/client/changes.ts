import type { RunView } from "#engine";
import { type DiffOptions, diff, type RunDiff } from "./diff.js";
import { type ForkOptions, fork } from "./fork.js";
import type { Merged, MergeOptions } from "./merge.js";
import { view } from "./resolve.js";
import type { Session } from "./session.js";
import { type Redone, redo, type Undone, type UndoOptions, undo } from "./undo.js";

/** Shows, merges, undoes and forks what runs did to files. A run's changes include its sub-agents'. */
export class Changes {
  constructor(private readonly session: Session) {}

  diff(name: string, options: DiffOptions = {}): Promise<RunDiff> {
    return diff(this.session, name, options);
  }

  /** Brings the run's branch into the checked-out one. If it cannot, it throws, and the checkout is as it was. */
  async merge(name: string, options: MergeOptions = {}): Promise<Merged> {
    const { merge } = await import("./merge.js");
    return merge(this.session, name, options);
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
