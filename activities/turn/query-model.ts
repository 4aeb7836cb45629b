import { endpointOf, type Reply, type Usage } from "#engine";
import { modelFacts } from "../../lib/system/prices.js";
import type { ModelRequest } from "../providers/provider.js";
import type { Attempt } from "../runtime/attempt.js";
import { callCounted, type Sent } from "../runtime/model-calls.js";
import { kindOfFailure, reports } from "../runtime/reports.js";

/** The size of a prompt is an estimate, so a reply is left this much, or a quarter of a small window, whatever it says. */
const MIN_ROOM = 4096;

export interface ModelQuery extends Omit<ModelRequest, "endpoint" | "home" | "variables" | "signal" | "room"> {
  /** The size of the prompt, where it may crowd the window. */
  tokens?: number;
}

/** Calls a model in the run's environment and prices the reply. The caller journals the usage of a reply. */
export async function queryModel(
  { run, store, environment, signal }: Pick<Attempt, "run" | "store" | "environment" | "signal">,
  model: string,
  { tokens = 0, ...question }: ModelQuery,
): Promise<Reply & Sent & { usage: Usage }> {
  const variables = environment.settings;
  const endpoint = endpointOf(model, variables);
  const { price, ...known } = await modelFacts(store.home, endpoint, run.spec.prices);
  // A price step bounds the prompt alone.
  const window = (question.window === known.window && known.fullWindow) || question.window;
  const room = Math.max(window - tokens, Math.min(MIN_ROOM, Math.floor(window / 4)));
  const report = { run, model: endpoint, began: Date.now() };
  const request = { ...question, room, endpoint, home: store.home, variables, signal, conversation: run.conversation };
  const reply = await callCounted({ store, run }, model, request).catch((error: unknown) => {
    reports.emit("model", { ...report, error: kindOfFailure(error, signal) });
    throw error;
  });
  const usage = { ...reply.tokens, cost_usd: reply.cost_usd ?? price?.cost(reply.tokens) ?? null };
  reports.emit("model", { ...report, stop: reply.stop, usage });
  return { ...reply, usage };
}
