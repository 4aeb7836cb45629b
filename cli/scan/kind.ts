import { EXIT_CODES } from "../exit-codes.js";
import type { KindScreens } from "../kind.js";

export const scan: KindScreens = {
  // For a scan, 1 means findings.
  exitCode: ({ status }) => (status === "failed" ? EXIT_CODES.stopped : undefined),
};
