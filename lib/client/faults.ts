import { type McpServers, type Run, type RunOptions, type RunView, type TurnSpec, UsageError } from "#engine";
import { extensionFiles } from "../extensions/index.js";
import { faultProblem, planTurnFaults, type TurnFaults } from "../kinds/turn/faults.js";
import { faultsFiredUnder } from "../kinds/turn/queries/faults.js";
import type { Store } from "../store/store.js";
import { randomSeed } from "./seed.js";
import { mcpServersFor, type Session } from "./session.js";

/** With no seed, one is drawn, and recorded with the faults. */
export function faultsFrom(
  { faults = [], seed = randomSeed() }: Pick<RunOptions, "faults" | "seed">,
  afterStep?: number,
): TurnFaults | undefined {
  return planTurnFaults(faults, seed, { afterStep });
}

/** Refuses a fault that the spec's turns could not meet. Servers' and extensions' tools are left to the worker. A `child` has fewer tools, and no servers. */
export async function checkFaults(
  session: Session,
  spec: TurnSpec,
  servers?: McpServers,
  child?: string,
): Promise<void> {
  if (!spec.faults) return;
  const { faults } = spec.faults;
  const knowsTools =
    faults.some(({ tool }) => tool !== undefined) &&
    extensionFiles(session.home).length === 0 &&
    (child !== undefined || Object.keys(mcpServersFor(session, spec, servers)).length === 0);
  const table = knowsTools ? await import("../../activities/tools/index.js") : undefined;
  const tools = child ? table?.offeredTools({ id: child, spec } as Run) : table?.TOOLS;
  const problem = faultProblem(
    faults,
    spec,
    tools?.map(({ name }) => name),
  );
  if (problem) throw new UsageError(problem);
}

/** What a run that was given faults adds to its view. */
export async function faultsView(store: Store, run: Run): Promise<Partial<RunView>> {
  const { faults } = run.spec;
  return faults ? { faults_fired: await faultsFiredUnder(store, run), seed: faults.seed } : {};
}
