import { isActive, isWithin, type Journaled, type Run } from "#engine";
import { hashOf } from "../../store/blobs.js";
import type { StoredRuns } from "../../store/runs.js";
import type { Store } from "../../store/store.js";
import { projectFingerprint } from "../../system/project-files.js";
import { privatePaths } from "../../system/secret-paths.js";

/** Distinguishes the calls of the script `v1` from those of `v1.2`. */
const CALL_SUFFIX = /^\.[0-9a-f]{12}(\.\d+)?$/;

/** `id` is the call's run. `call` identifies the call regardless of its agent's earlier context. */
interface CallNames {
  id: string;
  call: string;
}

/** What earlier executions of the script recorded. */
interface Past {
  returns: Array<Journaled<"returned">>;
  /** Verdicts older than this are stale: someone else has changed the files since. */
  since: number;
  roots: Set<string>;
}

/**
 * Names the calls of a resumable script, so that the same call gets the same run however often the script is started.
 * A call's position is counted only among identical calls: the order of parallel work then changes no name.
 */
export class ResumableScript {
  /** A rechecked verdict has changed, so the script may take another path. */
  hasDiverged = false;
  private readonly made = new Map<string, number>();
  private readonly began = Date.now();
  private readonly pasts = new Map<string, Promise<Past>>();

  constructor(readonly name: string) {}

  idOf(identity: unknown): string {
    const content = hashOf(JSON.stringify(identity, sortKeys));
    const nth = (this.made.get(content) ?? 0) + 1;
    this.made.set(content, nth);
    return `${this.name}.${hashOf(`${content} ${nth}`).slice(0, 12)}`;
  }

  /** The run to use for a call. After a divergence its context differs, but its finished work is still reused. */
  async locate(store: Store, cwd: string, { id, call }: CallNames): Promise<string> {
    const { returns } = await this.pastIn(store, cwd);
    if (!this.hasDiverged || (await store.runs.find(id))) return id;
    return returns.findLast((earlier) => earlier.call === call)?.id ?? id;
  }

  /** Whether the files have changed since the script had this run's verdict, other than by the script's own calls. */
  async isOutdated(store: Store, { spec, created_at }: Run): Promise<boolean> {
    return created_at < (await this.pastIn(store, spec.cwd)).since;
  }

  /** Records the files' fingerprint when a call first returns. */
  async recordReturn(store: Store, id: string, names: CallNames): Promise<void> {
    const run = await store.runs.get(id);
    const past = await this.pastIn(store, run.spec.cwd);
    if (run.updated_at < this.began && past.returns.some((earlier) => earlier.run === id)) return;
    for (const root of run.spec.roots) past.roots.add(root);
    const roots = [...past.roots];
    const files = await fingerprint(store, roots);
    await store.journal.append(id, { type: "returned", ...names, roots, files, since: past.since });
  }

  /** Whether an earlier start of the script made another call after this one had halted, as when it caught the error. */
  async continuedAfter(runs: StoredRuns, { spec, updated_at }: Run): Promise<boolean> {
    return (await this.earlierCalls(runs, spec.cwd)).some(({ created_at }) => created_at > updated_at);
  }

  private async earlierCalls(runs: StoredRuns, cwd: string): Promise<Run[]> {
    return (await runs.startingWith(`${this.name}.`))
      .filter(({ id }) => CALL_SUFFIX.test(id.slice(this.name.length)))
      .filter((call) => call.spec.cwd === cwd && call.created_at < this.began);
  }

  /** Read once, before this execution has changed anything. */
  private pastIn(store: Store, cwd: string): Promise<Past> {
    const past = this.pasts.get(cwd) ?? this.readPast(store, cwd);
    this.pasts.set(cwd, past);
    return past;
  }

  private async readPast(store: Store, cwd: string): Promise<Past> {
    const calls = await this.earlierCalls(store.runs, cwd);
    const all = await Promise.all(calls.map(({ id }) => store.journal.all(id, "returned")));
    const returns = all.flat().sort((a, b) => a.seq - b.seq);
    const last = returns.at(-1);
    // The changes of a call that never returned are the script's own, and it must reach that call by the same path.
    const isUnfinished = (call: Run): boolean =>
      isActive(call) || (call.kind === "turn" && call.status === "completed" && !!last && call.created_at > last.at);
    const isAsLeft =
      calls.some(isUnfinished) || (last?.files !== undefined && last.files === (await fingerprint(store, last.roots)));
    return { returns, since: isAsLeft ? (last?.since ?? 0) : this.began, roots: new Set(last?.roots) };
  }
}

function fingerprint({ home }: Store, roots: string[]): Promise<string | undefined> {
  const own = privatePaths(home).filter((folder) => !roots.some((root) => isWithin(folder, root)));
  return projectFingerprint(roots, (path) => own.includes(path));
}

function sortKeys(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
