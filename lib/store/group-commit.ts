import { AsyncResource } from "node:async_hooks";
import { setImmediate } from "node:timers/promises";
import { CompiledQuery } from "kysely";
import type { Database, Transact } from "./schema.js";

/** Bounds how long the write lock is held, and how long the first of a group waits for the last. */
const MAX_GROUP = 32;

const SAVEPOINT = CompiledQuery.raw("savepoint member");
const RELEASE = CompiledQuery.raw("release member");
const UNDO = CompiledQuery.raw("rollback to member");

interface Member {
  /** Does the work, and returns the function that gives its result to the caller. */
  run(trx: Database): Promise<() => void>;
  fail(error: unknown): void;
}

/**
 * SQLite has one writer, and a sync costs more than most transactions. So those that are waiting run one after another
 * and share a commit. None returns before that commit is synced, and one that throws undoes only its own writes.
 */
export function groupCommits(db: Database): Transact {
  const waiting: Member[] = [];
  let isCommitting = false;

  async function commitAll(): Promise<void> {
    isCommitting = true;
    while (waiting.length > 0) {
      // Lets those who are about to write join the group.
      await setImmediate();
      await commit(db, waiting.splice(0, MAX_GROUP));
    }
    isCommitting = false;
  }

  return (work) =>
    new Promise((resolve, fail) => {
      const run = async (trx: Database): Promise<() => void> => {
        const result = await work(trx);
        return () => resolve(result);
      };
      waiting.push({ run: AsyncResource.bind(run), fail });
      if (!isCommitting) void commitAll();
    });
}

async function commit(db: Database, group: Member[]): Promise<void> {
  const answers: Array<() => void> = [];
  try {
    await db.transaction().execute(async (trx) => {
      for (const member of group) answers.push(await (group.length > 1 ? runApart(trx, member) : member.run(trx)));
    });
    for (const answer of answers) answer();
  } catch (error) {
    for (const { fail } of group) fail(error);
  }
}

async function runApart(trx: Database, { run, fail }: Member): Promise<() => void> {
  await trx.executeQuery(SAVEPOINT);
  const answer = await run(trx).catch(async (error: unknown) => {
    // After an error such as a full disk, SQLite has rolled back the whole group.
    await trx.executeQuery(UNDO).catch(() => Promise.reject(error));
    return () => fail(error);
  });
  await trx.executeQuery(RELEASE);
  return answer;
}
