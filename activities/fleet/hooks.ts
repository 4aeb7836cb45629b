import type { TurnSpec } from "../../lib/engine/spec.js";
import { WENT_DARK } from "../../lib/kinds/fleet/model.js";
import { consult } from "../turn/consult.js";
import type { TurnHooks } from "../turn/hooks.js";
import { callsUntilDrop, injectModelFault, injectToolFault } from "./faults.js";
import { withNews } from "./news.js";
import { nextArrival } from "./outside.js";

/** What makes a turn one member's turn in one round. */
export function turnHooks({ seat, model }: TurnSpec): TurnHooks | undefined {
  if (!seat) return undefined;
  const { outside, script } = seat;
  return {
    beforeModel: (attempt) => injectModelFault(attempt, seat),
    reply: (attempt, question) =>
      outside ? nextArrival(attempt, outside.silence_ms) : consult(attempt, model, { ...question, script }),
    keepsOwnHistory: Boolean(outside),
    callLimit: (run, tool) => ({
      left: callsUntilDrop(run, seat, tool),
      halt: { status: "stopped", why: WENT_DARK },
    }),
    beforeTool: (context, tool) => injectToolFault(context, seat, tool),
    afterTool: (context, result) => withNews(context, seat, result),
    finishingTool: seat.finish,
    skipsSandboxCheck: true,
  };
}
