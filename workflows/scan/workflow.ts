import type { RunRef } from "#engine";
import type { ScanActivities } from "../../lib/kinds/scan/model.js";
import { drive, localActivities, startChildren } from "../drive.js";

const { advanceScan } = localActivities<ScanActivities>();

/** Runs a few read-only turns at a time until the whole change is reviewed. Each one's end wakes it. */
export function scan(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => advanceScan({ run }).then(startChildren));
}
