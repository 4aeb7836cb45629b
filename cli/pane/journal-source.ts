import { parsePatch } from "diff";
import { hasEnded, isActive, messageOf } from "#engine";
import type { Outlast, RunView } from "../../lib/client/index.js";
import { NoRunYet } from "../../lib/client/resolve.js";
import { NowFold, type ShellCommand } from "./fold.js";
import { type Background, type ChangedFile, emptySnapshot, type PaneSnapshot, type PaneSource } from "./snapshot.js";

const DIFF_LINES = 80;
const SHELL_LINES = 20;
const SLOW_FACTS_MS = 1000;
/** After each git diff, wait this many times as long as it took, to leave the CPU to the agent. */
const IDLE_RATIO = 4;
const WATCHES = ["folder", "url", "search"];

/** Snapshots of a run and then of its conversation's later turns. With no run, of the newest from this folder. */
export class JournalSource implements PaneSource {
  private fold: NowFold | undefined;
  /** The last event read of each tree in the fold. */
  private seen = new Map<string, number>();
  private files = { list: [] as ChangedFile[], writes: 0, notBefore: 0, failure: "" };
  private commands = new Map<string, Background>();
  private watches: Background[] = [];
  private checkedAt = 0;
  private isPinned = false;

  constructor(
    private readonly outlast: Outlast,
    private readonly named: RunView | undefined,
    /** Whether a snapshot waits for its diffs. Otherwise they join a later one. */
    private readonly isWhole = false,
  ) {}

  async read(): Promise<PaneSnapshot> {
    const { runs, service } = this.outlast;
    const isDue = Date.now() - this.checkedAt >= SLOW_FACTS_MS;
    if (isDue) {
      this.checkedAt = Date.now();
      await this.followLatest();
    }
    const { fold } = this;
    if (!fold) return emptySnapshot(Date.now());

    for (const [id, after] of this.seen) {
      for await (const event of runs.events(id, { tree: true, after })) {
        fold.apply(event);
        this.seen.set(id, event.seq);
      }
    }
    const diffing = this.diff(fold);
    if (this.isWhole) await diffing;
    for (const shell of fold.shells) {
      const known = this.commands.get(shell.id);
      if (!known || (isDue && known.state === "running")) this.commands.set(shell.id, await this.command(shell, known));
    }
    if (isDue) this.watches = await this.watchesOf(fold.root?.spec.roots ?? []);

    if (isDue) await this.readClocks(fold);

    const now = Date.now();
    const snapshot = fold.snapshot(now);
    const commands = fold.shells.flatMap(({ id, at }) => {
      const row = this.commands.get(id);
      return row ? { ...row, elapsed: row.state === "running" ? (now - at) / 1000 : null } : [];
    });
    const isUnserved = snapshot.root.state === "running" && !service.status().running;
    const unserved = isUnserved ? "The service is down. The run carries on once it is back." : "";
    return {
      ...snapshot,
      alerts: [...snapshot.alerts, unserved, this.files.failure].filter(Boolean),
      files: this.files.list,
      background: [...snapshot.background, ...commands, ...this.watches],
    };
  }

  private async followLatest(): Promise<void> {
    const { named, fold, outlast } = this;
    if (named && fold?.root && (this.isPinned || isActive(fold.root))) return;
    const newest = named ?? (await outlast.runs.get("last").catch(noneYet));
    if (!newest || (!named && newest.id === fold?.id)) return;

    const turns = await outlast.runs.turns(newest.conversation);
    // If an earlier turn was named, stay on it.
    if (!fold) this.isPinned = turns.at(-1)?.id !== newest.id;
    const run = (named && fold && turns.at(-1)) || newest;
    if (run.id === fold?.id) return;

    const seen = new Map([[run.id, 0]]);
    for (const turn of turns.filter(({ created_at, id }) => created_at <= run.created_at && id !== run.id))
      for (const child of await outlast.records.children(turn.id))
        if (!hasEnded(child) || child.updated_at >= run.created_at) seen.set(child.id, 0);
    this.fold = new NowFold(run.id);
    this.seen = seen;
    this.files = { list: [], writes: 0, notBefore: 0, failure: "" };
    this.commands = new Map();
  }

  private async readClocks(fold: NowFold): Promise<void> {
    for (const { id } of [fold, ...fold.snapshot(Date.now()).subs])
      fold.setClock(id, (await this.outlast.runs.get(id)).active_ms, Date.now());
  }

  private async diff({ id, writes }: NowFold): Promise<void> {
    const { files } = this;
    const began = Date.now();
    if (writes === files.writes || began < files.notBefore) return;
    Object.assign(files, { writes, notBefore: Infinity, failure: "" });
    try {
      files.list = changedFiles((await this.outlast.changes.diff(id)).patch.toString());
    } catch (error) {
      files.failure = `The changed files cannot be listed: ${messageOf(error)}`;
    }
    files.notBefore = Date.now() + (Date.now() - began) * IDLE_RATIO;
  }

  private async command({ id, run, key, command }: ShellCommand, known: Background | undefined): Promise<Background> {
    const row = { kind: "shell", id, label: command, elapsed: null };
    const found = await this.outlast.records.command(run, key);
    if (!found) return { ...row, state: "ended", detail: known?.detail };
    const { outcome, output, log } = found;
    const state = outcome?.how === "exited" ? `exit ${outcome.code}` : (outcome?.how ?? "running");
    return { ...row, state, detail: output.trimEnd().split("\n").slice(-SHELL_LINES).join("\n"), log };
  }

  private async watchesOf(roots: readonly string[]): Promise<Background[]> {
    const all = await this.outlast.schedules.list();
    return all
      .filter(({ kind, folder }) => WATCHES.includes(kind) && roots.includes(folder))
      .map(({ name, title, status, pattern, last }) => ({
        kind: "watch",
        id: name,
        label: title,
        state: status,
        elapsed: null,
        detail: [pattern && `pattern ${pattern}`, last?.summary ?? "No review yet."].filter(Boolean).join("\n"),
      }));
  }
}

function noneYet(error: unknown): undefined {
  if (error instanceof NoRunYet) return undefined;
  throw error;
}

/** A file that someone else changed in mid-run has several patches, which share its row. */
function changedFiles(patch: string): ChangedFile[] {
  const files = new Map<string, string[]>();
  for (const { oldFileName, newFileName, hunks } of parsePatch(patch)) {
    const path = (newFileName === "/dev/null" ? oldFileName : newFileName)?.slice("a/".length);
    const lines = hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]);
    if (path) files.set(path, [...(files.get(path) ?? []), ...lines]);
  }
  return [...files].map(([path, lines]) => ({
    path,
    added: lines.filter((line) => line.startsWith("+")).length,
    removed: lines.filter((line) => line.startsWith("-")).length,
    diff: [...lines.slice(0, DIFF_LINES), ...(lines.length > DIFF_LINES ? ["…"] : [])].join("\n"),
  }));
}
