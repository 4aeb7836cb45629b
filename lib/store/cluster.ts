// What the machines that share a store agree on, and which of them have a worker up.
import { randomBytes, scryptSync } from "node:crypto";
import { OutlastError, type Run, type Variables } from "#engine";
import type { Database } from "./schema.js";
import type { Store } from "./store.js";

const MIN_KEY_LENGTH = 32;

export interface Membership {
  /** The task queue of the runs that any worker may serve. */
  queue: string;
  key: Buffer;
}

/** The first worker to join sets the queue and the key. Of a user's signing key, only a hash is stored. */
export async function joinCluster(db: Database, settings: Variables): Promise<Membership> {
  const given = settings.OUTLAST_SIGNING_KEY;
  const proposed = {
    id: 1,
    queue: `outlast-shared-${randomBytes(4).toString("hex")}`,
    key: given ? null : randomBytes(32).toString("hex"),
    key_hash: hashOfKey(given),
  };
  const insert = db.insertInto("cluster").values(proposed);
  await insert.onConflict((conflict) => conflict.doNothing()).execute();

  await checkKey(db, settings);
  const { queue, key } = await db.selectFrom("cluster").selectAll().executeTakeFirstOrThrow();
  return { queue, key: Buffer.from(given || String(key)) };
}

/** Throws if a worker with these settings would be refused. It writes nothing. */
export async function checkKey(db: Database, { OUTLAST_SIGNING_KEY: given }: Variables): Promise<void> {
  const hash = hashOfKey(given);
  const agreed = await db.selectFrom("cluster").selectAll().executeTakeFirst();
  if (!agreed || agreed.key_hash === hash) return;
  const advice = agreed.key ? "They use one that the store holds, so unset it." : "Set it to theirs.";
  throw new OutlastError(`OUTLAST_SIGNING_KEY is not the signing key of this store's other workers. ${advice}`);
}

function hashOfKey(given: string | undefined): string | null {
  if (!given) return null;
  if (given.length < MIN_KEY_LENGTH)
    throw new OutlastError(
      `OUTLAST_SIGNING_KEY is under ${MIN_KEY_LENGTH} characters. Make one with \`openssl rand -hex 32\`.`,
    );
  return scryptSync(given, "outlast", 32).toString("hex");
}

/** The name under which a task queue's workers hold their leases. */
export function leaseNameOf(queue: string): string {
  return `workers of ${queue}`;
}

/** The name of the only machine that can serve the run, if no worker is up there. */
export async function absentHost({ requests }: Store, { placement }: Run): Promise<string | undefined> {
  if (!placement || placement.shared) return undefined;
  return (await requests.holders(leaseNameOf(placement.machine))).length === 0 ? placement.host : undefined;
}

export function isFromHere({ site }: Pick<Store, "site">, { placement }: Run): boolean {
  return placement?.machine === site?.machine;
}

/** For what needs the run's files or environment. `doing` completes the sentence. */
export function requireHere(store: Store, run: Run, doing: string): void {
  if (!isFromHere(store, run) && !run.placement?.shared)
    throw new OutlastError(`Run ${run.id} has its files on ${run.placement?.host}, so ${doing} there.`);
}
