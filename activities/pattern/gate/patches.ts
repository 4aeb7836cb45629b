import { type RootedName, SINCE, STEP } from "../../../lib/system/checkpoints/history.js";
import type { ToolContext } from "../../tools/tool.js";
import { unfinishedBefore } from "./inherit-record.js";
import { type CallStart, patchedPackages } from "./packages.js";

/** Files are stamped by a clock that lags by up to this much. */
const TICK_MS = 10;

/** The files of installed packages that were patched by this `until`'s agents, or those whose work it takes up. */
export async function patchesOf(context: ToolContext): Promise<RootedName[]> {
  const { store, run, roots } = context;
  const owners = new Set([run, ...(await unfinishedBefore(context))].map(({ id }) => id));
  const agents: Array<{ starts: number[]; ended: number }> = [];
  for (const owner of owners) {
    const [record] = await store.journal.all(owner, "tests_recorded");
    if (record?.from) owners.add(record.from);
    for (const agent of await store.runs.below(owner)) {
      const baselines = await store.journal.all(agent.id, "baseline");
      const calls = baselines.filter(({ call }) => !call.startsWith(STEP) && !call.startsWith(SINCE));
      if (calls.length > 0) agents.push({ starts: calls.map(({ at }) => at - TICK_MS), ended: agent.updated_at });
    }
  }
  if (agents.length === 0) return [];

  // Of agents that overlap, the earliest call is taken, so that one's install is not split by another's calls.
  const callStart: CallStart = (time) => {
    const starts = agents.flatMap(({ starts, ended }) => (time <= ended && starts.findLast((at) => at <= time)) || []);
    return starts.length > 0 ? Math.min(...starts) : undefined;
  };
  const patches: RootedName[] = [];
  for (const root of roots.all)
    for (const name of await patchedPackages(root, (path) => roots.hides(path), callStart))
      patches.push({ root, name });
  return patches;
}
