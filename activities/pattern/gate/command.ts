import { clip, HaltError, OutlastError, plainCause } from "#engine";
import type { Gate, GateResult } from "../../../lib/kinds/pattern/model.js";
import type { Attempt } from "../../runtime/attempt.js";
import { type CommandRequest, execute, shell } from "../../sandbox/execute.js";
import { requireRoots } from "../../tools/files/roots.js";
import { commandResult } from "../../tools/shell/run-shell.js";
import { withWithheldNote } from "../../tools/withheld.js";
import { contextFor } from "../../turn/call-tool.js";

const MAX_OUTPUT_LENGTH = 8000;

/**
 * Runs the gate once for `key`, however often it is asked. It is the user's own command and needs no approval. It runs
 * code that an agent wrote, so it is confined.
 */
export async function runGateCommand(
  attempt: Attempt,
  key: string,
  { command, timeout_ms: timeoutMs }: Gate,
  relocate?: CommandRequest["relocate"],
): Promise<GateResult> {
  const { store, run, redact } = attempt;
  const request = { argv: shell(command), cwd: String(run.spec.roots[0]), timeoutMs, relocate };
  for (let nth = 1; ; nth++) {
    const call = `gate-${key}.${nth}`;
    const earlier = await store.journal.find(run.id, "call_started", call);
    requireRoots(run.spec);
    const context = contextFor(attempt, call, earlier?.intent, []);
    const outcome = await execute(context, request);
    attempt.stop.throwIfAborted();
    requireRoots(run.spec);
    if (outcome.how === "exited" || outcome.how === "timed-out") {
      const { text, error } = await withWithheldNote(
        context,
        { args: { command } },
        await commandResult(context, outcome, timeoutMs / 1000),
      );
      return { ok: !error, output: clip(redact(text), MAX_OUTPUT_LENGTH) };
    }
    // A gate that never gave its status is run again only because someone has resumed the run since.
    if (earlier && earlier.at < run.resumed_at) continue;
    if (outcome.how === "unstarted")
      throw new HaltError({ status: "failed", why: plainCause(`The gate did not start: ${outcome.cause}`) });
    throw new OutlastError("The gate was cut off, and its outcome is unknown. Resuming runs it again.");
  }
}
