import { formatDuration, HaltError, NO_TOKENS, NO_USAGE, type Reply, type Usage, withTimeout } from "#engine";
import { silenceOf } from "../../lib/kinds/fleet/members.js";
import { type FleetSetup, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import type { Attempt } from "../runtime/attempt.js";

/**
 * The outside agent's next call, in place of a model's reply. The timeout restarts with each attempt,
 * so that an agent is never dropped for the time that the service was down.
 */
export async function nextArrival(
  { store, run, signal, notice }: Attempt,
  silenceMs: number,
): Promise<Reply & { usage: Usage }> {
  const find = () => store.journal.find(run.id, "arrived", run.steps + 1);
  const over = withTimeout(signal, silenceMs);
  const arrival = await store.changes
    .waitFor(find, { signal: over })
    .catch((error) => (over.aborted && !signal.aborted ? find() : Promise.reject(error)));
  if (arrival) {
    const { name, args } = arrival;
    return { parts: [{ type: "call", id: "", name, args }], stop: "end", tokens: NO_TOKENS, usage: NO_USAGE };
  }
  await notice("silence", `${run.spec.seat?.agent} made no call for ${formatDuration(silenceMs)}.`);
  throw new HaltError({ status: "stopped", why: WENT_DARK });
}

/** Tells the user how to fill each outside agent's seat. */
export async function announceSeats({ run, notice }: Attempt, { agents }: FleetSetup): Promise<void> {
  for (const { id } of agents.filter((agent) => silenceOf(agent) !== undefined)) {
    const text = `${id} waits for an outside agent. Give it the MCP server \`outlast mcp --seat ${run.id}/${id}\`.`;
    await notice(`seat ${id}`, text);
  }
}
