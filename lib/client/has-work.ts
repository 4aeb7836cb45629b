import { schedulesIn } from "../kinds/schedule/queries/table.js";
import { isFromHere } from "../store/cluster.js";
import type { Store } from "../store/store.js";

/** Whether this machine's service is needed. */
export async function hasWork(store: Store): Promise<boolean> {
  return (
    (await store.runs.active()).some((run) => isFromHere(store, run)) || (await schedulesIn(store).all()).length > 0
  );
}
