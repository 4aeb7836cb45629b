// The merge queue. Its order only saves gates: the branch is safe because it moves by compare-and-swap.
import { ancestorsOf, type NextStep, OutlastError, oneLine, type Run } from "#engine";
import { progressOf } from "../../lib/kinds/task/model.js";
import type { Store } from "../../lib/store/store.js";
import { checkoutOf, isAncestor, moveBranch, requireTip, tipOf } from "../../lib/system/branches.js";
import { gitAsUser, type TaskWorktree } from "../../lib/system/task-worktree.js";
import { runGateCommand } from "../pattern/gate/command.js";
import { runGuardedGate } from "../pattern/gate/guarded.js";
import { snapshotOfTests } from "../pattern/gate/record.js";
import { contextFor } from "../turn/call-tool.js";
import { commitTree } from "./agent.js";
import { removeStrays } from "./inventory.js";
import { CONTINUE, exclusively, listOf, OUT_OF_QUEUE, type PhaseResult, type Step, sendBack } from "./step.js";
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
    const onto = await requireTip(gitAsUser(worktree.env), worktree.repository, setup.branch);
    // An earlier gate may have run here.
    await worktree.checkOut(onto === progress.onto ? String(progress.commit) : onto);
    await removeStrays(worktree);
    if (onto === progress.onto) return cleanFor(step, "gate");

    const { tree, conflicts, report } = await worktree.pick(String(progress.commit));
    const moved = { ...(await commitTree(attempt.run, step, tree, onto)), onto };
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
      const problem = {
        code: "conflict",
        summary: `It conflicts with work that has landed since, in ${listOf(conflicts)}.`,
      } as const;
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
  const { attempt, setup, progress, worktree } = step;
  const { store, run } = attempt;
  const key = String(progress.step);
  const { gate } = setup;
  if (!gate) return { changes: { phase: "close" } };
  if (setup.text === undefined) {
    const { ok, output } = await runGateCommand(attempt, key, gate);
    return {
      changes: { phase: "close", report: output, problem: ok ? null : { code: "red", summary: "The gate is red." } },
    };
  }

  const record = await store.journal.find(run.id, "tests_recorded", key);
  if (!record) {
    return exclusively(step, async () => {
      if (await store.journal.find(run.id, "tests_recorded", key)) return CONTINUE;
      // The tests that it must not weaken are the tip's, with what other tasks have done to them.
      await worktree.checkOut(String(progress.onto));
      const roots = await snapshotOfTests(contextFor(attempt, `tests-${key}`, undefined, []), gate);
      await worktree.checkOut(String(progress.commit));
      await store.journal.append(run.id, { type: "tests_recorded", key, roots });
      return CONTINUE;
    });
  }

  const outcome = await runGuardedGate(attempt, key, gate, record);
  if (outcome === "waiting") return { next: "wait" };
  const { verdict, output } = outcome;
  if (verdict === "outdated") return { changes: { phase: "queue" } };
  if (verdict === "weakened")
    return sendBack(step, { code: "weakened", summary: oneLine(output.split("\n", 2).join(" "), 500) }, output);
  if (verdict === "red") {
    const end = oneLine(output.slice(-300), 300);
    return sendBack(step, { code: "red", summary: `The gate is red: ${output.length > 300 ? "…" : ""}${end}` }, output);
  }
  // In one transaction, so that a message is either read or refused.
  await store.journal.decide(run.id, (now) => {
    const problem = { code: "message", summary: "The user sent a message." } as const;
    const isUnread = now.unread > progress.messages[1];
    const changes = isUnread ? ({ ...OUT_OF_QUEUE, phase: "brief", problem } as const) : ({ phase: "land" } as const);
    return [{ type: "task_moved", key, changes }];
  });
  return CONTINUE;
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
  const move = { repository, branch: setup.branch, from: String(progress.onto), to: String(progress.commit) };
  const git = gitAsUser(worktree.env);
  return exclusively(step, async () => {
    const folder = await checkoutOf(git, repository, move.branch);
    if (!folder && (await moveBranch(git, move, `land ${attempt.run.id}`))) return { changes: LANDED };
    if (await isOnBranch(worktree, move.branch, move.to)) return { changes: LANDED };
    if (!folder) return { changes: { phase: "queue" } };
    throw new OutlastError(
      `The branch ${move.branch} is checked out in ${folder}, so it cannot be moved. Leave it there with \`git switch --detach\`.`,
    );
  });
}
