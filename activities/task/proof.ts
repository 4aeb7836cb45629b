// The phases that prove a fix: its tests fail on the base's code and pass with it, and the gate says so every time.
import { stripVTControlCharacters } from "node:util";
import { clip, type NextStep, plainCause } from "#engine";
import type { Gate } from "../../lib/kinds/pattern/model.js";
import { nextSubject, SUBJECT_NAMES, type Subject, type Trials } from "../../lib/kinds/task/trials.js";
import { runGateCommand } from "../pattern/gate/command.js";
import { gateScripts } from "../pattern/gate/record.js";
import type { UserCommandResult } from "../runtime/user-command.js";
import { contextFor } from "../turn/call-tool.js";
import { buildsInPlace, isSetupStale, removeStrays, wipeForSetup } from "./inventory.js";
import {
  commitUnderTest,
  exclusively,
  failing,
  listOf,
  type Move,
  type PhaseResult,
  readyToLand,
  type Step,
  sendBack,
  sendBackRed,
} from "./step.js";
import { nameThatFixAdds, testsAlone } from "./tests-alone.js";

const MAX_CAUSE_LENGTH = 1500;
/** What a shell exits with when it cannot run a program, or cannot find it. */
const CANNOT_START = [126, 127];
/** By exit code, how Jest, Vitest, pytest and unittest fail in a project that has no tests yet. */
const NO_TESTS = new Map<unknown, RegExp>([
  [1, /^No test(s| files) found, exiting with code 1/m],
  [5, /^(=+ )?no tests ran\b/im],
]);

/** Finding no test is no failure there. So a project's first test can prove a fix, and one that is not found cannot. */
function passesOnOldCode({ ok, exitCode, output }: UserCommandResult): boolean {
  return ok || Boolean(NO_TESTS.get(exitCode)?.test(stripVTControlCharacters(output)));
}

function next(trials: Trials): Move {
  return { changes: { phase: "stage", after_setup: "trial", trials } };
}

function failure(message: string, output: string, resumeAt: "gate" | "clean"): Move {
  return { changes: failing(plainCause(`${message}\n${clip(output, MAX_CAUSE_LENGTH)}`.trim()), resumeAt) };
}

function unproved(step: Step, summary: string, evidence: string): Move {
  return sendBack(step, { code: "unproved", summary }, evidence);
}

/** Fails the task, since no attempt could be believed. A resume tries the same work again. */
export function flaky({ progress }: Step, where: string, output: string, what = "gate"): Move {
  const message = `The ${what} is flaky, so it proves nothing: it both passed and failed ${where}.`;
  return failure(message, output, progress.commit ? "clean" : "gate");
}

/** After the gate's first run at the base. */
export function recheckBase(result: UserCommandResult): Move {
  const { exitCode, output } = result;
  const ok = passesOnOldCode(result);
  if (exitCode === undefined)
    return failure(
      "The gate timed out at the base, so it can prove nothing. --gate-timeout gives it longer.",
      output,
      "gate",
    );
  return next({ question: "base", done: 0, passed: { base: ok }, failure: ok ? undefined : output });
}

/** An agent is paid to look into a red gate only once its work is known to be the cause. */
export function recheckRed(output: string): Move {
  return next({ question: "red", done: 0, passed: { base: true, fix: false }, failure: output });
}

/** Takes the tests out of work whose gate is green. */
export function split(step: Step): Promise<NextStep> {
  const { attempt, setup, progress, worktree } = step;
  const [base, commit] = [String(progress.onto), String(progress.commit)];
  const gate = setup.gate as Gate;
  return exclusively(step, async () => {
    await worktree.checkOut(commit);
    const context = contextFor(attempt, `split-${progress.step}`, undefined, []);
    const guide = { gate, root: context.roots.first, scripts: gateScripts(context, gate), faulty: setup.finding?.path };
    const { tree, tests, others } = await testsAlone(worktree, base, commit, guide);
    if (tests.length === 0)
      return unproved(
        step,
        "It has no test, so nothing shows the problem.",
        `None of these is a test: ${listOf(others)}`,
      );
    if (others.length === 0) {
      const summary = "It has no fix, and its test passes all the same, so that test cannot fail.";
      return unproved(step, summary, `The gate is green, and only tests have changed: ${listOf(tests)}`);
    }
    const alone = await worktree.commit(tree, base, "The tests alone\n");
    return next({ question: "proof", done: 0, passed: { base: true, fix: true }, tests: alone });
  });
}

/** Leaves the next trial's files and what set-up makes of them, and no build or cache of another's. */
export function stage(step: Step): Promise<NextStep> {
  const { progress, worktree } = step;
  const commit = commitUnderTest(progress);
  return exclusively(step, async () => {
    await worktree.checkOut(commit);
    await removeStrays(worktree);
    if (!buildsInPlace(worktree) && !(await isSetupStale(worktree, commit, true)))
      return { changes: { phase: "trial" } };
    await wipeForSetup(worktree, commit);
    return { changes: { phase: "setup", after_setup: "trial" } };
  });
}

export function setupFailedInTrial(step: Step, output: string): Move {
  const trials = step.progress.trials as Trials;
  const subject = nextSubject(trials) as Subject;
  if (subject in trials.passed) return flaky(step, SUBJECT_NAMES[subject], output, "set-up");
  return unproved(step, "The set-up fails with its tests alone, so they never ran on the old code.", output);
}

export async function trial(step: Step): Promise<PhaseResult> {
  const { attempt, setup, progress } = step;
  const before = progress.trials as Trials;
  const subject = nextSubject(before) as Subject;
  const result = await runGateCommand(attempt, String(progress.step), setup.gate as Gate);
  const { output } = result;
  const ok = subject === "fix" ? result.ok : passesOnOldCode(result);
  const expected = before.passed[subject];
  if (expected !== undefined && ok !== expected)
    return flaky(step, SUBJECT_NAMES[subject], ok ? (before.failure ?? "") : output);
  const objection = subject === "tests" && (await whyNoProof(step, { ...result, ok }));
  if (objection) return unproved(step, objection, output);

  const trials: Trials = {
    ...before,
    done: before.done + 1,
    passed: { ...before.passed, [subject]: ok },
    failure: before.failure ?? (ok ? undefined : output),
  };
  if (nextSubject(trials)) return next(trials);
  if (trials.question === "proof") return readyToLand(step, { trials });
  if (trials.question === "red") return sendBackRed(step, String(trials.failure));
  if (ok) return { changes: { phase: "close" } };
  return failure("The gate is red at the base, before any change. It must be green to prove a fix.", output, "gate");
}

/** Why this run of the tests alone does not show the problem, if it does not. */
async function whyNoProof(
  { progress, worktree }: Step,
  { ok, exitCode, output }: UserCommandResult,
): Promise<string | undefined> {
  if (ok) return "Its test cannot fail: the gate passes with the tests alone, without the fix.";
  if (exitCode === undefined)
    return "With its tests alone the gate timed out, which is no proof. A test must fail by itself.";
  if (CANNOT_START.includes(Number(exitCode)))
    return "With its tests alone the gate could not start a program, which is no proof.";
  const commits = { base: String(progress.onto), tests: String(progress.trials?.tests), fix: String(progress.commit) };
  const name = await nameThatFixAdds(worktree, commits, output);
  return (
    name &&
    `Its test fails on the old code for lack of ${name}, which the fix adds. It must fail because of what that code does.`
  );
}
