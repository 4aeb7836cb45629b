import type { RunRef } from "../../lib/engine/contract.js";
import type { SweepActivities } from "../../lib/kinds/sweep/contract.js";
import { bookkeeping } from "../activities.js";
import { adopting, drive } from "../drive.js";

const { advanceSweep } = bookkeeping<SweepActivities>();

/** Keeps a bounded number of child fleets at work until every trial is scored. Each one's end wakes it. */
export function sweep(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => advanceSweep({ run }).then(adopting));
}
