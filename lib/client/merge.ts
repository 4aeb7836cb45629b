import { existsSync } from "node:fs";
import { isRoot, isWithin, OutlastError, oneLine, type Run, rootOf, UsageError } from "#engine";
import { requireHere } from "../store/cluster.js";
import { isAncestor, requireTip, tipOf } from "../system/branches.js";
import { findCheckoutTop, type Git, line } from "../system/git.js";
import { commonGitDir } from "../system/git-dirs.js";
import { requireNoProjectDrivers } from "../system/git-drivers.js";
import { gitAsUser } from "../system/git-user.js";
import { commitWorktree, currentBranch, mergeInto, unfinishedIn } from "../system/merge.js";
import { checkPullRequest, openPullRequest } from "../system/pull-request.js";
import type { RunBranch } from "./kind.js";
import { clientOf } from "./kinds.js";
import { resolveWork } from "./resolve.js";
import type { Session } from "./session.js";
import { listPaths, settledHistory } from "./undo.js";

const MAX_SUBJECT_LENGTH = 72;
const MAX_REPORT_LENGTH = 2000;

export interface MergeOptions {
  /** Pushes the branch and opens a pull request, in place of merging. */
  pr?: boolean;
}

export interface Merged {
  id: string;
  branch: string;
  /** The checked-out branch. Null for a pull request into the remote's default branch. */
  into: string | null;
  /** `up_to_date` means that there was nothing to merge. */
  outcome: "fast_forward" | "merge_commit" | "up_to_date" | "pull_request";
  /** What `into` is now at, or for a pull request, `branch`. */
  commit: string;
  pull_request: string | null;
  /** The tasks that have not landed, so are not on the branch. */
  unmerged_tasks: Array<{ id: string; state: string }>;
}

export async function merge(session: Session, name: string, { pr }: MergeOptions): Promise<Merged> {
  const run = await resolveWork(session, name);
  const store = await session.store();
  requireHere(store, run, "merge it");
  if (!isRoot(run.id) && !clientOf(run).branch)
    throw new UsageError(`Run ${run.id} has no branch of its own. Use \`outlast merge ${rootOf(run.id)}\`.`);
  const env = session.environment().shell;
  const git = gitAsUser(env);
  const own = await clientOf(run).branch?.(store, run, git);
  const repository = own?.repository ?? repositoryOf(run);
  if (!existsSync(repository)) throw new OutlastError(`The repository of run ${run.id}, ${repository}, is gone.`);
  const checkout = await checkoutFor(session, git, run, repository);
  const into = await currentBranch(git, checkout);
  await (pr ? checkPullRequest(checkout, env) : requireReady(git, checkout, into));

  const { branch, tip, title, body, unmerged } = own ?? (await worktreeBranch(session, git, run, repository));
  const common = { id: run.id, branch, into: into ?? null, pull_request: null, unmerged_tasks: unmerged };
  if (pr) {
    const base = into === branch ? undefined : into;
    if (base && (await isAncestor(git, checkout, tip, "HEAD")))
      throw new OutlastError(`There is nothing for a pull request: ${base} already has all that is on ${branch}.`);
    await requireTip(git, checkout, branch);
    const url = await openPullRequest({ repository: checkout, branch, base, title, body, env });
    return { ...common, into: base ?? null, outcome: "pull_request", commit: tip, pull_request: url };
  }

  const result = await mergeInto(git, session.home, { checkout, theirs: tip, message: `Merge ${branch}\n\n${title}` });
  if ("commit" in result) return { ...common, ...result };
  const paths = listPaths(result.paths) || "how files were moved";
  const theirs = (await tipOf(git, checkout, branch)) ? branch : tip;
  throw new OutlastError(
    result.outcome === "conflict"
      ? `Nothing was merged, because ${branch} and ${into} conflict in ${paths}. To resolve that yourself, run \`git merge ${theirs}\` in ${checkout}.`
      : `Nothing was merged, because that would overwrite what you have not committed in ${paths}. Commit, stash or move that, and merge again.`,
  );
}

function repositoryOf({ id, spec: { workspace } }: Run): string {
  if (workspace?.repository) return workspace.repository;
  if (!workspace) throw new UsageError(`Run ${id} has no branch to merge: it worked in your own folder.`);
  throw new UsageError(
    workspace.branch
      ? `Run ${id} has a worktree for each of several roots, in ${workspace.path}. Commit and merge each with git.`
      : `Run ${id} has no branch to merge: its files are a plain copy, in ${workspace.path}.`,
  );
}

function gitDirOf(git: Git, folder: string): Promise<string | undefined> {
  return commonGitDir(git, folder).catch(() => undefined);
}

/** The checkout that the user is in, if it is of that repository. Otherwise the one that the run was started from. */
async function checkoutFor(session: Session, git: Git, run: Run, repository: string): Promise<string> {
  const here = findCheckoutTop(session.cwd);
  if (here === repository) return here;
  const isRuns = here && (here === run.spec.workspace?.path || isWithin(session.home.data, here));
  if (here && !isRuns && (await gitDirOf(git, here)) === (await gitDirOf(git, repository))) return here;
  session.notice(`The checkout of run ${run.id} is ${repository}.`);
  return repository;
}

async function requireReady(git: Git, checkout: string, branch: string | undefined): Promise<void> {
  const unfinished = await unfinishedIn(git, checkout);
  if (unfinished)
    throw new OutlastError(`Nothing was merged, because ${unfinished} is in progress in ${checkout}. Finish it first.`);
  if (!branch)
    throw new OutlastError(`Nothing was merged, because ${checkout} is on no branch. \`git switch\` to one first.`);
}

/** Commits what the conversation has left in its worktree, and gives the branch that it is on. */
async function worktreeBranch(session: Session, git: Git, run: Run, repository: string): Promise<RunBranch> {
  const { runs } = await session.store();
  const { path = "", branch: first = "" } = run.spec.workspace ?? {};
  const open = (await runs.open()).find(({ spec }) => spec.roots.some((root) => isWithin(path, root)));
  if (open) {
    const id = rootOf(open.id);
    throw new OutlastError(`Run ${id} is ${open.status}. Let it end, or \`outlast stop ${id}\`, and then merge.`);
  }
  const turns = (await runs.turns(run.conversation)).filter(({ spec }) => spec.workspace?.path === path);
  const last = turns.at(-1) ?? run;
  if (last.status !== "completed") session.notice(`Run ${last.id} did not complete, so its work may be unfinished.`);
  const writers = turns.filter((turn) => turn.files_changed.length > 0);

  let branch = first;
  if (existsSync(path)) {
    await settledHistory(session, last);
    await requireNoProjectDrivers(git, repository);
    branch = await branchToCommitOn(git, { path, repository, first });
    const committedAt = Number(line(await git(path, ["log", "-1", "--no-show-signature", "--format=%ct"]))) * 1000;
    const { title, body } = describe(
      writers.filter((turn) => turn.updated_at >= committedAt),
      last,
    );
    const left = await commitWorktree(git, path, [title, body].filter(Boolean).join("\n\n"));
    if (left.length > 0)
      session.notice(`These may be secrets or are repositories, so they stay in ${path}: ${listPaths(left)}.`);
  }
  const tip = await tipOf(git, repository, branch);
  if (!tip) throw new OutlastError(`The worktree of run ${run.id} and its branch ${branch} are gone.`);
  return { repository, branch, tip, ...describe(writers, last), unmerged: [] };
}

/** An agent may have gone on to a branch of its own. */
async function branchToCommitOn(
  git: Git,
  { path, repository, first }: Record<"path" | "repository" | "first", string>,
): Promise<string> {
  const refusal = (why: string): OutlastError => new OutlastError(`Nothing was merged, because ${why}`);
  if (findCheckoutTop(path) !== path || (await gitDirOf(git, path)) !== (await gitDirOf(git, repository)))
    throw refusal(`${path} is no longer a worktree of ${repository}.`);
  const unfinished = await unfinishedIn(git, path);
  if (unfinished) throw refusal(`${unfinished} is in progress in ${path}. Finish it first.`);
  const branch = await currentBranch(git, path);
  if (!branch) throw refusal(`${path} is on no branch. Run \`git switch -c NAME\` there first.`);
  const left = await git(path, ["rev-list", "-1", "--ignore-missing", `refs/heads/${first}`, "--not", "HEAD", "--"]);
  if (left.length > 0)
    throw refusal(`${path} is on ${branch}, which lacks commits of ${first}. Merge them there, or switch back.`);
  return branch;
}

/** What the user asked of these turns, and what the agent reported, for a commit or a pull request. */
function describe(turns: Run[], last: Run): { title: string; body: string } {
  const [first = last, ...later] = turns;
  const title = oneLine(first.title.replace(/(?<=\S{2})\.$/, ""), MAX_SUBJECT_LENGTH);
  const asked = [...(title.endsWith("…") ? [first] : []), ...later].map((turn) => `- ${turn.title}`);
  const { answer, id } = turns.at(-1) ?? last;
  const report = answer && answer.length <= MAX_REPORT_LENGTH ? answer.trim() : "";
  return { title, body: [asked.join("\n"), report, `Outlast-Run: ${id}`].filter(Boolean).join("\n\n") };
}
