import { Context } from "@temporalio/activity";
import { type ChildRef, isLocal, type NextStep, type OpenCall, type RunRef } from "#engine";
import { callInOrder } from "../../lib/kinds/turn/call-order.js";
import type { TurnActivities } from "../../lib/kinds/turn/kind.js";
import { runHarness } from "../harnesses/launch.js";
import { asActivity, type KindWorker } from "../runtime/attempt.js";
import { notify } from "../runtime/notify.js";
import { afterTurn } from "../tools/extensions/hooks.js";
import { callTool } from "./call-tool.js";
import { takeStep } from "./step.js";

export const turn: KindWorker<"turn"> = {
  activities(dependencies): TurnActivities {
    const steps = {
      step: asActivity(dependencies, "turn", takeStep),
      callTool: asActivity(dependencies, "turn", callTool),
    };
    return {
      ...steps,
      step: (input) => stepAndCall(steps, input),
      runHarness: asActivity(dependencies, "turn", runHarness),
    };
  },
  async announce(store, run) {
    await notify(store, run);
    await afterTurn(store, run);
  },
};

/** Makes a reply's calls in the activity that got it, unless one needs another queue: handing them back is no safer. */
async function stepAndCall(steps: Omit<TurnActivities, "runHarness">, { run }: RunRef): Promise<NextStep> {
  const first = await steps.step({ run });
  // A local activity sends no heartbeats.
  const fitsHere = ({ lane }: OpenCall): boolean => (Context.current().info.isLocal ? isLocal(lane) : lane !== "long");
  if (first.next !== "call" || !first.calls.every(fitsHere)) return first;

  const start: ChildRef[] = [];
  const result = await callInOrder(first.calls, async ({ call }) => {
    const made = await steps.callTool({ run, call });
    start.push(...(made.start ?? []));
    return made;
  });
  return { next: "continue", ...result, start: start.length > 0 ? start : undefined };
}
