import { sql } from "kysely";
import type { Notifier } from "./notifier.js";
import type { Database, Rows } from "./schema.js";

/** The text so far of a reply that is still streaming. A new `attempt` replaces it, and the journaled reply ends it. */
export type ReplyDraft = Rows["drafts"];

export class Drafts {
  constructor(
    private readonly db: Database,
    private readonly changes: Notifier,
  ) {}

  async begin(draft: ReplyDraft): Promise<void> {
    const insert = this.db.insertInto("drafts").values(draft);
    await insert.onConflict((conflict) => conflict.column("run").doUpdateSet(draft)).execute();
    this.changes.notify();
  }

  /** Does nothing for an attempt that has been superseded, or if the draft has grown past `offset` code points already. */
  async extend({ run, attempt, text }: ReplyDraft, offset: number): Promise<void> {
    const update = this.db.updateTable("drafts").set({ text: sql`text || ${text}` });
    await update.where("run", "=", run).where("attempt", "=", attempt).where(sql`length(text)`, "<=", offset).execute();
    this.changes.notify();
  }

  find(run: string): Promise<ReplyDraft | undefined> {
    return this.db.selectFrom("drafts").selectAll().where("run", "=", run).executeTakeFirst();
  }
}
