import type { Journaled } from "../../../lib/engine/events.js";
import { rootOf } from "../../../lib/engine/ids.js";
import type { Run } from "../../../lib/engine/run.js";
import { turnsUpTo } from "../../../lib/kinds/turn/queries/trace.js";
import { hashOf } from "../../../lib/store/blobs.js";
import type { Store } from "../../../lib/store/store.js";
import type { WebPage } from "./extract.js";

/** Stores a page under the root run, and returns its id. The same page always gets the same id. */
export async function saveDocument(store: Store, run: Run, { url, title, text }: WebPage): Promise<string> {
  const key = `d${hashOf(`${url}\n${text}`).slice(0, 8)}`;
  const root = rootOf(run.id);
  const blob = await store.blobs.put(root, text);
  await store.journal.append(root, { type: "fetched", key, url, title, blob });
  return key;
}

/** Those of the run's tree, of its conversation's earlier turns, and of the run that a follow-up is about. */
export async function documentsOf(store: Store, { id, spec }: Run): Promise<Array<Journaled<"fetched">>> {
  const turns = await turnsUpTo(store, rootOf(id));
  if (spec.about) turns.unshift(...(await turnsUpTo(store, spec.about.run)));
  const documents = new Map<string, Journaled<"fetched">>();
  for (const { run, seq } of turns) {
    for (const document of await store.journal.all(run, "fetched"))
      if (document.seq <= seq) documents.set(document.key, document);
  }
  return [...documents.values()];
}
