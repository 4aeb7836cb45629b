import type { Run } from "../../lib/engine/run.js";
import type { BeatSetup } from "../../lib/kinds/schedule/model.js";
import { closeBeat } from "../../lib/kinds/schedule/queries/beats.js";
import type { Store } from "../../lib/store/store.js";

/** Ends a beat that has halted. `news` is its note's text, unless it found nothing to tell. */
export async function close(store: Store, { id }: Run): Promise<{ run: Run; news?: string }> {
  const { schedule, fired_at } = await store.journal.setupOf<BeatSetup>(id);
  const run = await store.journal.transact((writer) => closeBeat(writer, id, schedule, fired_at));
  const [note] = await store.notes.list({ run: id, quiet: false });
  return { run, news: note?.text };
}
