import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";

/** Puts events straight into a run's journal, for a state that would take long to reach. */
export async function plant(stack, run, ...events) {
  const store = await openStore(locateHome(stack.env));
  await store.journal.append(run, ...events);
  await store.close();
}

export const spec = { model: "mock/42", cwd: "/work", roots: ["/work"], limits: {} };
export const usage = { input_tokens: 1, output_tokens: 2, cached_tokens: 0, reasoning_tokens: 0, cost_usd: 0.5 };
export const reply = (step) => ({ type: "reply", step, model: "local/m", parts: [], read: 0, usage });

/** Stores a turn for each id, which no worker serves. */
export async function create({ journal }, ...ids) {
  for (const id of ids)
    await journal.transact((writer) => writer.create(id, { type: "started", kind: "turn", title: id, spec }));
}
