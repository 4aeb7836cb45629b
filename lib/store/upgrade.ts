// What release 0.1.0 stored is read as today's code would have written it. The stored rows stay as they are.
import type { Journaled } from "../engine/events.js";
import type { Run } from "../engine/run.js";

export function upgradeEvent(event: Journaled): Journaled {
  // A turn's had no kind.
  if (event.type === "started") return Object.assign({ kind: "turn" }, event);
  // A nudge had no code. Only these ones are ever looked for.
  if (event.type !== "message" || event.from === "user" || event.nudge) return event;
  const isReminder = /^(Text alone does not count|You wrote a call as text|This is your last step)\b/.test(event.text);
  return isReminder ? { ...event, nudge: "finish" } : event;
}

/** An `until` that had missed its goal was completed. */
export function upgradeRun(run: Run): Run {
  if (run.kind !== "pattern" || run.status !== "completed" || run.result?.achieved !== false) return run;
  const cause = `The goal is not met. Give it more attempts with \`outlast resume ${run.id}\`.`;
  return { ...run, status: "failed", cause, blocked: true };
}
