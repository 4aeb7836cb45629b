import { sql } from "kysely";
import type { Changes } from "./changes.js";
import type { Database, Schema } from "./schema.js";

/** The text so far of a reply that is still streaming. A new `attempt` replaces it, and the journaled reply ends it. */
export type Draft = Schema["drafts"];

export class Drafts {
  constructor(
    private readonly db: Database,
    private readonly changes: Changes,
  ) {}

  async begin(draft: Draft): Promise<void> {
    const insert = this.db.insertInto("drafts").values(draft);
    await insert.onConflict((conflict) => conflict.column("run").doUpdateSet(draft)).execute();
    this.changes.notify();
  }

  /** Does nothing for an attempt that has been superseded, or if the draft has grown past `offset` code points already. */
  async extend({ run, attempt, text }: Draft, offset: number): Promise<void> {
    const update = this.db.updateTable("drafts").set({ text: sql`text || ${text}` });
    await update.where("run", "=", run).where("attempt", "=", attempt).where(sql`length(text)`, "<=", offset).execute();
    this.changes.notify();
  }

  find(run: string): Promise<Draft | undefined> {
    return this.db.selectFrom("drafts").selectAll().where("run", "=", run).executeTakeFirst();
  }
}
