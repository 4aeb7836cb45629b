// The embedded server's database. It is a cache of the journal, so one that cannot be used is replaced and not repaired.
import { existsSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { messageOf } from "../lib/engine/errors.js";
import { oneLine } from "../lib/engine/text.js";
import type { Home } from "../lib/system/home.js";

const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

/** The server's errors for broken pages, for another version's tables, and for rows that it cannot decode. */
const DAMAGE =
  /database disk image is malformed|file is not a database|malformed database schema|no such (table|column): \w+|has no column named \w+|cannot parse invalid wire-format data|error deserializing|corrupted history|serviceerror\.DataLoss/i;

export function databaseOf({ data }: Pick<Home, "data">): string {
  return join(data, "temporal.db");
}

/** What is wrong with the file, as far as SQLite can tell. A file that is only locked or missing is not damaged. */
export function findDamage(home: Home): string | undefined {
  const path = databaseOf(home);
  if (!existsSync(path)) return undefined;
  if (statSync(path).size === 0) return "it is empty";
  try {
    const database = new DatabaseSync(path, { readOnly: true });
    try {
      const verdict = String(database.prepare("pragma quick_check(1)").get()?.quick_check);
      return verdict === "ok" ? undefined : oneLine(verdict, 120);
    } finally {
      database.close();
    }
  } catch (error) {
    const primaryCode = ((error as { errcode?: number }).errcode ?? 0) & 0xff;
    return [SQLITE_CORRUPT, SQLITE_NOTADB].includes(primaryCode) ? messageOf(error) : undefined;
  }
}

/** The damage that a log line reports. The server does not exit after it, and fails the same way for ever. */
export function damageIn(line: string): string | undefined {
  return DAMAGE.exec(line)?.[0];
}

/** Moves the database aside, over any earlier copy, and returns the new path. */
export function setAside(home: Home): string {
  const path = databaseOf(home);
  const aside = `${path}.damaged`;
  // The database goes last, so that a crash cannot leave its log to be read into a new one.
  for (const suffix of ["-shm", "-wal", ""]) {
    rmSync(aside + suffix, { force: true, recursive: true });
    if (existsSync(path + suffix)) renameSync(path + suffix, aside + suffix);
  }
  return aside;
}
