// Halts an `until` that has missed its goal, and continues it with added attempts.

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
  const resume = `\`outlast resume ${run.id}\``;
  const reasons: Record<string, string> = {
    [GAVE_UP]: `The agent gave up: ${oneLine(said, 2000)}\n`,
    weakened: `${said.split("\n")[0]} To see the changes and accept them, run ${resume} in a terminal. `,
    red: `The gate is red${after}. `,
  };
  const why = reasons[last?.verdict ?? ""] ?? `The goal is not met${after}. `;
  const advice = `Give a hint with \`outlast send ${run.id} TEXT\`, and more attempts with \`outlast resume ${run.id} --max-iter N\`.`;
  return withRefusals(run, { status: "failed", cause: why + advice, blocked: true });
}
