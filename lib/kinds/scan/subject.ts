import type { Preset } from "./model.js";

/** What a scan is of. It is in the view of a scan and of a beat that scans, from their start. */
export interface ScanSubject {
  /** The real path of the repository's working tree. */
  repository: string;
  /** The commit that is reviewed. Null until the scan has found it. */
  commit: string | null;
  scope: {
    /** The same for every scan of one question and folder, in any clone and on any branch. */
    id: string;
    branch: string;
    folder: string;
    preset: Preset | null;
    prompt: string | null;
  };
}
