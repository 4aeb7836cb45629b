import type { ChildRef, Wake } from "#engine";
import type { Database } from "./schema.js";

/** How long a worker has to deliver a shared run's wake before another may. */
const CLAIM_MS = 3000;

export type DueWake = Wake & ChildRef & { seq: number };

/**
 * The outbox to Temporal. A wake is written in the transaction of the event that calls for it and removed once it has
 * been delivered, so no crash can fall between a row and the start or signal that belongs to it.
 */
export class Wakes {
  constructor(
    private readonly db: Database,
    private readonly machine: string | undefined,
  ) {}

  /**
   * The wakes of this machine's runs, or else of the shared runs, which it claims for `CLAIM_MS`. Those of a tree that
   * has its own worker are given only for that `tree`.
   */
  async due(shared: boolean, except: ReadonlySet<string> = new Set(), tree?: string): Promise<DueWake[]> {
    const { db } = this;
    let query = db.selectFrom("wakes").innerJoin("runs", "runs.id", "wakes.run").where("shared", "=", Number(shared));
    query = tree === undefined ? query.where("own_worker", "=", 0) : query.where("root", "=", tree);
    if (!shared && this.machine) query = query.where("machine", "=", this.machine);
    const rows = await query.select(["seq", "run", "kind", "interrupt"]).orderBy("seq").execute();
    const due = rows.filter(({ run }) => !except.has(run)).map((row) => ({ ...row, interrupt: row.interrupt === 1 }));
    return shared && due.length > 0 ? this.claim(due) : due;
  }

  /** This machine's trees that have their own worker, and a wake for it to deliver. */
  async dueTrees(): Promise<string[]> {
    let query = this.db.selectFrom("wakes").innerJoin("runs", "runs.id", "wakes.run").where("own_worker", "=", 1);
    if (this.machine) query = query.where("machine", "=", this.machine);
    return (await query.select("root").execute()).map(({ root }) => root);
  }

  async delivered(seq: number): Promise<void> {
    await this.db.deleteFrom("wakes").where("seq", "=", seq).execute();
  }

  private async claim(due: DueWake[]): Promise<DueWake[]> {
    const now = Date.now();
    const seqs = due.map(({ seq }) => seq);
    const free = this.db.updateTable("wakes").where("claimed_at", "<", now - CLAIM_MS);
    const won = await free.where("seq", "in", seqs).set({ claimed_at: now }).returning("seq").execute();
    return due.filter(({ seq }) => won.some((row) => row.seq === seq));
  }
}
