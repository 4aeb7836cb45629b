import type { Limits, Run, RunChanges, RunEvent, RunKind, RunView, SetupOf, TurnSpec, Variables } from "#engine";
import type { Store } from "../store/store.js";
import type { Writer } from "../store/writer.js";
import type { Git } from "../system/git.js";
import type { Session } from "./session.js";

export type ExportedFile = [name: string, content: string | Uint8Array | AsyncIterable<string>];

/** Chooses the events to append, given the run's state inside the transaction. */
export type EventsFor = (run: Run) => RunEvent[];

export interface ResumeOptions extends RunChanges {
  /** Of a fleet: the most tool calls in one turn. */
  maxCalls?: number;
  /** Of a fleet: the most that one agent may spend, or `auto`. */
  maxAgentCost?: number | string;
  /** Of an `until` or a task: this many more attempts. One that has missed its goal gets, by default, as many as it began with. */
  maxIter?: number;
}

/** A kind's part in a `resume`. */
export interface ResumePlan {
  /** The kind-specific options that this run accepts. Any other is refused. */
  takes?: Array<keyof ResumeOptions>;
  limits?: Limits;
  /** Called after all checks have passed, before the resume is written. */
  prepare?(): Promise<void>;
  own?: EventsFor;
  /** For each run under it that has not ended. */
  below?: EventsFor;
  /** For its parent. */
  above?: EventsFor;
}

export type Steering = { verb: "send"; text: string } | { verb: "stop" | "resume" };

/** A run's changes, where they are commits. */
export interface CommitRange {
  repository: string;
  from: string;
  to: string;
}

/** What `merge` brings in. */
export interface RunBranch {
  repository: string;
  branch: string;
  tip: string;
  /** For a merge commit or a pull request. */
  title: string;
  body: string;
  /** The tasks that are not on it. */
  unmerged: Array<{ id: string; state: string }>;
}

/** A kind of run, as the client reads and steers it. */
export interface KindClient<Kind extends RunKind> {
  /** What it adds to its view, besides its result. */
  view?(store: Store, run: Run<Kind>): Promise<Partial<RunView>>;
  /** The run that receives a message sent to this one. Undefined if the kind takes none. Throws if it is too late. */
  recipient?(writer: Writer, run: Run<Kind>, setup: SetupOf<Kind>): Promise<Run | undefined>;
  /** Throws if the run cannot be resumed with these options. `limits` are those of `options`, in stored form. */
  resume?(session: Session, run: Run<Kind>, options: ResumeOptions, limits: Limits): Promise<ResumePlan>;
  /** Why neither it nor a run under it is ever resumed. */
  neverResumed?: string;
  /** What to do in place of a resume, once it has completed. */
  adviceWhenOver?(run: Run<Kind>): string;
  /** What a change to it means for a run under it. By default, only the approval mode is passed down. */
  passDown?(parent: TurnSpec, changes: Partial<TurnSpec>, child: TurnSpec): Partial<TurnSpec>;
  /** Files of its own in an export. They include `events.jsonl`, so its journal goes to `journal.jsonl`. */
  exportFiles?(store: Store, run: RunView): AsyncIterable<ExportedFile>;
  /** What `diff` shows, in place of its checkpoints. */
  commits?(store: Store, run: Run<Kind>, git: Git): Promise<CommitRange>;
  /** What `merge` takes, in place of its worktree. */
  branch?(store: Store, run: Run<Kind>, git: Git): Promise<RunBranch>;
  /** The user's branch that has all which `merge` would take. */
  mergedInto?(store: Store, run: Run<Kind>, git: Git, shown: RunView): Promise<string | null>;
  /** Why neither it nor a run under it can be undone, redone or forked, and what to do instead. */
  adviceInPlaceOf?(verb: "undo" | "redo" | "fork", run: Run<Kind>): string;
  /** Called once the run has been removed. Deletes its branch if that is merged, and gives the refs that still hold its work. */
  freeBranches?(run: Run<Kind>, setup: SetupOf<Kind>, env: Variables): Promise<string[]>;
  /** Steers a child that is planned, and has no run yet. False if `child` is not one. */
  steerUnbegun?(session: Session, run: Run<Kind>, child: string, steering: Steering): Promise<boolean>;
  /** Once it has ended, a run under it carries on only through it. */
  resumesChildren?: true;
  /** It may have thousands of runs under it, which are not all read at once. */
  hasManyChildren?: true;
}
