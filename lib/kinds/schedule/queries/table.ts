import { addressesIn, echoesQuery, echoesRequest, OutlastError, type Run, type Site } from "#engine";
import type { Database, Tables } from "../../../store/schema.js";
import type { Store } from "../../../store/store.js";
import type { Definition, Schedule, WatchState } from "../model.js";

export function schedulesIn({ db, site }: Tables): StoredSchedules {
  return new StoredSchedules(db, site);
}

/** The source of truth for what is scheduled. Temporal's Schedules are a mirror of it. */
export class StoredSchedules {
  constructor(
    private readonly db: Database,
    private readonly site?: Site,
  ) {}

  /** This machine's. Names are unique among all the machines that share a store. */
  async all(): Promise<Schedule[]> {
    const rows = await this.db.selectFrom("schedules").select("state").orderBy("name").execute();
    return rows
      .map(({ state }) => JSON.parse(state) as Schedule)
      .filter(({ site }) => site?.machine === this.site?.machine);
  }

  async find(name: string): Promise<Schedule | undefined> {
    const row = await this.db.selectFrom("schedules").select("state").where("name", "=", name).executeTakeFirst();
    return row && (JSON.parse(row.state) as Schedule);
  }

  async get(name: string): Promise<Schedule> {
    const schedule = await this.find(name);
    if (!schedule) throw new OutlastError(`There is no schedule ${name}. \`outlast schedule ls\` lists them.`);
    if (schedule.site?.machine !== this.site?.machine)
      throw new OutlastError(`The schedule ${name} belongs to ${schedule.site?.host}, so manage it there.`);
    return schedule;
  }

  async create(definition: Definition, now: number): Promise<Schedule> {
    const schedule: Schedule = {
      ...definition,
      site: this.site,
      ...{ created_at: now, counted_to: now, paused: null, owed: [], beat: null, last: null },
      ...{ beats: 0, skipped: 0, failures: 0, spend: { day: "", day_usd: 0, total_usd: 0 } },
    };
    await this.db
      .insertInto("schedules")
      .values({ name: schedule.name, state: JSON.stringify(schedule) })
      .execute();
    return schedule;
  }

  /** `schedule` must have been read in this transaction. */
  async save(schedule: Schedule): Promise<Schedule> {
    const state = JSON.stringify(schedule);
    await this.db.updateTable("schedules").set({ state }).where("name", "=", schedule.name).execute();
    return schedule;
  }

  async delete(name: string): Promise<void> {
    await this.db.deleteFrom("schedules").where("name", "=", name).execute();
  }

  /** What a watch last reported on, and what its open beat has found instead, if that differs. */
  async watchStates(name: string): Promise<{ seen?: WatchState; found?: WatchState }> {
    const query = this.db.selectFrom("schedules").select(["seen", "found"]).where("name", "=", name);
    const { seen, found } = (await query.executeTakeFirst()) ?? {};
    return { seen: seen ? JSON.parse(seen) : undefined, found: found ? JSON.parse(found) : undefined };
  }

  /** A beat's first read wins, so that every attempt reports the same change. */
  async keepFound(name: string, state: WatchState): Promise<void> {
    const update = this.db.updateTable("schedules").set({ found: JSON.stringify(state) });
    await update.where("name", "=", name).where("found", "is", null).execute();
  }

  /** A change that was not reported is found again by the next beat. */
  async settleFound(name: string, reported: boolean): Promise<void> {
    const update = this.db.updateTable("schedules").where("name", "=", name).where("found", "is not", null);
    await update.set(({ ref }) => ({ found: null, ...(reported && { seen: ref("found") }) })).execute();
  }
}

/** In the page or the search results whose change a beat's agent is shown. */
export async function watchedAddresses(store: Store, run: Run): Promise<string[]> {
  if (run.kind !== "beat") return [];
  const { task, schedule } = await store.journal.setupOf(run);
  if (task.kind !== "url" && task.kind !== "search") return [];
  const found = Object.values((await schedulesIn(store).watchStates(schedule)).found ?? {}).flatMap(addressesIn);
  return found.filter(
    (link) => !(task.kind === "url" ? echoesRequest(link, new URL(task.target)) : echoesQuery(link, task.target)),
  );
}
