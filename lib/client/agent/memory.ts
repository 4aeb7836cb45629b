import { hasEnded, OutlastError, type Run } from "#engine";
import { conversationOf } from "../../kinds/turn/client/conversations.js";
import type { Session } from "../session.js";

/** The last turn that an agent remembers, or the name of a run whose conversation it resumes. */
export type Head = { turn: string } | { resume: string } | undefined;

/** An agent's position in the journal, where its context is stored. */
export class Memory {
  constructor(
    /** Settles once every call made so far has ended. It never rejects. */
    public head: Promise<Head>,
    /** Identifies the calls made in this context. It changes as soon as a call is made. */
    public contextId: string,
  ) {}

  static of(resume?: string): Memory {
    return new Memory(Promise.resolve(resume === undefined ? undefined : { resume }), resume ?? "");
  }

  copy(): Memory {
    return new Memory(this.head, this.contextId);
  }

  /** A conversation has one turn at a time, so `work` waits for the calls before it. If it fails, the head stays. */
  extend<T>(contextId: string, work: (head: Promise<Head>) => Promise<{ head: Head; value: T }>): Promise<T> {
    const before = this.head;
    const done = work(before);
    this.contextId = contextId;
    this.head = done.then(
      ({ head }) => head,
      () => before,
    );
    return done.then(({ value }) => value);
  }
}

export async function turnAt(session: Session, head: Head): Promise<Run | undefined> {
  if (!head) return undefined;
  const { runs } = await session.store();
  const turn = await ("turn" in head ? runs.get(head.turn) : conversationOf(session, head.resume));
  if (hasEnded(turn)) return turn;
  throw new OutlastError(`Run ${turn.id} of that conversation is ${turn.status}. Let it end, or stop it first.`);
}
