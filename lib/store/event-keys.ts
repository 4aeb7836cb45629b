import { keyOf, type RunEvent } from "#engine";
import { prepared } from "./prepared.js";
import type { Database } from "./schema.js";

const withKey = prepared((db, run: string, key: string) =>
  db.selectFrom("events").select("seq").where("run", "=", run).where("key", "=", key),
);

/** Which keys the journal holds, as far as one transaction has asked. Its lock keeps the answers true. */
export class EventKeys {
  private readonly isTaken = new Map<string, boolean>();
  /** The runs that this transaction made, which hold no key that it has not seen. */
  private readonly newRuns = new Set<string>();

  constructor(private readonly db: Database) {}

  created(run: string): void {
    this.newRuns.add(run);
  }

  async lookUp(run: string, events: readonly RunEvent[]): Promise<void> {
    const keys = events.flatMap((event) => keyOf(event) ?? []).filter((key) => !this.isTaken.has(nameOf(run, key)));
    if (keys.length === 0 || this.newRuns.has(run)) return;
    // One statement for each, since a database need not give a key back as it was written. They travel together.
    const lookUp = async (key: string): Promise<unknown> =>
      this.isTaken.set(nameOf(run, key), (await withKey(this.db, run, key)).length > 0);
    await Promise.all(keys.map(lookUp));
  }

  /** The events that have no key or a new one, which counts as taken from now on. */
  async takeNew(run: string, events: readonly RunEvent[]): Promise<RunEvent[]> {
    await this.lookUp(run, events);
    return events.filter((event) => {
      const key = keyOf(event);
      if (key === null) return true;
      const isNew = !this.isTaken.get(nameOf(run, key));
      this.isTaken.set(nameOf(run, key), true);
      return isNew;
    });
  }
}

/** A database stores a lone surrogate, and PostgreSQL a NUL, as the replacement character. */
function nameOf(run: string, key: string): string {
  return JSON.stringify([run, key.toWellFormed().replaceAll("\0", "\uFFFD")]);
}
