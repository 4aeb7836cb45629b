import type { Progress, RunRef } from "../../lib/engine/contract.js";
import type { Halt } from "../../lib/engine/events.js";
import type { AnyEnding, PatternActivities, PatternOpening } from "../../lib/kinds/pattern/contract.js";
import type { PatternResults, PatternView } from "../../lib/kinds/pattern/model.js";
import { fillIn } from "../../lib/kinds/pattern/text.js";
import { type Attempt, asActivity, halt } from "../runtime/attempt.js";
import type { KindWorker } from "../runtime/kind.js";
import { missedGoalHalt, takeAddedAttempts } from "./missed-goal.js";
import { runGate } from "./run-gate.js";
import { loadPatternState } from "./state.js";
import { takeTurns } from "./turns.js";

export const pattern: KindWorker<"pattern"> = {
  activities: (dependencies): PatternActivities => ({
    openPattern: asActivity(dependencies, "pattern", open),
    takeTurns: asActivity(dependencies, "pattern", takeTurns),
    runGate: asActivity(dependencies, "pattern", runGate),
    takeAddedAttempts: asActivity(dependencies, "pattern", takeAddedAttempts),
    concludePattern: asActivity(dependencies, "pattern", conclude),
  }),
};

async function open({ store, run }: Attempt<"pattern">): Promise<Progress<PatternOpening>> {
  const { pattern, count, given, cast } = await store.journal.setupOf(run);
  const present = Object.keys({ ...given, ...cast }) as PatternOpening["present"];
  return { next: "done", value: { pattern, count, present } };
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
  const outcome: Halt =
    view.achieved === false ? missedGoalHalt(run, state, view.iterations ?? 0) : { status: "completed" };
  return halt(store, run, { ...outcome, answer, result: view });
}
