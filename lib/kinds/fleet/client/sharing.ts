import { extensionContextOf } from "../../../client/extensions.js";
import type { Session } from "../../../client/session.js";
import type { Started } from "../../../engine/events.js";
import { parseModel } from "../../../engine/models.js";
import { needsNoMachine } from "../../../engine/placement.js";
import type { TurnSpec } from "../../../engine/spec.js";
import { loadExtensions } from "../../../extensions/index.js";
import { modelFacts } from "../../../system/prices.js";
import { portableModels } from "../../index.js";

/** Adds to a fleet or a sweep what only this machine knows, if other machines' workers might serve it. */
export async function forAnyWorker(session: Session, started: Started): Promise<Started> {
  const models = portableModels(started);
  if (!(await session.store()).site || !needsNoMachine(started.spec, models)) return started;

  const guard = (await loadExtensions(extensionContextOf(session))).loaded.find(
    ({ hooks, policy }) => policy || hooks.includes("before_tool") || hooks.includes("after_tool"),
  );
  if (guard) {
    session.notice(`Only this machine will serve it, since the extension ${guard.name} has a say in its tool calls.`);
    return { ...started, spec: { ...started.spec, hooked: true } };
  }

  // A worker that lacked a price would take the cost for unknown, which ends a run that has a cap.
  const prices: TurnSpec["prices"] = {};
  for (const name of new Set(models?.map(({ model }) => model))) {
    const { price } = await modelFacts(session.home, parseModel(name));
    if (price?.source === "pinned" || price?.source === "openrouter") prices[name] = price.rates;
  }
  return { ...started, spec: { ...started.spec, prices } };
}
