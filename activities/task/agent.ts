// The phases in which a task's agent works, and its work becomes a commit.
import { type Cause, causeText, clip, type NextStep, oneLine, type Run } from "#engine";
import { savedWorkRef, type TaskProgress, type TaskSetup } from "../../lib/kinds/task/model.js";
import { promptFor } from "../../lib/kinds/task/prompts.js";
import type { Store } from "../../lib/store/store.js";
import type { TaskWorktree } from "../../lib/system/task-worktree.js";
import { type Child, mustWait, resumeChild, spawn } from "../runtime/children.js";
import { expectCommand, stopCommands } from "../sandbox/commands.js";
import { commitMessage, diffstatOf, filesWithMarkers, unchangedAmong } from "./commits.js";
import { removeStrays, treeOfWork } from "./inventory.js";
import { exclusively, failing, listOf, type PhaseResult, type Step, sendBack } from "./step.js";

const MAX_REPORT_LENGTH = 2000;

type Saved = Required<Pick<TaskProgress, "commit" | "onto" | "diffstat">>;

/** Readies the worktree for the next attempt, and fixes which of the user's messages it is given. */
export function brief(step: Step): Promise<NextStep> {
  const { attempt, progress, worktree } = step;
  return exclusively(step, async () => {
    if (progress.commit) {
      // What the gate wrote is not the agent's work.
      await worktree.checkOut(progress.commit, progress.onto);
      await removeStrays(worktree);
    }
    return { changes: { phase: "agent", messages: [progress.messages[1], attempt.run.unread] } };
  });
}

/** The attempts are one conversation, so each knows what has failed. */
export async function takeTurn(step: Step): Promise<PhaseResult> {
  const { attempt, progress } = step;
  const { store, run } = attempt;
  const ended = { attempts: progress.attempts + 1 };
  const { children, start } = await spawn(store, run.id, `attempt ${ended.attempts}`, async () => [
    await turnFor(step),
  ]);
  const [turn] = children;
  if (!turn || mustWait(attempt.lineage, children) || start.length > 0) return { next: "wait", start };
  if (turn.status === "completed") {
    const report = clip(turn.answer ?? "", MAX_REPORT_LENGTH);
    return { changes: { ...ended, phase: "save", report } };
  }
  if (!turn.gave_up && turn.resumed_at < run.resumed_at) {
    await resumeChild(store, turn);
    return { next: "wait" };
  }
  const before = progress.problem ? `${progress.problem.summary} ` : "";
  const failure: Cause = turn.gave_up
    ? {
        code: "gave_up",
        message: `The agent gave up: ${oneLine(turn.gave_up, MAX_REPORT_LENGTH)}`,
        advice: "hint",
        resume: run.id,
      }
    : {
        code: "other",
        message: `${before}Its agent did not finish: ${causeText(turn.why && { ...turn.why, resume: undefined })}`,
        resume: run.id,
      };
  return exclusively(step, async () => {
    const saved = await saveWork(store, run, step);
    return {
      changes: {
        ...saved,
        ...(turn.gave_up ? { ...ended, problem: null, ...failing(failure, "brief") } : failing(failure, "agent")),
      },
    };
  });
}

async function turnFor({ attempt: { store, run }, setup, progress }: Step): Promise<Child> {
  const unread = (await store.journal.all(run.id, "message")).slice(...progress.messages);
  const moves = progress.problem ? await store.journal.all(run.id, "task_moved") : [];
  const evidence = moves.findLast((move) => move.changes.problem)?.evidence ?? "";
  const attachments = unread.flatMap((message) => message.attachments ?? []);
  return {
    task: promptFor(
      setup,
      progress,
      evidence,
      unread.map(({ text }) => text),
    ),
    title: `attempt ${progress.attempts + 1}`,
    spec: run.spec,
    follows: progress.attempts > 0 ? `${run.id}/${progress.attempts}` : undefined,
    events:
      attachments.length > 0 ? [{ type: "message", from: "user", text: "The messages' files.", attachments }] : [],
  };
}

export function save(step: Step): Promise<NextStep> {
  const { attempt, progress, worktree } = step;
  return exclusively(step, async () => {
    // The merge queue would otherwise wait for the gate's sandbox to start.
    expectCommand(attempt.store.home, attempt.run.id);
    const saved = await saveWork(attempt.store, attempt.run, step);
    if (saved.diffstat.files === 0) {
      const said = progress.report ? ` It said: ${oneLine(progress.report, 300)}` : "";
      return sendBack(step, { code: "unchanged", summary: `The agent changed nothing.${said}` }, "", saved);
    }
    const marked = await filesWithMarkers(worktree, saved.onto, saved.commit, progress.conflicted ?? []);
    if (marked.length > 0)
      return sendBack(step, { code: "markers", summary: `Conflict markers remain in ${listOf(marked)}.` }, "", saved);
    // A conflict in a binary or a deleted file has no markers, so it is easily overlooked.
    const untouched = await unchangedAmong(
      worktree,
      String(progress.commit),
      saved.commit,
      progress.problem?.files ?? [],
    );
    if (untouched.length === 0) return { changes: { ...saved, phase: "clean", problem: null } };
    const summary = `Nothing was done about the conflict in ${listOf(untouched)}.`;
    return sendBack(step, { code: "unresolved", summary }, "", saved);
  });
}

/** Commits the files as they are, on top of the tip that they began from. */
export async function saveWork(
  store: Store,
  run: Run,
  { setup, progress, worktree }: { setup: TaskSetup; progress: TaskProgress; worktree: TaskWorktree },
): Promise<Saved> {
  // The turn ends its background commands only as it settles, which may be after this.
  await stopCommands(store.home, `${run.id}/${run.children}`);
  const tree = await treeOfWork(worktree, String(progress.commit ?? progress.onto));
  // After `git reset --hard main`, a commit on the tip would take back what other tasks have landed.
  return commitWork(run, { setup, progress, worktree }, tree, await worktree.startOfWork(String(progress.onto)));
}

export async function commitWork(
  run: Run,
  { setup, progress, worktree }: Pick<Step, "setup" | "progress" | "worktree">,
  tree: string,
  onto: string,
): Promise<Saved> {
  const commit = await worktree.commit(tree, onto, commitMessage(run.id, String(setup.text), progress.report ?? ""));
  const [diffstat] = await Promise.all([
    diffstatOf(worktree, onto, commit),
    worktree.git(["update-ref", savedWorkRef(run.id), commit]),
  ]);
  return { commit, onto, diffstat };
}
