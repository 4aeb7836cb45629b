import type { Cause } from "#engine";
import type { StoredRuns } from "../../lib/store/runs.js";

interface Watch {
  run: string;
  onStop(cause: Cause): void;
}

/**
 * Delivers stops to running attempts, with one query for them all. Temporal delivers one only with a heartbeat,
 * which a local activity lacks, and which costs the server a write each time.
 */
export class Stops {
  private readonly watches = new Set<Watch>();

  constructor(private readonly runs: StoredRuns) {}

  /** Returns a function that ends the watch. */
  watch(watch: Watch): () => void {
    this.watches.add(watch);
    return () => this.watches.delete(watch);
  }

  async look(): Promise<void> {
    // An attempt that begins during the query may belong to a resume that the query has missed.
    const watches = [...this.watches];
    if (watches.length === 0) return;
    const causes = new Map((await this.runs.stopping()).map(({ id, stopping }) => [id, stopping]));
    for (const { run, onStop } of watches) {
      const cause = causes.get(run);
      if (cause) onStop(cause);
    }
  }
}
