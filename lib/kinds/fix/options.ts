import type { TaskOptions } from "../task/options.js";

export interface FixOptions extends TaskOptions {
  /** The folder that the gate runs in. By default, the one that was scanned, of this folder's repository. */
  root?: string;
}
