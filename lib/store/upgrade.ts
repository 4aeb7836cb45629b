// What release 0.1.0 stored is read as today's code would have written it. The stored rows stay as they are.

import { type Cause, causeText, type Journaled, plainCause, type Run } from "#engine";

export function upgradeEvent(event: Journaled): Journaled {
  // A turn's had no kind.
  if (event.type === "started") return Object.assign({ kind: "turn" }, event);
  if (event.type === "halted" || event.type === "stop_requested") {
    const why = event.why ?? upgradeCause(event.cause);
    return why ? { ...event, why, cause: causeText(why) } : event;
  }
  // A nudge had no code. Only these ones are ever looked for.
  if (event.type !== "message" || event.from === "user" || event.nudge) return event;
  const isReminder = /^(Text alone does not count|You wrote a call as text|This is your last step)\b/.test(event.text);
  return isReminder ? { ...event, nudge: "finish" } : event;
}

/** `run` must be newly parsed, since it is changed in place. */
export function upgradeRun(run: Run & { cause?: string | null }): Run {
  const { cause } = run;
  if (cause !== undefined) delete run.cause;
  run.why ??= upgradeCause(cause);
  if (typeof run.stopping === "string") run.stopping = upgradeCause(run.stopping);
  run.broken_replies ??= (run.outage as Pick<Run, "broken_replies"> | undefined)?.broken_replies;
  // No blob had the whole of a clipped preview, and what is cut from a command could be the part that matters.
  const { approval } = run;
  if (
    approval &&
    !approval.blob &&
    typeof approval.args.command === "string" &&
    /^\[… .* cut …\]$/m.test(approval.preview)
  )
    approval.preview = approval.preview.includes(approval.args.command) ? approval.preview : approval.args.command;
  // An `until` or a refinement that had missed its goal was completed.
  if (run.kind !== "pattern" || run.status !== "completed" || run.result?.passed !== false) return run;
  if (!("iterations" in run.result.result)) return run;
  const message = `The goal is not met. Give it more attempts with \`outlast resume ${run.id}\`.`;
  return { ...run, status: "failed", why: { code: "goal_missed", message }, blocked: true };
}

/** A cause was only a sentence. */
function upgradeCause(text: string | null | undefined): Cause | null {
  if (!text) return null;
  const [, message = text, resume] = /^(.*) Continue with `outlast resume (\S+)`\.$/s.exec(text) ?? [];
  return text === "The agent went dark." ? { code: "went_dark", message } : plainCause(message, resume);
}
