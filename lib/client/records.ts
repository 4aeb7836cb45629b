import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Run, RunView } from "#engine";
import {
  followUpsOf,
  hasEnded,
  isRoot,
  messageOf,
  OPEN,
  OutlastError,
  parseDuration,
  plainOutput,
  rootOf,
  UsageError,
} from "#engine";
import { newRunFolder } from "../kinds/fleet/client/export.js";
import { viewWithWholePreviews } from "../store/previews.js";
import type { StoredRuns } from "../store/runs.js";
import { bytesIn, deleteTree } from "../store/space.js";
import { freeFiles, pruneAll } from "../system/checkpoints/free.js";
import { COMMAND_FILES, type CommandOutcome, readOutcome, readOutput } from "../system/command-files.js";
import { fileNameOf } from "../system/home.js";
import { commandsFolder, findLeftovers, runStatePaths } from "../system/leftovers.js";
import { reasonToKeep, removeBranch, removeWorktree } from "../system/worktrees.js";
import type { Trajectory } from "./atif/format.js";
import { trajectoryOf } from "./atif/trajectory.js";
import { exportTree } from "./export.js";
import { clientOf } from "./kinds.js";
import { redactorOf } from "./live-output.js";
import { resolveRun } from "./resolve.js";
import type { Session } from "./session.js";
import { type RunTree, treeOf } from "./tree.js";
import { reasonInUse } from "./worktree.js";

export interface Removal {
  /** Top-level runs, each with all that was under it. */
  removed: string[];
  /** Files and folders that crashes had left. */
  leftovers: string[];
  /** Runs' folders that were kept, because work may exist only there. */
  kept: string[];
  /** Why each of those was kept, by its path. */
  kept_reasons: Record<string, string>;
  /** The branches of removed worktrees that are not merged. */
  kept_branches: string[];
  /** Null in a dry run. */
  freed_bytes: number | null;
}

type Kept = Pick<Removal, "kept" | "kept_reasons" | "kept_branches">;

export interface CommandState {
  /** Undefined while it runs. */
  outcome: CommandOutcome | undefined;
  output: string;
  /** A file that grows with the start of its output. */
  log: string;
}

/** Reads, exports and removes what runs have left in the store. None of it needs the service. */
export class Records {
  constructor(private readonly session: Session) {}

  /** The run and all under it, with what each is waiting for. `brief` leaves out a sweep's ended runs. */
  async tree(name: string, options: { brief?: boolean } = {}): Promise<RunTree> {
    return treeOf(await this.session.store(), await resolveRun(this.session, name), options);
  }

  /** The runs under this one, at any depth, oldest first. */
  async children(id: string): Promise<RunView[]> {
    const store = await this.session.store();
    const below = await store.runs.below(id);
    const descendantsOf = ({ id }: Run): Run[] => below.filter((other) => other.id.startsWith(`${id}/`));
    return Promise.all(below.map((run) => viewWithWholePreviews(store, run, descendantsOf(run))));
  }

  /** The command whose `key` a `call_started` event holds. Undefined once its run has ended. */
  async command(run: string, key: string): Promise<CommandState | undefined> {
    const folder = join(commandsFolder(this.session.home, run), fileNameOf(key));
    const redact = await redactorOf(await this.session.store(), run);
    if (!redact || !existsSync(folder)) return undefined;
    return {
      outcome: readOutcome(folder),
      output: redact(plainOutput(readOutput(folder))),
      log: join(folder, COMMAND_FILES.head),
    };
  }

  /** Writes the run's tree to a new or empty folder, as JSON, JSONL and Markdown. `atif` adds `trajectory.json`. */
  async export(
    name: string,
    out: string,
    { format }: { format?: "atif" } = {},
  ): Promise<{ id: string; files: string[] }> {
    if (!out.trim()) throw new UsageError("The folder to export to is empty. Name one with --out.");
    if (format !== undefined && format !== "atif") throw new UsageError(`The format must be atif, not "${format}".`);
    const store = await this.session.store();
    const run = await resolveRun(this.session, name);
    const trajectory = format && (await trajectoryOf(store, run, { linksImages: true }));
    const tree = await treeOf(store, run);
    return { id: run.id, files: await exportTree(store, tree, resolve(this.session.cwd, out), trajectory) };
  }

  /** The run and all under it, in Harbor's Agent Trajectory Interchange Format. A sweep is refused. */
  async trajectory(name: string): Promise<Trajectory> {
    return trajectoryOf(await this.session.store(), await resolveRun(this.session, name));
  }

  /** Exports a fleet to a new folder under `parent`, named for its time and strategy, and returns that folder. */
  async exportUnder(name: string, parent: string): Promise<string> {
    const tree = await this.tree(name);
    const folder = newRunFolder(resolve(this.session.cwd, parent), tree);
    await exportTree(await this.session.store(), tree, folder);
    return folder;
  }

  /** Removes a run that has ended. `followers` also removes the later turns and forks, which cannot do without it. */
  async remove(name: string, { followers = false } = {}): Promise<Removal> {
    const { runs } = await this.session.store();
    const { id } = await resolveRun(this.session, name);
    if (!isRoot(id)) throw new UsageError(`Run ${id} is a part of run ${rootOf(id)}, and can only be removed with it.`);
    // A set is iterated to its end as it grows.
    const toRemove = new Set([id]);
    for (const root of toRemove) {
      const tree = await runs.tree(root);
      for (const question of await runs.turns(followUpsOf(root))) toRemove.add(question.id);
      const later = await followersOf(runs, tree);
      requireRemovable(tree, followers ? [] : later.filter((follower) => !toRemove.has(follower)));
      for (const follower of later) toRemove.add(follower);
    }
    return this.erase([...toRemove].reverse(), []);
  }

  /** Clears what crashes have left, and with `olderThan`, such as `30d`, the runs that ended at least that long ago. */
  async collect({ olderThan, dryRun = false }: { olderThan?: string; dryRun?: boolean } = {}): Promise<Removal> {
    const cutoff = olderThan === undefined ? -Infinity : Date.now() - ageOf(olderThan);
    const { runs, home } = await this.session.store();
    const toRemove = new Set<string>();
    const open: string[] = [];
    // Newest first, so a run's followers are considered before it is.
    for (const { id } of await runs.list()) {
      const tree = await runs.tree(id);
      open.push(...tree.filter(({ status }) => OPEN.includes(status)).map((run) => run.id));
      const isOld = tree.every((run) => hasEnded(run) && run.updated_at <= cutoff);
      if (isOld && (await followersOf(runs, tree)).every((follower) => toRemove.has(follower))) toRemove.add(id);
    }
    const left = findLeftovers(home, open);
    const removed = [...toRemove];
    if (!dryRun) return this.erase(removed, left, true);
    const spared: Kept = { kept: [], kept_reasons: {}, kept_branches: [] };
    for (const id of removed) await this.freeWorkspace(await runs.get(id), removed, spared, true);
    return { removed, leftovers: left, ...spared, freed_bytes: null };
  }

  /** `roots` has each follower before the run that it follows. `everywhere` also prunes other folders' checkpoints. */
  private async erase(roots: string[], left: string[], everywhere = false): Promise<Removal> {
    const store = await this.session.store();
    const { home } = store;
    const used = (): number => bytesIn(home.data) + bytesIn(home.state);
    const before = used();
    const spared: Kept = { kept: [], kept_reasons: {}, kept_branches: [] };
    for (const id of roots) {
      const run = await store.runs.get(id);
      const owners = (await store.runs.tree(id)).filter((each) => clientOf(each).freeBranches);
      const branches = await Promise.all(
        owners.map(async (owner) => ({ owner, setup: await store.journal.setupOf(owner) })),
      );
      const saved = await freeFiles(store, run, this.session.environment().shell);
      if (saved) {
        spared.kept.push(saved);
        spared.kept_reasons[saved] = `it has the files that undoing run ${id} replaced.`;
      }
      const tree = await store.journal.transact(async ({ runs, db }) => {
        // It may have been resumed or followed since it was chosen.
        const now = await runs.tree(id);
        requireRemovable(now, await followersOf(runs, now));
        await deleteTree(db, id);
        return now;
      });
      await this.clear(tree.flatMap((each) => runStatePaths(home, each.id)));
      // Only now, when the run can no longer be resumed in it.
      await this.freeWorkspace(run, roots, spared, false);
      for (const { owner, setup } of branches)
        spared.kept_branches.push(
          ...((await clientOf(owner).freeBranches?.(owner, setup, this.session.environment().shell)) ?? []),
        );
    }
    await this.clear(left);
    if (everywhere) await pruneAll(home, this.session.environment().shell);
    await store.reclaim();
    return { removed: roots, leftovers: left, ...spared, freed_bytes: Math.max(0, before - used()) };
  }

  /** Removes the run's worktree and branch, or adds them to `spared`. `leaving` are all the runs that are being removed. */
  private async freeWorkspace(run: Run, leaving: string[], spared: Kept, dryRun: boolean): Promise<void> {
    const { workspace } = run.spec;
    if (!workspace || !existsSync(workspace.path) || spared.kept.includes(workspace.path)) return;
    const store = await this.session.store();
    const stored = await store.runs.list();
    // It is removed with the last of the runs that share it.
    const staying = dryRun ? stored.filter(({ id }) => !leaving.includes(id)) : stored;
    if (staying.some(({ spec }) => spec.workspace?.path === workspace.path)) return;

    const env = this.session.environment().shell;
    const user = workspace.repository && (await reasonInUse(store, workspace.path, leaving));
    let reason = user || (await reasonToKeep(store.home, workspace, env));
    if (!reason && !dryRun) reason = await removeWorktree(workspace, env);
    if (reason) {
      spared.kept.push(workspace.path);
      spared.kept_reasons[workspace.path] = reason;
    } else if (!dryRun) {
      const branch = await removeBranch(workspace, env);
      if (branch) spared.kept_branches.push(branch);
    }
  }

  private async clear(paths: string[]): Promise<void> {
    for (const path of paths) {
      const warn = (error: unknown): void => this.session.notice(`${path} could not be removed: ${messageOf(error)}.`);
      await rm(path, { recursive: true, force: true }).catch(warn);
    }
  }
}

function ageOf(text: string): number {
  // A bare 30 is more likely to mean days than seconds, and a wrong guess cannot be undone.
  const age = /[a-z]/i.test(text) ? parseDuration(text) : undefined;
  if (age === undefined) throw new UsageError(`--older-than must be a time such as 30d or 12h, not "${text}".`);
  return age;
}

/** The other trees that hold a run whose transcript begins with one of this tree's, or that ask about it. */
async function followersOf(runs: StoredRuns, tree: Run[]): Promise<string[]> {
  const followers = await Promise.all(tree.map(({ id }) => runs.followers(id)));
  followers.push(await runs.turns(followUpsOf(String(tree[0]?.id))));
  return [...new Set(followers.flat().map(({ id }) => rootOf(id)))].filter((root) => root !== tree[0]?.id);
}

function requireRemovable(tree: Run[], followers: string[]): void {
  const open = tree.find((run) => !hasEnded(run));
  if (open)
    throw new OutlastError(`Run ${open.id} is ${open.status}. End it first with \`outlast stop ${rootOf(open.id)}\`.`);
  if (followers.length > 0)
    throw new OutlastError(
      `Run ${tree[0]?.id} is continued by ${followers.join(", ")}. Add --followers to remove what continues it too.`,
    );
}
