// The `kill` fault. It fires when the work has been done and the journal does not know, which is what recovery finds hardest.
import { type RunEvent, rootOf } from "#engine";
import { isOnce, type TurnFault } from "../../lib/kinds/turn/faults.js";
import type { Attempt } from "../runtime/attempt.js";
import { spentOn } from "../runtime/model-calls.js";
import { type Aim, dueFault } from "./fault-aim.js";
import type { MadeCall, ModelReply } from "./hooks.js";

/** One at a time, so that each firing in the journal has a signal of its own. */
let killing: Promise<unknown> = Promise.resolve();

/** For the kills that name no tool. The reply is lost, but it was paid for, and so counts towards the limits. */
export async function killAfterReply(attempt: Attempt, aim: Aim, reply: ModelReply): Promise<void> {
  const { steps, spec } = attempt.run;
  const onReplies = only(aim, ({ tool }) => tool === undefined);
  const due = await dueFault(attempt, onReplies, "kill", { step: steps + 1 });
  if (!due) return;
  // A reply's key could otherwise be that of a call.
  const event = isOnce(due.fault) ? due.event : { ...due.event, key: `kill reply ${steps + 1}` };
  await kill(attempt, event, spentOn(spec.model, reply));
}

export async function killAfterEffect({ attempt, context, tool }: MadeCall, aim: Aim): Promise<void> {
  const onCalls = only(aim, (fault) => fault.tool !== undefined);
  const due = await dueFault(attempt, onCalls, "kill", { call: context.call, tool });
  if (due) await kill(attempt, due.event);
}

/** The others keep their places in the list, which are in the keys. */
function only(aim: Aim, applies: (fault: TurnFault) => boolean): Aim {
  return { ...aim, faults: aim.faults.map((fault) => (applies(fault) ? fault : { ...fault, rate: 0 })) };
}

/** Returns only if this place has had its kill, or if this process serves other runs too. */
async function kill(attempt: Attempt, fired: RunEvent<"fault_fired">, ...also: RunEvent[]): Promise<void> {
  const { store, run, ownTree } = attempt;
  if (ownTree !== rootOf(run.id))
    return attempt.notice("kill", "The kill fault was not injected, because this run has no worker of its own.");
  const fire = async (): Promise<void> => {
    const isNew = await store.journal.inTree({ run: run.id }, async (writer) => {
      const written = await writer.append(await writer.runs.get(run.id), fired);
      if (written.added.length > 0) await writer.append(written.run, ...also);
      return written.added.length > 0;
    });
    if (isNew) process.kill(process.pid, "SIGKILL");
  };
  killing = killing.then(fire, fire);
  await killing;
}
