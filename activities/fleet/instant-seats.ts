// A workflow would cost a seat that never waits several times what its turn does. So the activity that makes such a seat
// also takes its steps, with the turn's own activities. A crash leaves it active with no workflow, and it is given one.
import { setMaxListeners } from "node:events";
import { Context } from "@temporalio/activity";
import type { ChildRef } from "#engine";
import type { TurnActivities } from "../../lib/kinds/turn/kind.js";
import type { Attempt } from "../runtime/attempt.js";
import { settle } from "../runtime/settle.js";

/** Plays the instant ones among new seats, and returns the seats that still need a workflow. */
export async function playInstantSeats(attempt: Attempt, seats: readonly ChildRef[]): Promise<ChildRef[]> {
  const { step } = attempt.kinds.turn.activities(attempt) as TurnActivities;
  const { runs, inline } = attempt.store;
  // Each seat's attempt listens to it.
  setMaxListeners(0, Context.current().cancellationSignal);

  const play = async (seat: ChildRef): Promise<ChildRef[]> => {
    const { run } = seat;
    inline.add(run);
    try {
      let { next } = await step({ run });
      while (next === "continue") ({ next } = await step({ run }));
      if (next === "halted") ({ next } = await settle(attempt, await runs.get(run)));
      return next === "halted" ? [] : [seat];
    } finally {
      inline.delete(run);
    }
  };
  return (await Promise.all(seats.map((seat) => (seat.instant ? play(seat) : [seat])))).flat();
}
