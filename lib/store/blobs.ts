import { createHash } from "node:crypto";
import { deflateSync, inflateSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import { rootOf } from "#engine";
import type { DiskReserve } from "./disk.js";
import type { Database, Transact } from "./schema.js";

const MAX_CACHED_BYTES = 4 * 1024 * 1024;

export function hashOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** `trx` must be a transaction, so that no blob is ever without its owner. */
export async function putBlob(trx: Database, run: string, content: string | Uint8Array): Promise<string> {
  const hash = hashOf(content);
  await trx
    .insertInto("blobs")
    .values({ hash, bytes: deflateSync(content) })
    .onConflict((row) => row.doNothing())
    .execute();
  await trx
    .insertInto("blob_owners")
    .values({ run, hash })
    .onConflict((row) => row.doNothing())
    .execute();
  return hash;
}

/** Large or much repeated content, stored once under its hash for as long as a run owns it. */
export class Blobs {
  private readonly cache = new LRUCache<string, object>({ maxSize: MAX_CACHED_BYTES });

  constructor(
    private readonly db: Database,
    private readonly transaction: Transact,
    private readonly reserve: DiskReserve,
  ) {}

  put(run: string, content: string | Uint8Array): Promise<string> {
    return this.reserve.releaseIfFull(() => this.transaction((trx) => putBlob(trx, run, content), rootOf(run)));
  }

  /** For what each step reads, such as a briefing. What a hash names never changes, so callers share one object. */
  async cachedJson<Value extends object>(hash: string): Promise<Readonly<Value>> {
    const cached = this.cache.get(hash);
    if (cached) return cached as Value;
    const bytes = await this.get(hash);
    const value = JSON.parse(bytes.toString()) as Value;
    this.cache.set(hash, value, { size: bytes.length });
    return value;
  }

  async get(hash: string): Promise<Buffer> {
    const { bytes } = await this.db
      .selectFrom("blobs")
      .select("bytes")
      .where("hash", "=", hash)
      .executeTakeFirstOrThrow();
    return inflateSync(bytes);
  }
}
