import { Context } from "@temporalio/activity";
import type { ChildRef, TurnActivities, Verdict } from "../../lib/engine/contract.js";
import { callInOrder, isLocal } from "../../lib/kinds/turn/call-order.js";

const LONGEST_MS = 500;

/**
 * Makes a reply's calls in the activity that got the reply, if each would be a local activity. Temporal keeps no local
 * result before the workflow task ends, so handing back each one would make nothing safer. For the same reason, a local
 * activity takes step after step for as long as the model is brisk.
 */
export function sprinting({ think, callTool }: Pick<TurnActivities, "think" | "callTool">): TurnActivities["think"] {
  return async ({ run }) => {
    const { info, cancellationSignal } = Context.current();
    const end = Date.now() + LONGEST_MS;
    for (;;) {
      const thought = await think({ run });
      if (thought.next !== "call" || !thought.calls.every(({ lane }) => isLocal(lane))) return thought;

      const start: ChildRef[] = [];
      const verdict = await callInOrder(thought.calls, async ({ call }): Promise<Verdict> => {
        const made = await callTool({ run, call });
        start.push(...(made.start ?? []));
        return made;
      });
      const mayGoOn = info.isLocal && thought.brisk && Date.now() <= end && !cancellationSignal.aborted;
      if (verdict?.next !== "think" || start.length > 0 || !mayGoOn)
        return { next: "think", ...verdict, start: start.length > 0 ? start : undefined, brisk: thought.brisk };
    }
  };
}
