import { endpointOf, type Reply, type Usage } from "#engine";
import { modelFacts } from "../../lib/system/prices.js";
import { callModel } from "../providers/index.js";
import type { ModelRequest } from "../providers/provider.js";
import type { Attempt } from "../runtime/attempt.js";
import { kindOfFailure, reports } from "../runtime/reports.js";

export type ModelQuery = Omit<ModelRequest, "endpoint" | "variables" | "signal">;

/** Calls a model in the run's environment and prices the reply. The caller journals the usage. */
export async function queryModel(
  { run, store, environment, signal }: Pick<Attempt, "run" | "store" | "environment" | "signal">,
  model: string,
  question: ModelQuery,
): Promise<Reply & { usage: Usage }> {
  const variables = environment.settings;
  const endpoint = endpointOf(model, variables);
  const { price } = await modelFacts(store.home, endpoint, run.spec.prices);
  const report = { run, model: endpoint, began: Date.now() };
  const reply = await callModel({ ...question, endpoint, variables, signal }).catch((error: unknown) => {
    reports.emit("model", { ...report, error: kindOfFailure(error, signal) });
    throw error;
  });
  const usage = { ...reply.tokens, cost_usd: reply.cost_usd ?? price?.cost(reply.tokens) ?? null };
  reports.emit("model", { ...report, stop: reply.stop, usage });
  return { ...reply, usage };
}
