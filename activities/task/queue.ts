// The merge queue. Its order only saves gates: the branch is safe because it moves by compare-and-swap.
import { dirname } from "node:path";
import { ancestorsOf, type NextStep, OutlastError, oneLine, plainCause, type Run } from "#engine";
import type { Gate } from "../../lib/kinds/pattern/model.js";
import { type Problem, progressOf } from "../../lib/kinds/task/model.js";
import type { Store } from "../../lib/store/store.js";
import { checkoutOf, isAncestor, moveBranch, requireTip, tipOf } from "../../lib/system/branches.js";
import { gitAsUser } from "../../lib/system/git-user.js";
import type { TaskWorktree } from "../../lib/system/task-worktree.js";
import { runGateCommand } from "../pattern/gate/command.js";
import { type GateOutcome, runGuardedGate } from "../pattern/gate/guarded.js";
import { snapshotOfTests } from "../pattern/gate/record.js";
import { contextFor } from "../turn/call-tool.js";
import { commitWork } from "./agent.js";
import { removeStrays } from "./inventory.js";
import { flaky, recheckBase, recheckRed } from "./proof.js";
import {
  CONTINUE,
  exclusively,
  failing,
  listOf,
  OUT_OF_QUEUE,
  type PhaseResult,
  readyToLand,
  type Step,
  sendBack,
  sendBackRed,
} from "./step.js";
import { cleanFor } from "./workspace.js";

/** In case a wake is lost, as when the task ahead is paused. */
const LOOK_AGAIN_MS = 15_000;

/** The task whose turn it is. One that is held or paused lets the others pass. */
async function headOf({ runs }: Store, run: Run): Promise<Run | undefined> {
  const tasks = await runs.below(String(ancestorsOf(run.id)[0]), ["running"]);
  const queued = tasks.filter((task) => progressOf(task).queued_at && !task.stopping);
  const order = (task: Run): number => (progressOf(task).phase === "queue" ? Number(progressOf(task).queued_at) : 0);
  return queued.sort((a, b) => order(a) - order(b))[0];
}

export async function wakeHead(store: Store, run: Run): Promise<void> {
  const head = await headOf(store, run);
  if (head && head.id !== run.id && progressOf(head).phase === "queue")
    await store.journal.inTree({ run: head.id }, (writer) => writer.wake({ run: head.id }));
}

export async function queue({ attempt: { store, run }, progress }: Step): Promise<PhaseResult> {
  if (!progress.queued_at) return { changes: { queued_at: Date.now() } };
  const isHead = (await headOf(store, run))?.id === run.id;
  return isHead ? { changes: { phase: "rebase" } } : { next: "wait", for_ms: LOOK_AGAIN_MS };
}

export function rebase(step: Step): Promise<NextStep> {
  const { attempt, setup, progress, worktree } = step;
  return exclusively(step, async () => {
    const onto = setup.finding
      ? setup.base
      : await requireTip(gitAsUser(worktree.env), worktree.repository, setup.branch);
    // An earlier gate may have run here.
    await worktree.checkOut(onto === progress.onto ? String(progress.commit) : onto);
    await removeStrays(worktree);
    if (onto === progress.onto) return cleanFor(step, "gate");

    const { tree, conflicts, report } = await worktree.pick(String(progress.commit));
    const moved = await commitWork(attempt.run, step, tree, onto);
    await worktree.checkOut(moved.commit);
    const after = { ...step, progress: { ...progress, ...moved } };
    if (conflicts.length > 0) {
      const landed = await worktree.git([
        "log",
        "--no-show-signature",
        "--format=%h %s",
        "-20",
        `${progress.onto}..${onto}`,
      ]);
      const conflicted = [...new Set([...(progress.conflicted ?? []), ...conflicts])];
      const problem: Problem = {
        code: "conflict",
        files: conflicts,
        summary: `It conflicts with work that has landed since, in ${listOf(conflicts)}.`,
      };
      const back = sendBack(step, problem, `${report}\n\nLanded since:\n${landed}`, { ...moved, conflicted });
      return back.changes.phase === "brief"
        ? { ...back, changes: { ...back.changes, ...(await cleanFor(after, "brief")).changes } }
        : back;
    }
    if (moved.diffstat.files === 0)
      return sendBack(step, { code: "unchanged", summary: "The branch already has all of its changes." }, "", moved);
    return { changes: { ...moved, ...(await cleanFor(after, "gate")).changes } };
  });
}

export async function gate(step: Step): Promise<PhaseResult> {
  const { attempt, setup, progress } = step;
  const key = String(progress.step);
  const { gate } = setup;
  if (!gate) return { changes: { phase: "close" } };
  if (setup.text === undefined) {
    const result = await runGateCommand(attempt, key, gate);
    const { ok, output } = result;
    // No change to the project puts a program on PATH.
    const missing = ok ? undefined : /^\/bin\/bash: (?:line \d+: )?([^\s/]+): command not found$/m.exec(output)?.[1];
    if (missing) return { changes: failing(plainCause(`The gate runs ${missing}, which is not on PATH.`), "gate") };
    if (setup.must_pass) return recheckBase(result);
    return {
      changes: { phase: "close", report: output, problem: ok ? null : { code: "red", summary: "The gate is red." } },
    };
  }

  // The tests that it must not weaken are the tip's, with what other tasks have done to them.
  let outcome = await guardedBy(step, gate, String(progress.onto), key);
  if ("next" in outcome) return outcome;
  const older = await olderTests(step);
  const tests_from = older ?? (outcome.changedTests ? String(progress.onto) : null);
  // Otherwise one task could weaken a test that still passes, and the next break what it tested.
  if (outcome.verdict === "green" && older) outcome = await guardedBy(step, gate, older, `${key}-older`);
  if ("next" in outcome) return outcome;
  const { verdict, output } = outcome;
  if (verdict === "outdated") return { changes: { phase: setup.finding ? "rebase" : "queue" } };
  if (verdict === "weakened")
    return sendBack(step, { code: "weakened", summary: oneLine(output.split("\n", 2).join(" "), 500) }, output);
  if (outcome.flaky) return flaky(step, "with the fix and the tests as they were", output);
  if (setup.finding) return verdict === "red" ? recheckRed(output) : { changes: { phase: "split" } };
  if (verdict === "red") return sendBackRed(step, output);
  return readyToLand(step, { tests_from: verdict === "accepted" ? null : tests_from });
}

/** Runs this step's gate, which must also pass with the tests that `commit` has. */
async function guardedBy(step: Step, gate: Gate, commit: string, name: string): Promise<GateOutcome | NextStep> {
  const { attempt, progress, worktree } = step;
  const { store, run } = attempt;
  const record = await store.journal.find(run.id, "tests_recorded", name);
  if (record) {
    const outcome = await runGuardedGate(attempt, String(progress.step), gate, record, name);
    return outcome === "waiting" ? { next: "wait" } : outcome;
  }
  return exclusively(step, async () => {
    if (await store.journal.find(run.id, "tests_recorded", name)) return CONTINUE;
    await worktree.checkOut(commit, progress.commit);
    const roots = await snapshotOfTests(contextFor(attempt, `tests-${name}`, undefined, []), gate);
    await worktree.checkOut(String(progress.commit));
    await store.journal.append(run.id, { type: "tests_recorded", key: name, roots });
    return CONTINUE;
  });
}

/** The last commit before tasks began to change tests with no person's approval, if they have. */
async function olderTests({ attempt: { store, run }, progress }: Step): Promise<string | undefined> {
  const tasks = (await store.runs.below(String(ancestorsOf(run.id)[0]))).map(progressOf);
  return tasks.find(({ commit }) => commit === progress.onto)?.tests_from ?? undefined;
}

/** Whether the move of the branch happened, though it may not have been journaled. */
export async function isOnBranch({ env, repository }: TaskWorktree, branch: string, commit: string): Promise<boolean> {
  const git = gitAsUser(env);
  const tip = await tipOf(git, repository, branch);
  return tip !== undefined && (tip === commit || isAncestor(git, repository, commit, tip));
}

export const LANDED = { ...OUT_OF_QUEUE, phase: "close", landed: true } as const;

export function land(step: Step): Promise<NextStep> {
  const { attempt, setup, progress, worktree } = step;
  const { repository } = worktree;
  const from = setup.finding ? "" : String(progress.onto);
  const move = { repository, branch: setup.branch, from, to: String(progress.commit) };
  const git = gitAsUser(worktree.env);
  return exclusively(step, async () => {
    const folder = await checkoutOf(git, repository, move.branch, dirname(worktree.path));
    if (!folder && (await moveBranch(git, move, `land ${attempt.run.id}`))) return { changes: LANDED };
    if (await isOnBranch(worktree, move.branch, move.to)) return { changes: LANDED };
    if (setup.finding)
      throw new OutlastError(`The fix is proved, but the branch ${move.branch} has been made since. Rename that one.`);
    if (!folder) return { changes: { phase: "queue" } };
    throw new OutlastError(
      `The branch ${move.branch} is checked out in ${folder}, so it cannot be moved. Leave it there with \`git switch --detach\`.`,
    );
  });
}
