import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";

/** Puts events straight into a run's journal, for a state that would take long to reach. */
export async function plant(stack, run, ...events) {
  const store = await openStore(locateHome(stack.env));
  await store.journal.append(run, ...events);
  await store.close();
}
