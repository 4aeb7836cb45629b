import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { sumBy } from "#engine";
import type { Database } from "./schema.js";

/** Deletes a tree's rows. Its events, drafts and claims on blobs go with them. */
export async function deleteTree(trx: Database, root: string): Promise<void> {
  await trx.deleteFrom("runs").where("root", "=", root).execute();
}

/** Under the whole store's lock, so that no run starts to use a blob just as it is deleted. */
export async function dropUnownedBlobs(trx: Database): Promise<void> {
  await trx.deleteFrom("blobs").where("hash", "not in", trx.selectFrom("blob_owners").select("hash")).execute();
}

/** The size of a file, or of all in a folder. Links are not followed, and what cannot be read counts as nothing. */
export function bytesIn(path: string): number {
  try {
    const found = lstatSync(path);
    return found.isDirectory() ? sumBy(readdirSync(path), (name) => bytesIn(join(path, name))) : found.size;
  } catch {
    return 0;
  }
}
