import { z } from "zod";
import { plural, sumBy } from "#engine";
import { type CallContext, MAX_WAIT_MS } from "../../activities/tools/mcp/server/index.js";
import type { Outlast, RunView } from "../../lib/client/index.js";
import { tally } from "../work/wording.js";

const REPORT_EVERY_MS = 5000;

export const waitSeconds = z
  .number()
  .min(0)
  .describe(`Waits at most ${MAX_WAIT_MS / 1000} s`);

/** Follows a run and reports its progress, until it halts, `isEnough` says so, or the time is up. */
export async function waitForRun(
  { runs }: Outlast,
  { id, seconds }: { id: string; seconds: number },
  { signal: cancelled, report }: CallContext,
  isEnough: (run: RunView) => boolean | Promise<boolean>,
): Promise<void> {
  const over = new AbortController();
  const timer = setTimeout(() => over.abort(), Math.min(seconds * 1000, MAX_WAIT_MS));
  const signal = AbortSignal.any([cancelled, over.signal]);
  let line = "";
  // A long model call changes nothing, and some clients time out a call that reports no progress.
  const keepAlive = setInterval(() => report(line), REPORT_EVERY_MS);
  try {
    for await (const { run } of runs.follow(id, { signal, after: Number.MAX_SAFE_INTEGER })) {
      if (await isEnough(run)) return;
      if (line !== progressOf(run)) report(progressOf(run));
      line = progressOf(run);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
    clearInterval(keepAlive);
  }
}

function progressOf(run: RunView): string {
  const { status, steps, tool_calls, agents, progress, tasks } = run;
  if (tasks?.length) return `${status}: ${tally(run)}`;
  if (progress) return `${status}: ${progress.scored} of ${plural(progress.total, "trial")}`;
  const fleetCalls = agents && sumBy(agents, (agent) => agent.tool_calls);
  if (fleetCalls !== undefined) return `${status}: ${plural(fleetCalls, "tool call")}`;
  return `${status}: ${plural(steps, "step")}, ${plural(tool_calls, "tool call")}`;
}
