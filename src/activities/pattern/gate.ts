import type { Progress, RunRef } from "../../core/contract.js";
import { Halting, OutlastError } from "../../core/errors.js";
import { keys } from "../../core/events.js";
import { limitReached, wallLeft } from "../../core/limits.js";
import type { PatternSetup } from "../../core/patterns/model.js";
import { clip } from "../../core/text.js";
import { type Attempt, halt } from "../attempt.js";
import { contextFor } from "../call-tool.js";
import { requireRoots } from "../files/workspace.js";
import { execute, shell } from "../sandbox/execute.js";
import { resultOf } from "../tools/run-shell.js";
import { withWithheldNote } from "../withheld.js";

const MOST_OUTPUT_CHARACTERS = 8000;

/** The gate is the user's own command and needs no approval. It runs code that an agent wrote, so it is confined. */
export async function runGate(attempt: Attempt, input: RunRef & { step: number }): Promise<Progress<boolean>> {
  const { store, run, lineage, redact } = attempt;
  const key = String(input.step);
  const finished = await store.journal.find(run.id, "stepped", `stepped:${key}`);
  if (finished) return { next: "done", value: finished.verdict === "green" };
  const late = wallLeft(lineage, Date.now()) <= 0 && limitReached(lineage, "call", Date.now());
  if (late) return halt(store, run, late);

  const { given, gate_timeout_ms: timeoutMs } = await store.journal.setupOf<PatternSetup>(run.id);
  const request = { argv: shell(String(given.gate)), cwd: String(run.spec.roots[0]), timeoutMs };
  for (let nth = 1; ; nth++) {
    const call = `gate-${key}.${nth}`;
    const earlier = await store.journal.find(run.id, "call_started", keys.intent(call));
    requireRoots(run.spec);
    const context = contextFor(attempt, call, earlier?.intent, []);
    const outcome = await execute(context, request);
    if (attempt.stop.aborted) return { next: "think" };
    requireRoots(run.spec);
    if (outcome.how === "exited" || outcome.how === "timed-out") {
      const result = resultOf(outcome, timeoutMs / 1000);
      const { text, error } = await withWithheldNote(context, { args: { command: given.gate } }, result);
      const fields = { answer: clip(redact(text), MOST_OUTPUT_CHARACTERS) };
      await store.journal.append(run.id, {
        type: "stepped",
        key,
        label: "gate",
        verdict: error ? "red" : "green",
        fields,
      });
      return runGate(attempt, input);
    }
    // A gate that never gave its status is run again only because someone has resumed the run since.
    if (earlier && earlier.at < run.resumed_at) continue;
    if (outcome.how === "unstarted")
      throw new Halting({ status: "failed", cause: `The gate did not start: ${outcome.cause}` });
    throw new OutlastError("The gate was cut off, and its outcome is unknown. Resuming runs it again.");
  }
}
