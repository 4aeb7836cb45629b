import { fix } from "./fix/index.js";
import { fleet } from "./fleet/index.js";
import { pattern } from "./pattern/index.js";
import type { Dependencies, KindWorkers } from "./runtime/attempt.js";
import { runActivities } from "./runtime/settle.js";
import { scan } from "./scan/index.js";
import { beat } from "./schedule/index.js";
import { sweep } from "./sweep/index.js";
import { task } from "./task/index.js";
import { trial } from "./trial/index.js";
import { turn } from "./turn/index.js";
import { work } from "./work/index.js";

export const KIND_WORKERS: KindWorkers = { turn, pattern, fleet, sweep, trial, scan, beat, work, task, fix };

export function createActivities(dependencies: Dependencies): object {
  const own = Object.values(dependencies.kinds).map((kind) => kind.activities(dependencies));
  return Object.assign(runActivities(dependencies), ...own);
}
