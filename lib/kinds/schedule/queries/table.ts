import { addressesIn, echoesQuery, echoesRequest, OutlastError, type Run, type Site } from "#engine";
import { hashOf } from "../../../store/blobs.js";
import type { Database, Tables } from "../../../store/schema.js";
import type { Store } from "../../../store/store.js";
import { type Definition, keyOf, type Schedule, type WatchState } from "../model.js";
import { type Asking, repositoryOf, scheduleMeant } from "./names.js";

export function schedulesIn({ db, site }: Tables): StoredSchedules {
  return new StoredSchedules(db, site);
}

/** The source of truth for what is scheduled. Temporal's Schedules are a mirror of it. A row's `name` is its key. */
export class StoredSchedules {
  constructor(
    private readonly db: Database,
    private readonly site?: Site,
  ) {}

  /** This machine's. */
  async all(): Promise<Schedule[]> {
    return (await this.ofEveryMachine()).filter(({ site }) => site?.machine === this.site?.machine);
  }

  async find(key: string): Promise<Schedule | undefined> {
    const row = await this.db.selectFrom("schedules").select("state").where("name", "=", key).executeTakeFirst();
    return row && (JSON.parse(row.state) as Schedule);
  }

  /** The one of this machine that a person means by `name`. */
  async get(name: string, asking: Asking): Promise<Schedule> {
    const schedule = scheduleMeant(name, await this.all(), asking);
    if (schedule) return schedule;
    const remote = (await this.ofEveryMachine()).find((other) => other.name === name);
    if (remote) throw new OutlastError(`The schedule ${name} belongs to ${remote.site?.host}, so manage it there.`);
    throw new OutlastError(`There is no schedule ${name}. \`outlast schedule ls\` lists them.`);
  }

  /** The one that a new schedule would share its name and its repository with. */
  async namesake(definition: Definition): Promise<Schedule | undefined> {
    const repository = repositoryOf(definition);
    return (await this.all()).find((other) => other.name === definition.name && repositoryOf(other) === repository);
  }

  async create(definition: Definition, now: number): Promise<Schedule> {
    const { name, repository } = definition;
    let key: string | undefined;
    while (await this.find(key ?? name))
      key = `${name}.${hashOf(JSON.stringify([this.site?.machine, repository, key])).slice(0, 6)}`;
    const schedule: Schedule = {
      ...definition,
      key,
      site: this.site,
      ...{ created_at: now, counted_to: now, paused: null, owed: [], beat: null, last: null },
      ...{ beats: 0, skipped: 0, failures: 0, spend: { day: "", day_usd: 0, total_usd: 0 } },
    };
    await this.db
      .insertInto("schedules")
      .values({ name: keyOf(schedule), state: JSON.stringify(schedule) })
      .execute();
    return schedule;
  }

  /** `schedule` must have been read in this transaction. */
  async save(schedule: Schedule): Promise<Schedule> {
    const state = JSON.stringify(schedule);
    await this.db.updateTable("schedules").set({ state }).where("name", "=", keyOf(schedule)).execute();
    return schedule;
  }

  async delete(key: string): Promise<void> {
    await this.db.deleteFrom("schedules").where("name", "=", key).execute();
  }

  /** What a watch last reported on, and what its open beat has found instead, if that differs. */
  async watchStates(key: string): Promise<{ seen?: WatchState; found?: WatchState }> {
    const query = this.db.selectFrom("schedules").select(["seen", "found"]).where("name", "=", key);
    const { seen, found } = (await query.executeTakeFirst()) ?? {};
    return { seen: seen ? JSON.parse(seen) : undefined, found: found ? JSON.parse(found) : undefined };
  }

  /** A beat's first read wins, so that every attempt reports the same change. */
  async keepFound(key: string, state: WatchState): Promise<void> {
    const update = this.db.updateTable("schedules").set({ found: JSON.stringify(state) });
    await update.where("name", "=", key).where("found", "is", null).execute();
  }

  /** A change that was not reported is found again by the next beat. */
  async settleFound(key: string, reported: boolean): Promise<void> {
    const update = this.db.updateTable("schedules").where("name", "=", key).where("found", "is not", null);
    await update.set(({ ref }) => ({ found: null, ...(reported && { seen: ref("found") }) })).execute();
  }

  private async ofEveryMachine(): Promise<Schedule[]> {
    const rows = await this.db.selectFrom("schedules").select("state").orderBy("name").execute();
    return rows.map(({ state }) => JSON.parse(state) as Schedule);
  }
}

/** In the page or the search results whose change a beat's agent is shown. */
export async function watchedAddresses(store: Store, run: Run): Promise<string[]> {
  if (run.kind !== "beat") return [];
  const { task, schedule, key = schedule } = await store.journal.setupOf(run);
  if (task.kind !== "url" && task.kind !== "search") return [];
  const found = Object.values((await schedulesIn(store).watchStates(key)).found ?? {}).flatMap(addressesIn);
  return found.filter(
    (link) => !(task.kind === "url" ? echoesRequest(link, new URL(task.target)) : echoesQuery(link, task.target)),
  );
}
