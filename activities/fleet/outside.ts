import { setTimeout as sleep } from "node:timers/promises";
import { awakeMs } from "../../lib/engine/clock.js";
import { formatDuration } from "../../lib/engine/duration.js";
import { Halting } from "../../lib/engine/errors.js";
import type { Reply } from "../../lib/engine/messages.js";
import { NO_TOKENS, NO_USAGE, type Usage } from "../../lib/engine/usage.js";
import { type FleetSetup, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import { silenceOf } from "../../lib/kinds/fleet/outside.js";
import type { Attempt } from "../runtime/attempt.js";

const POLL_MS = 20;

/**
 * In place of a model's reply, the outside agent's next call. The silence is timed by this attempt,
 * so that an agent is never dropped for the time that the service was down.
 */
export async function nextArrival(
  { store, run, signal, notice }: Attempt,
  silenceMs: number,
): Promise<Reply & { usage: Usage }> {
  for (let waited = 0; waited < silenceMs; ) {
    const arrival = await store.journal.find(run.id, "arrived", `arrived:${run.steps + 1}`);
    if (arrival) {
      const { name, args } = arrival;
      return { parts: [{ type: "call", id: "", name, args }], stop: "end", tokens: NO_TOKENS, usage: NO_USAGE };
    }
    const began = performance.now();
    await sleep(POLL_MS, undefined, { signal });
    waited += awakeMs(performance.now() - began);
  }
  await notice("silence", `${run.spec.seat?.agent} made no call for ${formatDuration(silenceMs)}.`);
  throw new Halting({ status: "stopped", cause: WENT_DARK });
}

/** Tells the user how to fill each outside agent's seat. */
export async function announceSeats({ run, notice }: Attempt, { agents }: FleetSetup): Promise<void> {
  for (const { id } of agents.filter((agent) => silenceOf(agent) !== undefined)) {
    const text = `${id} waits for an outside agent. Give it the MCP server \`outlast mcp --seat ${run.id}/${id}\`.`;
    await notice(`seat ${id}`, text);
  }
}
