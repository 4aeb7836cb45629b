import { ACTIVE, type Run, type RunView, viewOf } from "#engine";
import type { Store } from "../store/store.js";
import { clientOf } from "./kinds.js";

export async function view(store: Store, run: Run): Promise<RunView> {
  const below = run.waiting_below > 0 || run.outages_below ? await store.runs.below(run.id, ACTIVE) : [];
  return { ...viewOf(run, below, Date.now()), ...(await clientOf(run).view?.(store, run)) };
}
