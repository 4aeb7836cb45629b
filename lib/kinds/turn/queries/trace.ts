import { followUpsOf, type Journaled, type Position, type Run } from "#engine";
import type { Store } from "../../../store/store.js";
import { type TraceEntry, traceEntryOf } from "../follow-ups.js";

/** The turns that a run's transcript is made of, oldest first and ending with its own. */
export function turnsUpTo({ runs }: Store, run: string): Promise<Position[]> {
  return runs.leadingTo({ run, seq: Infinity });
}

/** The follow-ups about a run since they were last forgotten, oldest first. */
export async function followUps(store: Store, run: string): Promise<Run[]> {
  const last = (await store.runs.turns(followUpsOf(run))).at(-1);
  if (!last || (await store.journal.all(last.id, "forgotten")).length > 0) return [];
  return Promise.all((await turnsUpTo(store, last.id)).map((turn) => store.runs.get(turn.run)));
}

/** All that happened in a run, in the runs under it and in the earlier turns of its conversation. */
export async function* traceOf(store: Store, id: string): AsyncGenerator<TraceEntry> {
  for (const { run, seq } of await turnsUpTo(store, id)) {
    const top = await store.runs.get(run);
    if (top.kind === "fleet")
      yield { kind: "task", who: "the user", text: (await store.journal.setupOf(top)).question };
    for (const part of [top, ...(await store.runs.below(run))]) {
      const calls = new Map<string, string>();
      for await (const event of store.journal.read(part.id)) {
        if (event.seq > seq) break;
        // No user wrote a child's task.
        if (event.type === "message" && part !== top) continue;
        const entry = traceEntryOf(await unclipped(store, event), speaker(part, part === top), calls);
        if (entry) yield entry;
      }
    }
  }
}

/** A result with all of its text, where the model was given only a part, and a fault with all of its true value. Any other event as it is. */
export async function unclipped({ blobs }: Store, event: Journaled): Promise<Journaled> {
  if (event.type === "fault_fired" && event.blob) return { ...event, actual: (await blobs.get(event.blob)).toString() };
  return event.type === "result" && event.blob ? { ...event, text: (await blobs.get(event.blob)).toString() } : event;
}

function speaker({ id, kind, spec: { seat } }: Run, isTop: boolean): string {
  if (seat) return `${seat.agent} in round ${seat.round}`;
  return isTop ? `the ${kind === "turn" ? "agent" : kind}` : `sub-agent ${id}`;
}
