// Makes a fork's folder: the roots as they were at a step, each in a worktree if it is in a repository.

import { constants, existsSync, lstatSync, mkdirSync, realpathSync, rmdirSync, rmSync, statSync } from "node:fs";
import { cp } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { isWithin, isWithinAny, messageOf, OutlastError, type Run, succeeds, type Workspace } from "#engine";
import { MAX_FILE_BYTES } from "../system/checkpoints/listing.js";
import type { SnapshotEntry } from "../system/checkpoints/notes.js";
import type { CheckpointRepo } from "../system/checkpoints/repo.js";
import { decodeName, findCheckoutTop, type Git, gitWith, line, namesIn, OFFLINE, pathOf } from "../system/git.js";
import { ownGitDir } from "../system/git-dirs.js";
import { fileNameOf, privateFolder } from "../system/home.js";
import { refsFolder } from "../system/private-refs.js";
import { isSecret } from "../system/secret-paths.js";
import { withoutAnyFilter } from "../system/worktrees.js";
import type { Session } from "./session.js";
import { branchOf, discard, type Worktree } from "./worktree.js";

/** A root at the step. */
export interface RootState {
  repo: CheckpointRepo;
  entries: SnapshotEntry[];
  /** When its checkpoint was taken, and when the next call that could write began. */
  at: number;
  nextAt?: number;
}

interface Fork {
  id: string;
  source: Run;
  states: RootState[];
  to?: string;
}

/** A checkout with the roots in it, or a root that is in none. */
interface Part {
  top: string;
  commit?: string;
  states: RootState[];
}

export interface ForkFolder {
  workspace: Workspace;
  /** In the order of the states. */
  roots: string[];
  /** For a fork that could not be started. */
  discard(): Promise<void>;
}

/** Several parts each get a folder inside the new one. */
export async function makeForkFolder(session: Session, { id, source, states, to }: Fork): Promise<ForkFolder> {
  const env = session.environment().shell;
  const git = gitWith(env);
  const parts = await partsOf(git, states, env.HOME ?? homedir());
  const branch = branchOf(id);
  const hasWorktree = parts.some(({ commit }) => commit);
  const wanted = to ?? join(privateFolder(session.home.data, hasWorktree ? "worktrees" : "forks"), fileNameOf(id));
  if (!to && existsSync(wanted))
    throw new OutlastError(`${wanted} was kept from an earlier run of that name. Remove it, or give another --id.`);
  const isNew = mkdirSync(wanted, { recursive: true }) !== undefined;
  const path = realpathSync.native(wanted);

  const worktrees: Worktree[] = [];
  const targets: string[] = [];
  const moved = new Map<RootState, string>();
  const discardAll = async (): Promise<void> => {
    for (const worktree of worktrees) await discard(git, worktree);
    for (const target of isNew ? [path] : targets) rmSync(target, { recursive: true, force: true });
    if (!isNew) mkdirSync(path, { recursive: true });
  };
  try {
    for (const [index, { top, commit, states: inside }] of parts.entries()) {
      const preferred = parts.length === 1 ? path : join(path, basename(top));
      const target = targets.includes(preferred) ? `${preferred}-${index + 1}` : preferred;
      targets.push(target);
      if (commit) {
        // The source's own worktree may be removed before this one.
        const repository = (source.spec.workspace?.path === top && source.spec.workspace.repository) || top;
        // On its own and first, so that all that is discarded is known to be new.
        await git(top, ["branch", "--no-track", branch, commit]);
        worktrees.push({ path: target, repository, branch });
        // The run's commands may have written the repository's configuration, so no program that it names is run.
        const variables = { ...OFFLINE, ...(await withoutAnyFilter(git, top)) };
        await git(top, ["worktree", "add", "--quiet", target, branch], { variables });
        // Outside the data folder, this is how the sandbox knows the worktree for a run's.
        if (to) mkdirSync(refsFolder(await ownGitDir(git, target)));
        await copyNodeModules(git, top, target);
      }
      for (const state of inside) {
        const root = join(target, relative(top, state.repo.root));
        mkdirSync(root, { recursive: true });
        if (commit) await removeDeleted(git, root, state.entries);
        await state.repo.write(state.entries, root);
        moved.set(state, root);
      }
    }
  } catch (error) {
    await discardAll();
    throw new OutlastError(`The fork's folder could not be made, so nothing was started. ${messageOf(error)}`);
  }
  const workspace = (parts.length === 1 && worktrees[0]) || { path, ...(hasWorktree && { branch }) };
  return { workspace, roots: states.map((state) => String(moved.get(state))), discard: discardAll };
}

async function partsOf(git: Git, states: RootState[], userHome: string): Promise<Part[]> {
  const roots = states.map(({ repo }) => repo.root);
  const parts: Part[] = [];
  for (const state of states) {
    const { root } = state.repo;
    const top = findCheckoutTop(root);
    // A repository of dotfiles is not the project's.
    const isDotfiles = top && !isWithinAny(roots, top) && isWithin(top, realpathSync.native(userHome));
    const commit = top && !isDotfiles && (await isCheckedOut(git, top, root)) && (await commitAt(git, top, state));
    const shared = commit && parts.find((part) => part.commit && part.top === top);
    if (shared) shared.states.push(state);
    else parts.push(commit ? { top, commit, states: [state] } : { top: root, states: [state] });
  }
  return parts;
}

/** A command can write a `.git` that names any repository, so the repository must name this checkout in turn. */
async function isCheckedOut(git: Git, top: string, root: string): Promise<boolean> {
  const listed = await git(top, ["worktree", "list", "--porcelain"]).then(String, () => "");
  if (!existsSync(root) || !listed.split("\n").includes(`worktree ${top}`)) return false;
  return root === top || !(await succeeds(git(root, ["check-ignore", "--quiet", "."])));
}

/** What HEAD was at the checkpoint, by its reflog. Undefined in a repository with no commit. */
export async function commitAt(
  git: Git,
  top: string,
  { at, nextAt = Infinity }: RootState,
): Promise<string | undefined> {
  const found = await git(top, ["rev-parse", "HEAD", "--path-format=absolute", "--git-path", "logs/HEAD"]).then(
    line,
    () => "",
  );
  const [head, log = ""] = found.split("\n");
  if (!head || (statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) <= at) return head || undefined;

  const reflog = await git(top, ["log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd", "HEAD", "--"]);
  const moves = [...String(reflog).matchAll(/^(\w+) .*\{(\d+)\}$/gm)];
  // The reflog counts whole seconds. In doubt the earlier commit is taken, so that no later work gets in.
  const limit = Math.min(Math.floor(at / 1000) + 1, Math.floor(nextAt / 1000));
  return (moves.find(([, , second]) => Number(second) < limit) ?? moves.at(-1))?.[1] ?? head;
}

/** Tests need them. Other ignored folders stay behind, since a virtual environment or a build names the old paths. */
async function copyNodeModules(git: Git, top: string, target: string): Promise<void> {
  const ignored = namesIn(
    await git(top, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]),
  );
  for (const name of ignored.filter((each) => /(^|\/)node_modules\/$/.test(each)).map(decodeName)) {
    const parent = dirname(join(target, name));
    // The commit may hold a link where the checkout now has a folder.
    if (!existsSync(parent) || realpathSync.native(parent) !== parent || existsSync(join(target, name))) continue;
    // By the files' times, a gate tells which of them an agent has patched.
    const options = {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      mode: constants.COPYFILE_FICLONE,
    };
    await cp(join(top, name), join(target, name), options);
  }
}

/** Removes the commit's files that the checkpoint lacks, but not those that no checkpoint holds. */
async function removeDeleted(git: Git, root: string, entries: SnapshotEntry[]): Promise<void> {
  const present = new Set(entries.map(([name]) => name));
  for (const name of namesIn(await git(root, ["ls-files", "-z"]))) {
    if (present.has(name) || isSecret(decodeName(name))) continue;
    const found = lstatSync(pathOf(root, name), { throwIfNoEntry: false });
    if (!found || found.isDirectory() || found.size > MAX_FILE_BYTES) continue;
    rmSync(pathOf(root, name));
    try {
      for (let folder = dirname(name); folder !== "."; folder = dirname(folder)) rmdirSync(pathOf(root, folder));
    } catch {
      // It holds other files.
    }
  }
}
