/**
 * Users' own data, such as decisions, which every later release must open. Only ever append: the database's format is
 * the number of these that it has had.
 */
export const MIGRATIONS: readonly string[] = [
  // A decision's own fields are one JSON value, which gains only optional keys.
  `
  create table decisions (id text primary key, status text not null, record text not null);
  create table decision_links (
    decision text not null, kind text not null, target text not null, primary key (decision, kind, target));
  create table decision_homes (
    decision text not null, branch text not null, commit_id text, since integer not null, open integer not null);
  create table decision_carriers (decision text not null, commit_id text not null, primary key (decision, commit_id))`,
];

/**
 * What can be made again from the repository: each table's name, and the statements that create it.
 * These tables are dropped by `build`, and whenever their statements or the extractor's version change.
 */
export const CACHE: Readonly<Record<string, string>> = {
  blobs: `create table blobs (
    id integer primary key autoincrement, key text not null unique, problem text, symbols integer not null, facts blob)`,
  definitions: "create table definitions (name text, blob integer, primary key (name, blob)) without rowid",
  // A row for each blob, under the blob's id. It keeps the index and not the text.
  search: "create virtual table search using fts5(names, body, content='', contentless_delete=1, tokenize='ascii')",
  // Git's patch ids. `span` is a commit and the ancestor that it is compared with.
  patches: "create table patches (span text primary key, patch text) without rowid",
  // An integer for each node id, which is what `files` and `edges` hold.
  ids: "create table ids (id integer primary key, node text not null unique)",
  layers: `create table layers (
    id integer primary key, name text not null unique, commit_id text, fingerprint text, stats blob)`,
  // A row outside the base hides the base's row and edges for that file. One with no blob is a deletion.
  files: `create table files (
    layer integer, file integer, blob integer, digest text, reads blob, primary key (layer, file));
    create index files_by_blob on files (blob)`,
  edges: `create table edges (
    layer integer, file integer, source integer, kind integer, target integer, guess integer, line integer,
    primary key (layer, file, source, kind, target)) without rowid;
    create index edges_by_target on edges (target)`,
};
