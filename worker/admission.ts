import type { Dependencies } from "../activities/runtime/attempt.js";
import type { Variables } from "../lib/engine/models.js";
import { touchesMachine } from "../lib/engine/placement.js";
import { readEnvironment } from "../lib/system/handover.js";
import type { Home } from "../lib/system/home.js";
import { whyNotServed } from "../lib/system/served-roots.js";
import { homeEnvironment } from "../lib/system/settings.js";

/** For each run, returns the environment to serve it in, or the reason why this worker will not. */
export function createAdmit(home: Home, variables: Variables, roots?: string[]): Dependencies["admit"] {
  return ({ id, spec, placement }) => {
    if (placement?.shared) {
      if (touchesMachine(spec)) return "It is open to every worker, and may not use the files of any.";
      return readEnvironment(home, id) ?? homeEnvironment(home, variables);
    }
    return (
      (roots && whyNotServed(home, roots, spec)) ??
      readEnvironment(home, id) ??
      "The environment that this run was started with is gone."
    );
  };
}
