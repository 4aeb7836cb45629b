import { defineKind } from "#engine";
import type { Scanning, ScanPayloads, ScanSetup, ScanView } from "./model.js";
import type { ScanSubject } from "./subject.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    scan: { setup: ScanSetup; result: ScanView };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends ScanPayloads {}
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<ScanView>, Partial<ScanSubject> {}
}

declare module "../../engine/spec.js" {
  interface TurnSpec {
    /** The turn reviews a share of a scan, or verifies a finding. */
    scanning?: Scanning;
  }
}

export const scan = defineKind<"scan">({ models: ({ verify_model }) => (verify_model ? [verify_model] : []) });
