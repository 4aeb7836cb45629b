import type { Run } from "#engine";
import type { Store } from "../../../store/store.js";
import { addCounts, type FaultCounts, noneOf } from "../../fleet/faults.js";

/** How often each kind fired in the run and all under it. A kind that the run was given is there even at 0. */
export async function faultsFiredUnder(store: Store, run: Run): Promise<FaultCounts> {
  const tree = [run, ...(run.children > 0 ? await store.runs.below(run.id) : [])];
  return tree.map(({ faults_fired = {} }) => faults_fired).reduce(addCounts, noneOf(run.spec.faults?.faults ?? []));
}
