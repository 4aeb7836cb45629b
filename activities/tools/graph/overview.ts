import { type Briefing, isRoot, OutlastError, resultBudget, ToolError, withTimeout } from "#engine";
import { Graph } from "../../../lib/graph/graph.js";
import type { Attempt } from "../../runtime/attempt.js";
import { Roots } from "../files/roots.js";
import { sessionSummary } from "./tools.js";

const MAX_WAIT_MS = 20_000;

/**
 * The graph's summary, where the repository has a graph. Later turns repeat the first one's, since a changed system
 * prompt would cost the provider's cache of the whole conversation.
 */
export async function overviewFor(attempt: Attempt): Promise<string | undefined> {
  const { run, store, environment, signal, redact, notice } = attempt;
  if (!isRoot(run.id) || run.spec.system) return undefined;
  const earlier = run.follows ? await store.runs.find(run.follows.run) : undefined;
  const before = earlier?.spec.roots[0] === run.spec.roots[0] ? earlier?.briefed : undefined;
  if (before) return (JSON.parse((await store.blobs.get(before.briefing)).toString()) as Briefing).overview;

  const env = environment.shell;
  const roots = new Roots(run.spec, store.home, env.HOME);
  try {
    const graph = await Graph.existing(roots.first, env);
    if (!graph) return undefined;
    graph.close();
    const timeout = withTimeout(signal, MAX_WAIT_MS);
    const { text } = await sessionSummary.run({}, { roots, env, budget: resultBudget(Infinity), signal: timeout });
    return redact(text);
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof ToolError || error instanceof OutlastError)) throw error;
    await notice("graph", `The run starts without the code graph's summary. ${error.message}`);
    return undefined;
  }
}
