import { isDeepStrictEqual } from "node:util";
import type { Journaled, Run, RunEvent, Snapshot, Variables } from "#engine";
import type { Store } from "../../store/store.js";
import { decodeName, encodeName } from "../git.js";
import type { Home } from "../home.js";
import { type FileStamp, type Loss, NO_DIFFERENCE, type SnapshotDiff, type StateChange } from "./notes.js";
import { CheckpointRepo } from "./repo.js";

/** A name in a root. */
export interface RootedName {
  root: string;
  name: string;
}

export interface FileChange extends StateChange, RootedName {
  /** Whether a command contributed to it. Unlike an edit's, its bytes may come from any source. */
  byCommand: boolean;
  /** Whether it may hold what a command destroyed with no copy. */
  suspect: boolean;
}

export type FolderChange = StateChange<number> & RootedName;

/** What a run and those under it did to files. */
export interface FileHistory {
  /** For each file, its changes with consecutive ones joined. It has several only if someone else changed it in between. */
  files: FileChange[][];
  folders: FolderChange[];
  /** What was there before, and was overwritten or deleted with no copy. */
  lost: Array<RootedName & Loss>;
  /** What commands made, of which there is no copy. */
  made: RootedName[];
  /** Files that have a copy from before a command, and none from after it. */
  outgrown: RootedName[];
  /** The roots where a call that may have written has no whole checkpoint. */
  unrecorded: string[];
}

export type Checkpoint = Journaled<"baseline" | "files_changed">;

/** The topics of the notices that say that a root has no checkpoint. */
export const TOPICS = { tooLarge: "too-large:", failed: "checkpoint:" };

/** A checkpoint whose call has this and a number covers what background commands wrote since the event of that number. */
export const SINCE = "since:";

/** A baseline whose call has this and a number holds the files at the end of a step, which is the event of that number. */
export const STEP = "step:";

/** Absolute, for people to read. */
export function pathFor({ root, name }: RootedName): string {
  return `${root}/${decodeName(name)}`;
}

/** The same for one file in two roots that overlap. */
export function keyFor({ root, name }: RootedName): string {
  return `${encodeName(root)}/${name}`;
}

/** What one call changed in each root. */
export async function changesOfCall(
  home: Home,
  env: Variables,
  { snapshots, only }: RunEvent<"baseline">,
  after: Snapshot[],
): Promise<Array<SnapshotDiff & { root: string }>> {
  // Letter case and the form of an accent may be spelled otherwise on the disk.
  const folded = (path: string): string => path.normalize().toLowerCase();
  const differences = snapshots.map(async (from) => {
    const { root } = from;
    const to = after.find((snapshot) => snapshot.root === root) ?? from;
    const found = await new CheckpointRepo(home, root, env).compare(from, to);
    if (only === undefined) return { ...found, root };
    const files = found.files.filter(({ name }) => folded(pathFor({ root, name })) === folded(only));
    const folders = found.folders.filter(({ name }) => files.some((file) => file.name.startsWith(name)));
    return { ...NO_DIFFERENCE, root, files, folders };
  });
  return Promise.all(differences);
}

async function eventsOf({ runs, journal }: Store, run: string): Promise<Array<Checkpoint | Journaled<"notice">>> {
  const found: Array<Checkpoint | Journaled<"notice">> = [];
  for (const { id } of [{ id: run }, ...(await runs.below(run))]) {
    for await (const event of journal.read(id))
      if (event.type === "baseline" || event.type === "files_changed" || event.type === "notice") found.push(event);
  }
  return found.sort((a, b) => a.seq - b.seq);
}

/** The roots that a run or a descendant has checkpoints of, or works in. A resumed run can have other roots. */
export async function rootsOf({ runs, journal }: Store, run: Run): Promise<string[]> {
  const roots = new Set<string>();
  for (const { id, spec } of [run, ...(await runs.below(run.id))]) {
    for (const root of spec.roots) roots.add(root);
    for (const { snapshots } of await journal.all(id, "baseline")) for (const { root } of snapshots) roots.add(root);
  }
  return [...roots];
}

/** The checkpoints of a run and its descendants, oldest first, without partial snapshots. */
export async function checkpointsOf(store: Store, run: string): Promise<Checkpoint[]> {
  const found = (await eventsOf(store, run)).flatMap((event) => {
    if (event.type === "notice") return [];
    const seq = event.call.startsWith(STEP) ? Number(event.call.slice(STEP.length)) : event.seq;
    return { ...event, seq, snapshots: event.snapshots.filter(({ partial }) => !partial) };
  });
  return found.sort((a, b) => a.seq - b.seq);
}

export async function historyOf(store: Store, env: Variables, run: string): Promise<FileHistory> {
  const baselines = new Map<string, Journaled<"baseline">>();
  const warned = new Set<string>();
  const unrecorded = new Set<string>();
  const fold = new HistoryBuilder();
  for (const event of await eventsOf(store, run)) {
    if (event.type === "notice") {
      for (const topic of Object.values(TOPICS))
        if (event.topic.startsWith(topic)) warned.add(event.topic.slice(topic.length));
      continue;
    }
    const call = `${event.run}/${event.call}`;
    if (event.type === "baseline") baselines.set(call, event);
    const baseline = baselines.get(call);
    if (event.type === "baseline" || !baseline) continue;

    const byCommand = baseline.only === undefined;
    for (const root of warned) {
      const covers = (snapshot: Snapshot): boolean => snapshot.root === root && !(byCommand && snapshot.partial);
      if (!baseline.snapshots.some(covers) || !event.snapshots.some(covers)) unrecorded.add(root);
    }
    const began = event.call.startsWith(SINCE) ? Number.parseInt(event.call.slice(SINCE.length), 10) : baseline.seq;
    const differences = await changesOfCall(store.home, env, baseline, event.snapshots);
    fold.add(differences, { began, ended: event.seq, byCommand });
  }
  return { ...fold.result(), unrecorded: [...unrecorded] };
}

/** Joins calls' changes, in the order that the calls ended. */
class HistoryBuilder {
  private readonly files = new Map<string, Array<{ change: FileChange; ended: number }>>();
  private readonly folders = new Map<string, FolderChange>();
  private readonly lost: FileHistory["lost"] = [];
  private readonly made: RootedName[] = [];
  private readonly outgrown: RootedName[] = [];
  /** Stamps of the files that the run's own commands wrote. Destroying one loses nothing of the user's. */
  private readonly own = new Set<string>();

  add(
    differences: Array<SnapshotDiff & { root: string }>,
    { began, ended, byCommand }: { began: number; ended: number; byCommand: boolean },
  ): void {
    const idOf = (root: string, mark: FileStamp): string => keyFor({ root, name: String(mark) });
    const lost = differences.flatMap(({ root, lost: all }) =>
      all.filter(({ mark }) => !this.own.has(idOf(root, mark))).map((loss) => ({ ...loss, root, name: loss.mark[0] })),
    );
    for (const loss of lost) this.lost.push(loss);
    const movesSuspect = differences.some(({ root, files }) =>
      files.some(({ name }) => this.files.get(keyFor({ root, name }))?.at(-1)?.change.suspect),
    );
    const suspect = byCommand && (lost.length > 0 || movesSuspect);

    for (const { root, files, folders, written, made, outgrown } of differences) {
      for (const mark of written) this.own.add(idOf(root, mark));
      for (const name of made) this.made.push({ root, name });
      for (const name of outgrown) this.outgrown.push({ root, name });
      for (const change of folders) {
        const key = keyFor({ root, name: change.name });
        this.folders.set(key, { ...(this.folders.get(key) ?? { ...change, root }), after: change.after });
      }
      for (const change of files) {
        const key = keyFor({ root, name: change.name });
        const spans = this.files.get(key) ?? [];
        this.files.set(key, spans);
        const last = spans.at(-1);
        // Calls that overlap, and roots that do, see the same change.
        if (last && (began < last.ended || isDeepStrictEqual(last.change.after, change.before))) {
          last.change.after = change.after;
          last.change.byCommand ||= byCommand;
          last.change.suspect ||= suspect && !last.change.before;
          last.ended = ended;
        } else spans.push({ change: { ...change, root, byCommand, suspect: suspect && !change.before }, ended });
      }
    }
  }

  result(): Omit<FileHistory, "unrecorded"> {
    const differs = ({ before, after }: StateChange<unknown>): boolean => !isDeepStrictEqual(before, after);
    const files = [...this.files.values()]
      .map((spans) => spans.map(({ change }) => change).filter(differs))
      .filter((changes) => changes.length > 0);
    const { lost, made, outgrown } = this;
    return { files, folders: [...this.folders.values()].filter(differs), lost, made, outgrown };
  }
}
