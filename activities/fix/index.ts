import { ACTIVE, addressedTo, isRoot, type NextStep, OPEN, plainCause, type Run, textWithoutAdvice } from "#engine";
import {
  FIX_TASK,
  type FixActivities,
  type FixSetup,
  fixText,
  fixView,
  proofText,
  type StoredFix,
} from "../../lib/kinds/fix/model.js";
import { saveFix } from "../../lib/kinds/fix/queries/fixes.js";
import { mergeAdvice, progressOf } from "../../lib/kinds/task/model.js";
import type { Store } from "../../lib/store/store.js";
import type { Writer } from "../../lib/store/writer.js";
import { type Attempt, asActivity, isUninterrupted, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, resumeChild, spawn, waitForStops } from "../runtime/children.js";
import { baseCheck, childOf, gateOf } from "../task/children.js";

export const fix: KindWorker<"fix"> = {
  activities: (dependencies): FixActivities => ({ advanceFix: asActivity(dependencies, "fix", advance) }),
  failsAsWhole: true,
  // The runs above it have results to announce.
  pausesAlone: ({ kind }) => kind === "fix",
  async cleanUp(store, run) {
    if (run.stopping) await recordStop(store, run);
  },
};

/** Checks the base, before any model is paid, and then has a task make the fix and prove it. */
async function advance(attempt: Attempt<"fix">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const setup = await store.journal.setupOf(run);
  const stages = [...(setup.base_checked ? [] : [baseCheck(run, setup, { must_pass: true })]), taskOf(run, setup)];
  for (const stage of stages) {
    const { children, start } = await spawn(store, run.id, String(stage.name), async () => [stage]);
    const [child] = children;
    if (!child || mustWait(lineage, children)) return { next: "wait", start };
    if (child.status === "completed") continue;
    if (child.resumed_at >= run.resumed_at) return conclude(attempt, setup, child);
    const { attempts = setup.max_attempts } = (await store.journal.all(run.id, "tasks_retried")).at(-1) ?? {};
    await resumeChild(store, child, { type: "task_retried", attempts });
    return { next: "wait" };
  }
  return conclude(attempt, setup);
}

function taskOf(run: Run, setup: FixSetup): Child {
  const { finding } = setup;
  const gate = gateOf(setup);
  const own = { text: fixText(finding), finding, gate: gate && { ...gate, rechecks: true } };
  return { ...childOf(run, setup, FIX_TASK, own), title: "Write a test and a fix" };
}

/** Ends the run and updates its finding, in one transaction. `failed` is the child that did not complete. */
async function conclude({ store, run }: Attempt<"fix">, setup: FixSetup, failed?: Run): Promise<NextStep> {
  const task = await store.runs.find(`${run.id}/${FIX_TASK}`);
  const result = fixView(setup, task);
  const { branch, proved, failing_output } = result;
  const inner = proved ? undefined : (failed?.why ?? plainCause("Its task was stopped."));
  const cause = inner && textWithoutAdvice(inner);
  const stored: StoredFix = { branch, proved, run: run.id, cause };
  if (!proved && (failed?.status === "stopped" || !task?.total_steps)) markUnfinished(stored, task);
  // A scan's fix is never resumed: `outlast fix` begins another.
  const resume = isRoot(run.id) ? run.id : undefined;
  const atBase = `${cause}\nA resume tries the same commit. Once another has put this right, run \`outlast fix\` again.`;
  const why = inner && (!task ? plainCause(atBase) : inner.resume ? addressedTo(resume, inner) : { ...inner, resume });
  const answer = proved
    ? `The fix is proved, and is on ${branch}. Read it with \`outlast diff ${run.id}\`. ${mergeAdvice(run.id)}\n\n${proofText(setup, failing_output)}`
    : undefined;
  await store.journal.inTree({ run: run.id }, async (writer) => {
    const now = await writer.runs.get(run.id);
    // Its task may have been resumed by itself since it was read.
    if (!isUninterrupted(now, run) || (await writer.runs.hasBelow(run.id, ACTIVE))) return;
    await recordOnFinding(writer, setup, stored, task);
    await writer.append(now, { type: "halted", status: proved ? "completed" : "failed", why, answer, result });
  });
  return { next: "halted" };
}

/** Waits until its task has removed its worktree, since only then is it known whether the branch was made. */
async function recordStop(store: Store, run: Run<"fix">): Promise<void> {
  await waitForStops(store, run, OPEN);
  const setup = await store.journal.setupOf(run);
  const task = await store.runs.find(`${run.id}/${FIX_TASK}`);
  const stored: StoredFix = { ...fixView(setup, task).fix, run: run.id };
  if (!stored.proved) stored.cause = textWithoutAdvice(run.stopping);
  // A fault that paused its paid work would most likely come again.
  const isFault = run.stopping?.code === "child_paused" && run.stopping.inner?.code !== "user" && task?.total_steps;
  if (!stored.proved && !isFault) markUnfinished(stored, task);
  await store.journal.inTree({ run: run.id }, (writer) => recordOnFinding(writer, setup, stored, task));
}

function markUnfinished(stored: StoredFix, task: Run | undefined): void {
  stored.unfinished = true;
  if (task?.total_steps) stored.cut_off = stored.run;
}

/** A scan's fix stays `new` until a scan has announced it, since its own may be stopped first. */
function recordOnFinding(writer: Writer, { repository, finding }: FixSetup, fix: StoredFix, task?: Run): Promise<void> {
  const stored = { ...fix, commit: fix.proved ? progressOf(task ?? {}).commit : undefined };
  return saveFix(writer, repository, finding.fingerprint, isRoot(fix.run) ? stored : { ...stored, new: true });
}
