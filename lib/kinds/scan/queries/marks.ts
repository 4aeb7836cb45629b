import { hashOf } from "../../../store/blobs.js";
import type { Database, Tables } from "../../../store/schema.js";
import type { Dismissal, ScanSetup, Tracked } from "../model.js";

export interface Mark {
  setup: ScanSetup;
  /** All up to it has been reviewed. It is null until a first scan finishes. */
  commit: string | null;
  /** The commit that the findings' lines are of, if that is not `commit`. */
  at?: string;
  /** The keys of the pieces beyond `commit` that unfinished scans have reviewed. */
  reviewed?: string[];
  findings: Tracked[];
  /** The team's patterns for the files that were passed over on the way to `commit`. */
  ignored?: string[];
}

export function findingsCommit(mark: Mark | undefined): string | null {
  return mark?.at ?? mark?.commit ?? null;
}

export function digestOf(mark: Mark | undefined): string {
  return hashOf(JSON.stringify(mark ?? null));
}

/** One path is a different repository on each machine. */
export function repositoryKey(machine: string | undefined, repository: string): string {
  return machine ? `${machine}:${repository}` : repository;
}

export function marksIn({ db, site }: Tables): Marks {
  return new Marks(db, site?.machine);
}

/** What scans remember. It belongs to no run, so removing runs leaves it. */
export class Marks {
  constructor(
    private readonly db: Database,
    private readonly machine?: string,
  ) {}

  /** A scan with `since` has none. */
  async of(setup: ScanSetup): Promise<Mark | undefined> {
    if (setup.since) return undefined;
    const query = this.db.selectFrom("marks").select("state").where("key", "=", this.keyOf(setup));
    const row = await query.executeTakeFirst();
    return row && (JSON.parse(row.state) as Mark);
  }

  /** One of `coming` takes the place of the mark that it will replace. */
  async in(repository: string, coming: readonly Mark[] = []): Promise<Mark[]> {
    const query = this.db
      .selectFrom("marks")
      .select("state")
      .where("repository", "=", repositoryKey(this.machine, repository));
    const stored = (await query.orderBy("key").execute()).map(({ state }) => JSON.parse(state) as Mark);
    const all = [...stored, ...coming.filter(({ setup }) => setup.repository === repository)];
    return [...new Map(all.map((mark) => [this.keyOf(mark.setup), mark])).values()];
  }

  /** Those of this machine that have a mark. */
  async repositories(): Promise<string[]> {
    const rows = await this.db.selectFrom("marks").select("repository").distinct().orderBy("repository").execute();
    const own = repositoryKey(this.machine, "");
    return rows.flatMap(({ repository }) => (repository.startsWith(`${own}/`) ? repository.slice(own.length) : []));
  }

  async move(mark: Mark): Promise<void> {
    const state = JSON.stringify(mark);
    await this.db
      .insertInto("marks")
      .values({ key: this.keyOf(mark.setup), repository: repositoryKey(this.machine, mark.setup.repository), state })
      .onConflict((conflict) => conflict.column("key").doUpdateSet({ state }))
      .execute();
  }

  /** The next scan reads all that came after `commit`. The findings stay. */
  async set(setup: ScanSetup, commit: string): Promise<void> {
    const mark = await this.of(setup);
    await this.move({
      setup,
      commit,
      at: findingsCommit(mark) ?? commit,
      findings: mark?.findings ?? [],
    });
  }

  async dismissed(repository: string): Promise<Map<string, Dismissal | undefined>> {
    const query = this.db
      .selectFrom("dismissals")
      .selectAll()
      .where("repository", "=", repositoryKey(this.machine, repository));
    const rows = await query.execute();
    return new Map(rows.map(({ fingerprint, finding }) => [fingerprint, finding ? JSON.parse(finding) : undefined]));
  }

  async dismiss(repository: string, dismissal: Dismissal): Promise<void> {
    const finding = JSON.stringify(dismissal);
    await this.db
      .insertInto("dismissals")
      .values({ repository: repositoryKey(this.machine, repository), fingerprint: dismissal.fingerprint, finding })
      .onConflict((conflict) => conflict.columns(["repository", "fingerprint"]).doUpdateSet({ finding }))
      .execute();
  }

  async restore(repository: string, fingerprint: string): Promise<void> {
    const all = this.db.deleteFrom("dismissals").where("repository", "=", repositoryKey(this.machine, repository));
    await all.where("fingerprint", "=", fingerprint).execute();
  }

  private keyOf({ repository, folder, remote, branch, preset, prompt }: ScanSetup): string {
    return hashOf(JSON.stringify([repositoryKey(this.machine, repository), folder, remote, branch, preset, prompt]));
  }
}
