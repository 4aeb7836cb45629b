// Halts an `until` that has missed its goal, and continues it with added attempts.

import type { Cause } from "../../lib/engine/causes.js";
import type { Progress, RunRef } from "../../lib/engine/contract.js";
import type { Halt } from "../../lib/engine/events.js";
import type { Run } from "../../lib/engine/run.js";
import { oneLine, plural } from "../../lib/engine/text.js";
import { GAVE_UP } from "../../lib/kinds/pattern/model.js";
import { withRefusals } from "../../lib/kinds/turn/blocked.js";
import type { Attempt } from "../runtime/attempt.js";
import { loadPatternState, type PatternState } from "./state.js";

const ADDED = "more attempts";

export async function takeAddedAttempts(
  attempt: Attempt<"pattern">,
  input: RunRef & { step: number },
): Promise<Progress<number>> {
  const { store, run } = attempt;
  const { steps } = await loadPatternState(store, run);
  const taken = steps.get(input.step);
  if (taken) return { next: "done", value: Number(taken.verdict) };
  // Attempts that were added before an agent gave up do not count.
  const since = [...steps.values()].findLast(({ label, verdict }) => label === ADDED || verdict === GAVE_UP)?.seq ?? 0;
  const added = (await store.journal.all(run.id, "attempts_added")).filter(({ seq }) => seq > since);
  if (added.length === 0) return { next: "done", value: 0 };
  const verdict = String(added.reduce((sum, { attempts }) => sum + attempts, 0));
  await store.journal.append(run.id, { type: "stepped", key: String(input.step), label: ADDED, verdict, fields: {} });
  return takeAddedAttempts(attempt, input);
}

export function missedGoalHalt(run: Run, { steps }: PatternState, iterations: number): Halt {
  const last = [...steps.values()].at(-1);
  const said = last?.fields.answer ?? "";
  const after = iterations > 0 ? ` after ${plural(iterations, "attempt")}` : "";
  const goal = { code: "goal_missed", advice: "hint", resume: run.id } as const;
  const causes: Record<string, Cause> = {
    [GAVE_UP]: { ...goal, code: "gave_up", message: `The agent gave up: ${oneLine(said, 2000)}` },
    weakened: { ...goal, message: String(said.split("\n")[0]), advice: "accept" },
    red: { ...goal, message: `The gate is red${after}.` },
  };
  const why = causes[last?.verdict ?? ""] ?? { ...goal, message: `The goal is not met${after}.` };
  return withRefusals(run, { status: "failed", why, blocked: true });
}
