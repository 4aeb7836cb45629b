import { LRUCache } from "lru-cache";
import type { Journaled, Run } from "#engine";
import type { Store } from "./store.js";

interface Fold {
  /** Of the last event applied. */
  seq: number;
  apply(event: Journaled): void;
}

/** Keeps recent runs' journals folded, so that a call reads only the events since the last. */
export function cachedFold<Kept extends Fold>(
  max: number,
  begin: (store: Store, run: string) => Promise<Kept>,
): (store: Store, run: Run) => Promise<Kept> {
  const byStore = new WeakMap<Store, LRUCache<string, Kept>>();
  return async (store, { id, created_at }) => {
    const kept = byStore.get(store) ?? new LRUCache<string, Kept>({ max });
    byStore.set(store, kept);
    // An id can be used again once its run has been removed.
    const name = `${created_at} ${id}`;
    const fold = kept.get(name) ?? (await begin(store, id));
    kept.set(name, fold);

    for await (const event of store.journal.read(id, fold.seq)) fold.apply(event);
    return fold;
  };
}
