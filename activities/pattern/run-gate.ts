import type { Progress, RunRef } from "../../lib/engine/contract.js";
import { limitReached, wallLeft } from "../../lib/engine/limits.js";
import type { Gate, GateVerdict } from "../../lib/kinds/pattern/model.js";
import { type Attempt, halt } from "../runtime/attempt.js";
import { runCommand } from "./gate/command.js";
import type { Judged } from "./gate/guarded.js";

export async function runGate(
  attempt: Attempt<"pattern">,
  input: RunRef & { step: number },
): Promise<Progress<GateVerdict>> {
  const { store, run, lineage } = attempt;
  const key = String(input.step);
  const finished = await store.journal.find(run.id, "stepped", `stepped:${key}`);
  if (finished) return { next: "done", value: finished.verdict as GateVerdict };
  const late = wallLeft(lineage, Date.now()) <= 0 && limitReached(lineage, "call", Date.now());
  if (late) return halt(store, run, late);

  const { pattern, given, gate_timeout_ms, protect = [] } = await store.journal.setupOf(run);
  const gate = { command: String(given.gate), timeout_ms: gate_timeout_ms, protect };
  const judge = pattern === "until" ? (await import("./gate/guarded.js")).guardedGate : plainGate;
  const judged = await judge(attempt, key, gate);
  if (judged === "waiting") return { next: "wait" };
  const { verdict, output: answer } = judged;
  await store.journal.append(run.id, { type: "stepped", key, label: "gate", verdict, fields: { answer } });
  return runGate(attempt, input);
}

async function plainGate(attempt: Attempt<"pattern">, key: string, gate: Gate): Promise<Judged> {
  const { ok, output } = await runCommand(attempt, key, gate);
  return { verdict: ok ? "green" : "red", output };
}
