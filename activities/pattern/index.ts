import type { Cause, Halt, Progress, Run, RunRef } from "#engine";
import { oneLine, plural, sumBy, timeLimitReached } from "#engine";
import {
  type AnyEnding,
  GAVE_UP,
  type Gate,
  type GateVerdict,
  type PatternActivities,
  type PatternOpening,
  type PatternResults,
  type PatternView,
  REFUSED,
} from "../../lib/kinds/pattern/model.js";
import { fillIn } from "../../lib/kinds/pattern/text.js";
import { withRefusals } from "../../lib/kinds/turn/blocked.js";
import { type Attempt, asActivity, halt, type KindWorker } from "../runtime/attempt.js";
import { needsSetup, setUpWorktree } from "../runtime/setup.js";
import { checkGate } from "../turn/replay/departures.js";
import { runGateCommand } from "./gate/command.js";
import type { GateOutcome } from "./gate/guarded.js";
import { loadPatternState, type PatternState, takeTurns } from "./turns.js";

const ADDED = "more attempts";

export const pattern: KindWorker<"pattern"> = {
  activities: (dependencies): PatternActivities => ({
    openPattern: asActivity(dependencies, "pattern", open),
    setUpPattern: asActivity(dependencies, "pattern", setUpWorktree),
    takeTurns: asActivity(dependencies, "pattern", takeTurns),
    runGate: asActivity(dependencies, "pattern", runGate),
    takeAddedAttempts: asActivity(dependencies, "pattern", takeAddedAttempts),
    concludePattern: asActivity(dependencies, "pattern", conclude),
  }),
};

async function open({ store, run }: Attempt<"pattern">): Promise<Progress<PatternOpening>> {
  const { pattern, count, given, cast } = await store.journal.setupOf(run);
  const present = Object.keys({ ...given, ...cast }) as PatternOpening["present"];
  return { next: "done", value: { pattern, count, present, needsSetup: await needsSetup(store, run) } };
}

async function conclude(
  { store, run }: Attempt<"pattern">,
  { ending }: RunRef & { ending: AnyEnding },
): Promise<Progress<never>> {
  const state = await loadPatternState(store, run);
  const { setup, fieldsOf } = state;
  const result = fillIn<PatternResults[keyof PatternResults]>(ending.result, fieldsOf);
  const view: PatternView = {
    pattern: setup.pattern,
    passed: ending.passed,
    ...("achieved" in result && { achieved: result.achieved, iterations: result.iterations }),
    result,
  };
  const answer = fillIn<string>(ending.answer, fieldsOf).trimEnd();
  // A check or a review has done its job whatever its verdict. These two were asked to reach a goal.
  const isMissed = "iterations" in result && !ending.passed;
  const outcome: Halt = isMissed ? missedGoalHalt(run, state, result.iterations) : { status: "completed" };
  return halt(store, run, { ...outcome, answer, result: view });
}

/** Continues an `until` or a refinement that has missed its goal. */
async function takeAddedAttempts(
  attempt: Attempt<"pattern">,
  input: RunRef & { step: number },
): Promise<Progress<number>> {
  const { store, run } = attempt;
  const { steps } = await loadPatternState(store, run);
  const taken = steps.get(input.step);
  if (taken) return { next: "done", value: Number(taken.verdict) };
  // Attempts that were added before an agent gave up or was refused do not count.
  const since =
    [...steps.values()].findLast(({ label, verdict }) => label === ADDED || verdict === GAVE_UP || verdict === REFUSED)
      ?.seq ?? 0;
  const added = (await store.journal.all(run.id, "attempts_added")).filter(({ seq }) => seq > since);
  if (added.length === 0) return { next: "done", value: 0 };
  const verdict = String(sumBy(added, ({ attempts }) => attempts));
  await store.journal.append(run.id, { type: "stepped", key: String(input.step), label: ADDED, verdict, fields: {} });
  return takeAddedAttempts(attempt, input);
}

function missedGoalHalt(run: Run, { setup, steps }: PatternState, iterations: number): Halt {
  const last = [...steps.values()].at(-1);
  const said = last?.fields.answer ?? "";
  const after = iterations > 0 ? ` after ${plural(iterations, "attempt")}` : "";
  const goal = { code: "goal_missed", advice: "hint", resume: run.id } as const;
  const causes: Record<string, Cause> = {
    [GAVE_UP]: { ...goal, code: "gave_up", message: `The agent gave up: ${oneLine(said, 2000)}` },
    weakened: { ...goal, message: String(said.split("\n")[0]), advice: "accept" },
    red: { ...goal, message: `The gate is red${after}.` },
  };
  const why: Cause =
    setup.pattern === "refine"
      ? { ...goal, message: `The work is not approved${after}.`, advice: "resume" }
      : (causes[last?.verdict ?? ""] ?? { ...goal, message: `The goal is not met${after}.` });
  return withRefusals(run, { status: "failed", why, blocked: true });
}

async function runGate(attempt: Attempt<"pattern">, input: RunRef & { step: number }): Promise<Progress<GateVerdict>> {
  const { store, run, lineage } = attempt;
  const key = String(input.step);
  const finished = await store.journal.find(run.id, "stepped", key);
  if (finished) {
    await checkGate(attempt, finished);
    return { next: "done", value: finished.verdict as GateVerdict };
  }
  const late = timeLimitReached(lineage, Date.now());
  if (late) return halt(store, run, late);

  const { pattern, given, gate_timeout_ms, protect = [] } = await store.journal.setupOf(run);
  const gate = { command: String(given.gate), timeout_ms: gate_timeout_ms, protect };
  const judge = pattern === "until" ? (await import("./gate/guarded.js")).runGuardedGate : runPlainGate;
  const outcome = await judge(attempt, key, gate);
  if (outcome === "waiting") return { next: "wait" };
  const { verdict, output: answer } = outcome;
  await store.journal.append(run.id, { type: "stepped", key, label: "gate", verdict, fields: { answer } });
  return runGate(attempt, input);
}

async function runPlainGate(attempt: Attempt<"pattern">, key: string, gate: Gate): Promise<GateOutcome> {
  const { ok, output } = await runGateCommand(attempt, key, gate);
  return { verdict: ok ? "green" : "red", output };
}
