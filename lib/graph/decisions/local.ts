// The decisions in this clone's own database.
import type { GraphDatabase } from "../store/database.js";
import type { DecisionLink } from "./decision.js";
import type { Amendment, StoredDecision } from "./shared.js";

type Derived = "branch" | "superseded_by";

/** Newest first. */
export function localDecisions(db: GraphDatabase): StoredDecision[] {
  const linksOf = (id: string): DecisionLink[] =>
    db.all<DecisionLink>("select kind, target from decision_links where decision = ?", id).map((link) => ({ ...link }));
  return db
    .all<Pick<StoredDecision, "id" | "status" | "branch"> & { record: string }>(
      `select *, (select branch from decision_homes where decision = id order by rowid) as branch
       from decisions order by rowid desc`,
    )
    .map(({ id, branch, status, record }) => ({
      id,
      branch,
      ...JSON.parse(record),
      status,
      superseded_by: null,
      links: linksOf(id),
    }));
}

/** Returns false, and changes nothing, if the id is there already. */
export function addDecision(
  db: GraphDatabase,
  decision: Omit<StoredDecision, Derived> & Partial<StoredDecision>,
): boolean {
  const { id, status, links, superseded_by, file, ...record } = decision;
  if (db.get("select 1 from decisions where id = ?", id)) return false;
  db.run("insert into decisions values (?, ?, ?)", id, status, JSON.stringify(record));
  addLinks(db, id, links);
  return true;
}

/** Returns false if there is no such decision. */
export function amendDecision(db: GraphDatabase, id: string, amendment: Amendment): boolean {
  const [stored] = db.column<string>("select record from decisions where id = ?", id);
  if (!stored) return false;
  const { timestamp, status, links } = amendment;
  const record: Partial<StoredDecision> = JSON.parse(stored);
  record.unshared = [...(record.unshared ?? []), amendment];
  if (status) record.status_at = timestamp;
  db.run(
    "update decisions set status = coalesce(?, status), record = ? where id = ?",
    status ?? null,
    JSON.stringify(record),
    id,
  );
  addLinks(db, id, links);
  return true;
}

/** From now on its files speak for all that the copy holds, so an edit of them is not overruled. */
export function markShared(db: GraphDatabase, id: string): void {
  db.run("update decisions set record = json_remove(record, '$.unshared') where id = ?", id);
}

/** Unlike the graph, a decision cannot be made again, so it must be on the disk before anyone is told of it. */
export function writeDurably<Result>(db: GraphDatabase, work: () => Result): Result {
  db.exec("pragma synchronous = full");
  return db.transaction(work);
}

function addLinks(db: GraphDatabase, id: string, links: readonly DecisionLink[]): void {
  for (const { kind, target } of links)
    db.run("insert or ignore into decision_links values (?, ?, ?)", id, kind, target);
}
