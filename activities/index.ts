import { Context } from "@temporalio/activity";
import type { TurnActivities } from "../lib/engine/contract.js";
import { isActive } from "../lib/engine/run.js";
import type { FleetActivities } from "../lib/kinds/fleet/contract.js";
import type { PatternActivities } from "../lib/kinds/pattern/contract.js";
import type { ScanActivities } from "../lib/kinds/scan/model.js";
import type { BeatActivities } from "../lib/kinds/schedule/model.js";
import type { SweepActivities } from "../lib/kinds/sweep/contract.js";
import { fleetActivities } from "./fleet/index.js";
import { runHarness } from "./harnesses/launch.js";
import { patternActivities } from "./pattern/index.js";
import { attempting, authorize, type Dependencies } from "./runtime/attempt.js";
import { settle } from "./runtime/settle.js";
import { scanActivities } from "./scan/index.js";
import { beatActivities } from "./schedule/index.js";
import { sweepActivities } from "./sweep/index.js";
import { callTool } from "./turn/call-tool.js";
import { sprinting } from "./turn/sprint.js";
import { think } from "./turn/think.js";

export function createActivities(
  dependencies: Dependencies,
): TurnActivities & BeatActivities & FleetActivities & PatternActivities & ScanActivities & SweepActivities {
  const { store } = dependencies;
  const steps = { think: attempting(dependencies, think), callTool: attempting(dependencies, callTool) };
  return {
    ...beatActivities(dependencies),
    ...patternActivities(dependencies),
    ...fleetActivities(dependencies),
    ...scanActivities(dependencies),
    ...sweepActivities(dependencies),
    think: sprinting(steps),
    callTool: steps.callTool,
    runHarness: attempting(dependencies, runHarness),
    async settle(input) {
      const run = await authorize(store, input);
      if (!input.cancelled) return settle(dependencies, run);
      // Once for each execution: this may be done again after the user has resumed the run.
      const key = String(Context.current().info.workflowExecution?.runId);
      const written = await store.journal.decide(run.id, (now) =>
        isActive(now) ? [{ type: "stop_requested", key, cause: "Its workflow was cancelled in Temporal." }] : [],
      );
      return settle(dependencies, written.run);
    },
  };
}
