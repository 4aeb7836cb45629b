import { createHash } from "node:crypto";
import { deflateSync, inflateSync } from "node:zlib";
import type { DiskReserve } from "./disk.js";
import { type Database, transaction } from "./schema.js";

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
  constructor(
    private readonly db: Database,
    private readonly reserve: DiskReserve,
  ) {}

  put(run: string, content: string | Uint8Array): Promise<string> {
    return this.reserve.releaseIfFull(() => transaction(this.db, (trx) => putBlob(trx, run, content)));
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
