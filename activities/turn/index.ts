import { Context } from "@temporalio/activity";
import { type ChildRef, isLocal, type NextStep, type RunRef } from "#engine";
import { callInOrder } from "../../lib/kinds/turn/call-order.js";
import type { TurnActivities } from "../../lib/kinds/turn/kind.js";
import { runHarness } from "../harnesses/launch.js";
import { asActivity, type KindWorker } from "../runtime/attempt.js";
import { notify } from "../runtime/notify.js";
import { setUpWorktree } from "../runtime/setup.js";
import { afterTurn } from "../tools/extensions/hooks.js";
import { callTool } from "./call-tool.js";
import { aimOf, refusedFaults } from "./fault-aim.js";
import { faultHooks } from "./faults.js";
import { takeStep } from "./step.js";

/** Of the slots for model calls. Further long calls go to their own queue, so that they cannot starve those. */
const SHARE_FOR_LONG_CALLS = 0.25;

export const turn: KindWorker<"turn"> = {
  activities(dependencies): TurnActivities {
    const steps = {
      step: asActivity(dependencies, "turn", takeStep),
      callTool: asActivity(dependencies, "turn", callTool),
    };
    const spare = { slots: Math.floor(dependencies.slots * SHARE_FOR_LONG_CALLS) };
    return {
      ...steps,
      async step(input) {
        const next = await stepAndCall(steps, spare, input);
        if (next.next !== "continue" || next.start) return next;
        // All that follows a submission is the halt, which is not worth an activity of its own.
        return (await dependencies.transcripts.of(input.run)).submitted ? steps.step(input) : next;
      },
      setUpTurn: asActivity(dependencies, "turn", setUpWorktree),
      runHarness: asActivity(dependencies, "turn", runHarness),
    };
  },
  turnHooks: ({ faults }) =>
    faults && {
      ...faultHooks(faults.faults, (attempt) => aimOf(attempt, faults)),
      beforeStep: (attempt) => refusedFaults(attempt, faults),
    },
  async announce(store, run) {
    await notify(store, run);
    await afterTurn(store, run);
  },
};

/** Makes a reply's calls in the activity that got it, unless one needs another queue: handing them back is no safer. */
async function stepAndCall(
  steps: Pick<TurnActivities, "step" | "callTool">,
  spare: { slots: number },
  { run }: RunRef,
): Promise<NextStep> {
  const first = await steps.step({ run });
  if (first.next !== "call") return first;
  const lanes = first.calls.map(({ lane }) => lane);
  // A local activity sends no heartbeats.
  if (Context.current().info.isLocal && !lanes.every(isLocal)) return first;
  const needed = Number(lanes.includes("long"));
  if (needed > spare.slots) return first;

  const start: ChildRef[] = [];
  spare.slots -= needed;
  const result = await callInOrder(first.calls, async ({ call }) => {
    // Only the workflow starts children, and they must not wait for a command. The next step makes the calls left.
    if (needed && start.length > 0) return { next: "continue" };
    const made = await steps.callTool({ run, call });
    start.push(...(made.start ?? []));
    return made;
  }).finally(() => (spare.slots += needed));
  return { next: "continue", ...result, start: start.length > 0 ? start : undefined };
}
