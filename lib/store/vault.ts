import { join } from "node:path";
import { type Kysely, sql } from "kysely";
import { messageOf, OutlastError, termsOf } from "#engine";
import { type Home, privateFolder } from "../system/home.js";
import { hashOf } from "./blobs.js";
import { openSqlite, truncateLog } from "./sqlite.js";

/** The vault's format is the number of these that it has had. */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    "create table documents (id text primary key, title text not null, url text, tags text not null, filed_at integer not null)",
    "create table sections (id integer primary key, document text not null, number integer not null, trail text not null, text text not null, unique (document, number))",
    "create virtual table words using fts5 (label, body, tokenize = 'porter unicode61')",
    // Otherwise the index keeps a forgotten document's words until it next merges.
    "insert into words (words, rank) values ('secure-delete', 1)",
  ],
];

/** How much more a word counts in a title, a tag or a heading. */
const LABEL_WEIGHT = 3;
const MAX_QUERY_WORDS = 32;

export interface VaultDocument {
  id: string;
  title: string;
  /** Null for a note. */
  url: string | null;
  tags: string;
  filed_at: number;
}

export interface Section {
  /** The headings that lead to it, outermost first. */
  trail: string[];
  /** A document's sections, joined, are its text. */
  text: string;
}

export interface SectionRef {
  document: string;
  /** From 1. */
  number: number;
}

interface NewDocument extends Omit<VaultDocument, "id"> {
  /** A later document with the same key replaces this one. */
  key: string;
  sections: readonly Section[];
}

interface Tables {
  documents: VaultDocument;
  sections: SectionRef & { id?: number; trail: string; text: string };
  words: { rowid: number; label: string; body: string };
}

/** What agents have read and noted, across runs. It is a file of its own, so it is the same whatever holds the journal. */
export class Vault {
  private static queue: Promise<unknown> = Promise.resolve();

  private constructor(private readonly db: Kysely<Tables>) {}

  /** Serialized within a process, so that no write falls between the reads of one use. */
  static using<Result>(home: Home, work: (vault: Vault) => Promise<Result>): Promise<Result> {
    const result = Vault.queue.then(async () =>
      work(new Vault(await open(join(privateFolder(home.data), "vault.db")))),
    );
    Vault.queue = result.catch(() => undefined);
    return result;
  }

  /** Returns the document's id. */
  async file({ key, sections, ...about }: NewDocument): Promise<string> {
    const document = `m${hashOf(key).slice(0, 10)}`;
    await this.db.transaction().execute(async (db) => {
      await remove(db, document);
      await db
        .insertInto("documents")
        .values({ id: document, ...about })
        .execute();
      for (const [index, { trail, text }] of sections.entries()) {
        const row = { document, number: index + 1, trail: JSON.stringify(trail), text };
        const { insertId } = await db.insertInto("sections").values(row).executeTakeFirstOrThrow();
        const label = indexText([about.title, about.tags, ...trail].join(" "));
        await db
          .insertInto("words")
          .values({ rowid: Number(insertId), label, body: indexText(text) })
          .execute();
      }
    });
    return document;
  }

  async forget(document: string): Promise<void> {
    await this.db.transaction().execute((db) => remove(db, document));
    // The write-ahead log still holds the deleted text.
    await truncateLog(this.db);
  }

  find(id: string): Promise<VaultDocument | undefined> {
    return this.db.selectFrom("documents").selectAll().where("id", "=", id).executeTakeFirst();
  }

  /** Newest first. */
  documents(): Promise<VaultDocument[]> {
    return this.db.selectFrom("documents").selectAll().orderBy("filed_at", "desc").orderBy("id").execute();
  }

  async sections(document: string, from = 1, to = Number.MAX_SAFE_INTEGER): Promise<Array<Section & SectionRef>> {
    const rows = await this.db
      .selectFrom("sections")
      .select(["document", "number", "trail", "text"])
      .where((row) => row("document", "=", document).and(row.between("number", from, to)))
      .orderBy("number")
      .execute();
    return rows.map((row) => ({ ...row, trail: JSON.parse(row.trail) as string[] }));
  }

  /** The sections that have any of the query's words, best first by BM25. */
  async search(query: string, limit: number, documents?: readonly string[]): Promise<SectionRef[]> {
    // Quoted, so that nothing in a query is FTS5's own syntax.
    const words = [...new Set(termsOf(query))].slice(0, MAX_QUERY_WORDS).map((word) => `"${word}"`);
    if (words.length === 0) return [];
    const among = documents
      ? sql`and +rowid in (select id from sections where document in (${sql.join(documents)}))`
      : sql``;
    const { rows } = await sql<SectionRef>`
      select document, number from (
        select rowid, bm25(words, ${LABEL_WEIGHT}, 1) as score from words
        where words match ${words.join(" OR ")} ${among} order by score limit ${limit}
      ) as best join sections on sections.id = best.rowid order by score, id`.execute(this.db);
    return rows;
  }
}

/** FTS5's tokenizers do not split scripts that are written without spaces. */
function indexText(text: string): string {
  return termsOf(text).join(" ");
}

async function remove(db: Kysely<Tables>, document: string): Promise<void> {
  await sql`delete from words where rowid in (select id from sections where document = ${document})`.execute(db);
  await db.deleteFrom("sections").where("document", "=", document).execute();
  await db.deleteFrom("documents").where("id", "=", document).execute();
}

const connections = new Map<string, Kysely<Tables>>();

/** The format is checked at each use, since a newer Outlast may have migrated the file meanwhile. */
async function open(path: string): Promise<Kysely<Tables>> {
  try {
    const db = connections.get(path) ?? openSqlite<Tables>(path);
    connections.set(path, db);
    await sql`pragma secure_delete = on`.execute(db);
    if ((await formatOf(db)) !== MIGRATIONS.length) await db.transaction().execute((db) => migrate(db, path));
    return db;
  } catch (error) {
    if (error instanceof OutlastError) throw error;
    throw new OutlastError(
      `${path} cannot be opened: ${messageOf(error)}. To start an empty vault, stop the service and move vault.db* away.`,
    );
  }
}

async function formatOf(db: Kysely<Tables>): Promise<number> {
  return (await sql<{ user_version: number }>`pragma user_version`.execute(db)).rows[0]?.user_version ?? 0;
}

async function migrate(db: Kysely<Tables>, path: string): Promise<void> {
  const format = await formatOf(db);
  if (format > MIGRATIONS.length)
    throw new OutlastError(`${path} has format ${format}, from a newer Outlast. Upgrade Outlast to open it.`);
  for (const statement of MIGRATIONS.slice(format).flat()) await sql.raw(statement).execute(db);
  await sql.raw(`pragma user_version = ${MIGRATIONS.length}`).execute(db);
}
