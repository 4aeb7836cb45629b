import type { RunRef } from "../../lib/engine/contract.js";
import type { ScanActivities } from "../../lib/kinds/scan/model.js";
import { localActivities } from "../activities.js";
import { drive, startChildren } from "../drive.js";

const { advanceScan } = localActivities<ScanActivities>();

/** Keeps a few read-only turns at work until every share of a change is read. Each one's end wakes it. */
export function scan(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => advanceScan({ run }).then(startChildren));
}
