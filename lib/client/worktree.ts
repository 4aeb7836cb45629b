import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Run, RunOptions, TurnSpec, Variables, Workspace } from "#engine";
import { hasEnded, isWithin, messageOf, OutlastError, rootOf, succeeds, UsageError } from "#engine";
import { schedulesIn } from "../kinds/schedule/queries/table.js";
import { FIRST_SETUP, isSetUp } from "../store/setups.js";
import type { Store } from "../store/store.js";
import { type Git, gitWith, line } from "../system/git.js";
import { fileNameOf, privateFolder } from "../system/home.js";
import { planSetup } from "../system/worktree-setup.js";
import { lacksLfs, withoutFilters } from "../system/worktrees.js";
import { fetchModels } from "./local-model.js";
import { prepareWorktree } from "./prepare-worktree.js";
import type { Session } from "./session.js";

/** Git compares times in whole seconds. */
const INDEX_CLOCK_MS = 1100;

export type Worktree = Required<Pick<Workspace, "path" | "repository" | "branch">>;

interface Turn {
  id: string;
  spec: TurnSpec;
  options: RunOptions;
  /** The turn before it in its conversation. */
  earlier?: Run;
}

/**
 * Decides where a new turn works, and has `begin` store it with that spec. A conversation stays in its worktree or fork
 * unless roots elsewhere are named.
 */
export async function beginInWorkspace(
  session: Session,
  { id, spec, options, earlier }: Turn,
  begin: (spec: TurnSpec) => Promise<Run>,
): Promise<Run> {
  const workspace = earlier?.spec.workspace;
  const isInside = (root: string): boolean => workspace !== undefined && isWithin(workspace.path, root);
  if (options.setup !== undefined && !options.worktree)
    throw new UsageError("--setup prepares a new worktree, so it needs --worktree.");
  if (earlier && workspace && (!options.roots || spec.roots.some(isInside))) {
    if (!existsSync(workspace.path))
      throw new UsageError(
        `That conversation worked in ${workspace.path}, which is gone. --root names another folder.`,
      );
    const roots = options.roots ? spec.roots : earlier.spec.roots.filter(isInside);
    return begin({ ...spec, workspace: await handedTo(id, workspace, await session.store()), roots });
  }
  if (!options.worktree) return begin(spec);
  if (earlier)
    throw new UsageError(
      "--worktree begins from HEAD, without that conversation's changes. Use `outlast fork` to take them along.",
    );
  return inWorktree(session, { id, spec, options }, begin);
}

/** A set-up that failed or was stopped falls to the conversation's next turn. */
async function handedTo(run: string, workspace: Workspace, store: Store): Promise<Workspace> {
  const { setup } = workspace;
  if (!setup?.run || (await isSetUp(store, setup.run, FIRST_SETUP))) return workspace;
  return { ...workspace, setup: { ...setup, run } };
}

/** A run's name may hold dots where a branch's may not. */
export function branchOf(run: string): string {
  return `outlast/${run.replaceAll(".", "-")}`;
}

/** Makes a worktree of the first root's repository, on a new branch from HEAD, and moves that repository's roots into it. */
async function inWorktree(
  session: Session,
  { id: run, spec, options }: Turn,
  begin: (spec: TurnSpec) => Promise<Run>,
): Promise<Run> {
  const env = session.environment().shell;
  const git = gitWith(env);
  const [first = spec.cwd] = spec.roots;
  const repository = await git(first, ["rev-parse", "--show-toplevel", "HEAD"]).then(
    (output) => line(output).replace(/\n\w+$/, ""),
    (error) => {
      throw new UsageError(`--worktree needs a git repository with a commit. ${messageOf(error)}`);
    },
  );
  const path = join(realpathSync.native(privateFolder(session.home.data, "worktrees")), fileNameOf(run));
  const branch = branchOf(run);
  if (existsSync(path))
    throw new UsageError(`${path} was kept from an earlier run of that name. Remove it, or give another --id.`);
  // Before the worktree, which a Ctrl-C in a long download would leave behind.
  await fetchModels(session, spec);
  await session.service.start();
  // On its own and first, so that all that is discarded below is known to be new.
  await git(repository, ["branch", "--no-track", branch, "HEAD"]);
  const workspace = { path, repository, branch };
  try {
    await checkOut(session, git, workspace);
    const roots = spec.roots.map((root) => moveRoot(session, workspace, root));
    const planned = await planSetup({
      repository,
      folder: first,
      commit: `refs/heads/${branch}`,
      env,
      command: options.setup,
      sandbox: spec.sandbox,
      notice: (text) => session.notice(text),
    });
    const setup = await prepareWorktree(session, {
      ...workspace,
      run,
      spec,
      setup: planned,
      isTyped: Boolean(options.setup),
    });
    return await begin({ ...spec, roots, workspace: { ...workspace, setup } });
  } catch (error) {
    if (!(await (await session.store()).runs.find(run))) await discard(git, workspace);
    throw error;
  }
}

async function checkOut(session: Session, git: Git, { path, repository, branch }: Worktree): Promise<void> {
  const isWithoutLfs = await lacksLfs(git, repository);
  const variables: Variables = isWithoutLfs ? withoutFilters(["lfs"]) : {};
  await git(repository, ["worktree", "add", "--quiet", path, branch], { variables }).catch((error: unknown) => {
    throw new OutlastError(`The worktree could not be made, so nothing was started. ${messageOf(error)}`);
  });
  if (isWithoutLfs && (await git(path, ["ls-files", "--", ":(attr:filter=lfs)"])).length > 0) {
    session.notice("git-lfs is not installed, so the worktree has pointers in place of the files that LFS keeps.");
    // Git reads a file that is as new as its index again, through the missing filter, which would fail `git status`.
    await sleep(INDEX_CLOCK_MS);
    await git(path, ["update-index", "--refresh", "--force-write-index"], { variables });
  }

  const status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=normal"];
  const isDirty = (await git(repository, status, { variables })).length > 0;
  session.notice(
    `Working in ${path}, on the branch ${branch}.${isDirty ? " Your uncommitted changes are not in it." : ""}`,
  );
}

function moveRoot(session: Session, { path, repository }: Worktree, root: string): string {
  if (!isWithin(repository, root)) {
    session.notice(`${root} is outside that repository, so the run works on it in place.`);
    return root;
  }
  const moved = join(path, relative(repository, root));
  mkdirSync(moved, { recursive: true });
  return moved;
}

/** For a worktree that no run has worked in. It may be half made, so any step may find nothing to do. */
export async function discard(git: Git, { path, repository, branch }: Worktree): Promise<void> {
  await succeeds(git(repository, ["worktree", "remove", "--force", "--force", path]));
  rmSync(path, { recursive: true, force: true });
  await succeeds(git(repository, ["branch", "--delete", "--force", branch]));
}

/** Why the folder is still needed after the top-level runs in `leaving` are removed, if it is. */
export async function reasonInUse(store: Store, path: string, leaving: readonly string[]): Promise<string | undefined> {
  const isInside = ({ cwd, roots }: { cwd: string; roots: readonly string[] }): boolean =>
    [cwd, ...roots].some((folder) => isWithin(path, folder));
  const resumable = (await store.runs.list()).filter((run) => hasEnded(run) && run.status !== "completed");
  const run = [...(await store.runs.open()), ...resumable].find(
    ({ id, spec }) => !leaving.includes(rootOf(id)) && isInside(spec),
  );
  if (run) return `run ${run.id} ${hasEnded(run) ? "can be resumed" : "is at work"} in it`;
  const schedule = (await schedulesIn(store).all()).find(({ spec }) => isInside(spec));
  return schedule && `the schedule ${schedule.name} works in it`;
}
