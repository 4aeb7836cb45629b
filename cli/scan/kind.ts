import { plural } from "#engine";
import { type ScanPayloads, stands } from "../../lib/kinds/scan/model.js";
import { EXIT_CODES } from "../exit-codes.js";
import type { EventScreens, KindScreens } from "../kind.js";

export const scan: KindScreens = {
  // For a scan, 1 means findings.
  exitCode: ({ status }) => (status === "failed" ? EXIT_CODES.stopped : undefined),
};

export const scanEvents: EventScreens<keyof ScanPayloads> = {
  scan_planned: ({ plan }) => ({
    aside: `${plural(plan.files_scanned, "file")} to read, in ${plural(plan.shares.length, "share")}`,
  }),
  finding_reported: null,
  finding_fixed: null,
  finding_judged: null,
  scan_reviewed: ({ findings }) => ({ aside: `${plural(findings.filter(stands).length, "finding")} open` }),
};
