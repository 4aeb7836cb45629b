// Tells the page when to read again. It sends no content, so a page that was away has missed nothing once it has read.
import { join } from "node:path";
import { sql } from "kysely";
import { TEAM_FILE } from "../../lib/kinds/scan/team.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import { readOutcome, readOutputEnd } from "../../lib/system/command-files.js";
import { isFolder, namesInFolder } from "../../lib/system/home.js";
import { commandsFolder } from "../../lib/system/leftovers.js";
import { readSmallFile } from "../../lib/system/user-file.js";

const DEBOUNCE_MS = 100;
/** On PostgreSQL an event may commit after one with a later number, which only a count of the latest shows. */
const LATEST_EVENTS = 1000;

export type Change = "store" | "run";

/** `run` is yielded when only the streamed text or a command's output has grown, in the run `id` or under it. */
export async function* changesTo(store: Store, id: string | undefined, signal: AbortSignal): AsyncGenerator<Change> {
  let seen: { store: string; run: string } | undefined;
  for await (const _ of store.changes.watch({ signal, debounceMs: () => DEBOUNCE_MS })) {
    const now = { store: await storeMark(store), run: id === undefined ? "" : await liveMark(store, id) };
    // The first is yielded too, so that nothing falls between the page's own first read and this one.
    if (now.store !== seen?.store) yield "store";
    else if (now.run !== seen.run) yield "run";
    seen = now;
  }
}

async function storeMark({ db }: Store): Promise<string> {
  const { rows } = await sql`select
    (select max(seq) from events) as last,
    (select count(*) from events where seq > (select max(seq) from events) - ${LATEST_EVENTS}) as latest,
    (select count(distinct root) from runs) as trees,
    (select count(*) from dismissals) as dismissals,
    (select count(*) from cleared) as cleared,
    (select max(id) from notes) as note`.execute(db);
  const schedules = await db.selectFrom("schedules").select("state").orderBy("name").execute();
  // A dismissal with a reason is written only to the repository.
  const scanned = await db.selectFrom("marks").select("repository").distinct().orderBy("repository").execute();
  const teamFiles = scanned.map(({ repository }) => readSmallFile(join(repository, TEAM_FILE)));
  return hashOf(JSON.stringify([rows, schedules, teamFiles]));
}

async function liveMark({ runs, drafts, home }: Store, id: string): Promise<string> {
  const own = await runs.find(id);
  if (own?.status !== "running") return "";
  const marks = [own, ...(await runs.below(id, ["running"]))].map(async (run) => {
    const folder = commandsFolder(home, run.id);
    const commands = namesInFolder(folder).map((name) => join(folder, name));
    const printed = commands
      .filter(isFolder)
      .map((command) => [readOutputEnd(command, 1).total, readOutcome(command)?.how]);
    return [(await drafts.find(run.id))?.text.length, printed];
  });
  return JSON.stringify(await Promise.all(marks));
}
