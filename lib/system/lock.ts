import { DatabaseSync } from "@photostructure/sqlite";
import { codeOf } from "#engine";

export type Release = () => void;

/**
 * Takes an exclusive lock on a file and returns its release, or undefined if another process still holds it after `waitMs`.
 * It is SQLite's file lock, so the system frees it when its holder dies, however that happens.
 */
export function tryLock(path: string, waitMs = 0): Release | undefined {
  return tryStatement(path, "pragma journal_mode = off; begin exclusive", waitMs);
}

/** As `tryLock`, but any number can hold it at once. It keeps only `tryLock` out. */
export function trySharedLock(path: string): Release | undefined {
  return tryStatement(path, "begin; select count(*) from sqlite_schema", 0);
}

export function isLocked(path: string): boolean {
  const release = tryStatement(path, "pragma schema_version", 0);
  release?.();
  return !release;
}

/** Whether another connection holds a lock. Matches the message, since a statement that returns rows fails with no code. */
export function isBusy(error: unknown): boolean {
  return error instanceof Error && error.message.includes("database is locked");
}

/** Whether this user has a process of that id. */
export function isPidAlive(pid: number): boolean {
  return signalProcess(pid, 0);
}

/** False if it has ended. A negative id names a group. */
export function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    // macOS gives the second for a group whose processes have ended but are not yet reaped.
    if (codeOf(error) === "ESRCH" || codeOf(error) === "EPERM") return false;
    throw error;
  }
}

function tryStatement(path: string, statement: string, timeout: number): Release | undefined {
  const file = new DatabaseSync(path, { timeout });
  try {
    file.exec(statement);
    return () => file.close();
  } catch (error) {
    file.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}
