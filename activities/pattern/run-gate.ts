import { limitReached, type Progress, type RunRef, wallLeft } from "#engine";
import type { Gate, GateVerdict } from "../../lib/kinds/pattern/model.js";
import { type Attempt, halt } from "../runtime/attempt.js";
import { runGateCommand } from "./gate/command.js";
import type { GateOutcome } from "./gate/guarded.js";

export async function runGate(
  attempt: Attempt<"pattern">,
  input: RunRef & { step: number },
): Promise<Progress<GateVerdict>> {
  const { store, run, lineage } = attempt;
  const key = String(input.step);
  const finished = await store.journal.find(run.id, "stepped", key);
  if (finished) return { next: "done", value: finished.verdict as GateVerdict };
  const late = wallLeft(lineage, Date.now()) <= 0 && limitReached(lineage, "call", Date.now());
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
