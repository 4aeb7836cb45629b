import type { RunRef } from "#engine";
import type { SweepActivities } from "../../lib/kinds/sweep/model.js";
import { drive, localActivities } from "../drive.js";

const { advanceSweep } = localActivities<SweepActivities>();

/** Runs a bounded number of child fleets at a time until every trial is scored. Each one's end wakes it. */
export function sweep(input: RunRef | null): Promise<void> {
  return drive(input, ({ run, until }) => until<never>(() => advanceSweep({ run })));
}
