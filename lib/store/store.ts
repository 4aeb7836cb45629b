import { hostname } from "node:os";
import type { Variables } from "#engine";
import { type Home, taskQueueOf } from "../system/home.js";
import { openBackend } from "./backend.js";
import { Blobs } from "./blobs.js";
import { checkKey, joinCluster, type Membership } from "./cluster.js";
import { DiskReserve } from "./disk.js";
import { Drafts } from "./drafts.js";
import { Journal } from "./journal.js";
import { Notifier } from "./notifier.js";
import { Requests } from "./requests.js";
import { StoredRuns } from "./runs.js";
import type { Tables } from "./schema.js";
import { dropUnownedBlobs } from "./space.js";
import { Wakes } from "./wakes.js";

/** The durable source of truth: a run executes only if it is stored here. */
export interface Store extends Tables {
  home: Home;
  runs: StoredRuns;
  journal: Journal;
  blobs: Blobs;
  drafts: Drafts;
  requests: Requests;
  wakes: Wakes;
  changes: Notifier;
  reserve: DiskReserve;
  /** The runs whose steps their parent's activity is taking in this process. They need no workflow, and wake no parent. */
  inline: Set<string>;
  /** For a worker. It fails if its signing key is not that of the store's other workers. */
  join(): Promise<Membership | undefined>;
  /** Fails as `join` would, without joining. */
  checkKey(): Promise<void>;
  /** Returns the space of deleted runs back to the disk. */
  reclaim(): Promise<void>;
  close(): Promise<void>;
}

/** `notice` is called when the database is locked or unreachable. */
export async function openStore(
  home: Home,
  settings: Variables = {},
  notice: (text: string) => void = () => {},
): Promise<Store> {
  const reserve = new DiskReserve(home);
  const backend = await openBackend(home, settings, notice).catch((error: unknown) => {
    reserve.requireRoom();
    throw error;
  });
  const { db, transaction } = backend;
  const site = settings.OUTLAST_DATABASE_URL ? { machine: taskQueueOf(home), host: hostname() } : undefined;
  const changes = new Notifier(backend);
  const inline = new Set<string>();
  return {
    home,
    db,
    site,
    runs: new StoredRuns(db, site?.machine),
    journal: new Journal(db, transaction, reserve, changes, site, inline),
    blobs: new Blobs(db, transaction, reserve),
    drafts: new Drafts(db, changes),
    requests: new Requests(db, transaction, changes),
    wakes: new Wakes(db, site?.machine),
    changes,
    reserve,
    inline,
    join: async () => site && joinCluster(db, settings),
    checkKey: async () => site && checkKey(db, settings),
    reclaim: () => transaction(dropUnownedBlobs).then(backend.shrink),
    close() {
      changes.close();
      return backend.close();
    },
  };
}
