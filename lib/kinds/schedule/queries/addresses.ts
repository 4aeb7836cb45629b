import { addressesIn, echoesQuery, echoesRequest, type Run } from "#engine";
import type { Store } from "../../../store/store.js";
import { schedulesIn } from "./table.js";

/** In the page or the search results whose change a beat's agent is shown. */
export async function watchedAddresses(store: Store, run: Run): Promise<string[]> {
  if (run.kind !== "beat") return [];
  const { task, schedule } = await store.journal.setupOf(run);
  if (task.kind !== "url" && task.kind !== "search") return [];
  const found = Object.values((await schedulesIn(store).watchStates(schedule)).found ?? {}).flatMap(addressesIn);
  return found.filter(
    (link) => !(task.kind === "url" ? echoesRequest(link, new URL(task.target)) : echoesQuery(link, task.target)),
  );
}
