import { randomBytes } from "node:crypto";
import { OutlastError, oneLine, UsageError } from "#engine";
import type { Graph } from "../graph.js";
import { termsFor } from "../search/question.js";
import { searchTerms } from "../search/terms.js";
import type { GraphDatabase } from "../store/database.js";
import { DETACHED } from "../store/repository.js";
import { addHome, currentPosition, followBranches, heldOn } from "./branches.js";
import type { Decision, DecisionDraft, DecisionLink } from "./decision.js";

interface DecisionFilter {
  /** By default, the one checked out. It may have been deleted. */
  branch?: string;
  allBranches?: boolean;
  category?: Decision["category"];
  /** By default `active`, or `all` in a search. */
  status?: Decision["status"] | "all";
  search?: string;
}

export function newDecisionId(): string {
  return randomBytes(6).toString("hex");
}

/** A repository's decisions. None is ever deleted, and only its status, links and branches change. */
export class DecisionLog {
  constructor(private readonly graph: Graph) {}

  /** Recording the same `id` again changes nothing, so a call that a crash cut off can be repeated. */
  async record(draft: DecisionDraft, id: string = newDecisionId()): Promise<Decision> {
    const { db, repository } = this.graph;
    const { status, links, ...fields } = await this.check(draft);
    const place = await currentPosition(repository);
    const record = JSON.stringify({ ...fields, timestamp: new Date().toISOString(), commit_sha: place.commit });
    this.write(() => {
      if (db.get("select 1 from decisions where id = ?", id)) return;
      db.run("insert into decisions values (?, ?, ?)", id, status, record);
      addHome(this.graph, id, place);
      this.link(id, links);
    });
    return this.get(id);
  }

  /** The draft with its defaults and its links' whole ids, or a `UsageError`. */
  async check(draft: DecisionDraft): Promise<Required<DecisionDraft> & Pick<Decision, "links" | "options">> {
    const { data, error } = (await import("./decision.js")).draftSchema.safeParse(draft);
    if (error)
      throw new UsageError(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}.`).join(" "));
    if (data.chosen >= data.options.length)
      throw new UsageError(
        `There is no option ${data.chosen}: they are numbered from 0 to ${data.options.length - 1}.`,
      );
    return { ...data, links: await this.resolveLinks(data.links) };
  }

  async amend(prefix: string, { status, links = [] }: Pick<DecisionDraft, "status" | "links">): Promise<Decision> {
    const id = this.idOf(prefix);
    const resolved = await this.resolveLinks(links);
    this.write(() => {
      if (status) this.graph.db.run("update decisions set status = ? where id = ?", status, id);
      this.link(id, resolved);
    });
    return this.get(id);
  }

  /** Makes a branch's decisions, or one decision, hold here too, for a merge that left no trace. Returns the new ones. */
  async carry(source: string): Promise<Decision[]> {
    const here = await this.heldIds();
    const isBranch = this.graph.db.get("select 1 from decision_homes where branch = ?", source);
    const isId = !isBranch && this.idsLike(source).length > 0;
    const ids = [...(isId ? [this.idOf(source)] : await this.heldIds(source))].filter((id) => !here.has(id));
    const place = await currentPosition(this.graph.repository);
    this.write(() => {
      for (const id of ids) addHome(this.graph, id, place);
    });
    return this.read(new Set([...here, ...ids])).filter(({ id }) => ids.includes(id));
  }

  /** From any branch, by its id or a unique prefix. */
  async get(prefix: string): Promise<Decision> {
    const id = this.idOf(prefix);
    const here = await this.heldIds();
    return this.read(here.has(id) ? here : undefined).find((decision) => decision.id === id) as Decision;
  }

  /** Newest first, or best first in a search. */
  async list({ branch, allBranches, category, search, status }: DecisionFilter = {}): Promise<Decision[]> {
    const wanted = status ?? (search === undefined ? "active" : "all");
    if (allBranches) await followBranches(this.graph);
    const decisions = this.read(allBranches ? undefined : await this.heldIds(branch)).filter(
      (decision) => (wanted === "all" || decision.status === wanted) && (!category || decision.category === category),
    );
    return search === undefined ? decisions : rankDecisions(this.graph.db, decisions, search);
  }

  /** Records carriers now, before git expires a reflog or prunes a commit. */
  async catchUp(): Promise<void> {
    await this.heldIds();
  }

  private async heldIds(named?: string): Promise<Set<string>> {
    const { db, repository } = this.graph;
    if (!db.get("select 1 from decisions")) return new Set();
    await followBranches(this.graph);
    const { branch = DETACHED, commit } = await repository.head();
    if (!named || named === branch) return heldOn(this.graph, branch, commit);
    const tip = (await repository.branches()).get(named);
    if (!tip && db.get("select 1 from decision_homes where branch = ?", named))
      return heldOn(this.graph, named, undefined);
    return heldOn(this.graph, named, tip ?? (await repository.commitOf(named)));
  }

  /** Only the decisions in `among`, with `superseded` computed among those. */
  private read(among?: Set<string>): Decision[] {
    const { db } = this.graph;
    const rows = db
      .all<Pick<Decision, "id" | "status" | "branch"> & { record: string }>(
        `select *, (select branch from decision_homes where decision = id order by rowid) as branch
         from decisions order by rowid desc`,
      )
      .filter(({ id }) => among?.has(id) ?? true);
    const linksOf = (id: string): DecisionLink[] =>
      db
        .all<DecisionLink>("select kind, target from decision_links where decision = ?", id)
        .map((link) => ({ ...link }));
    const decisions = rows.map(({ id, branch, status, record }): Decision => {
      return { id, branch, ...JSON.parse(record), status, superseded_by: null, links: linksOf(id) };
    });
    const byId = new Map(decisions.map((decision) => [decision.id, decision]));
    // A deferred or reversed decision supersedes nothing.
    for (const { id, links } of decisions.filter(({ status }) => status === "active").reverse())
      for (const { kind, target } of links) {
        const replaced = kind === "supersedes" && byId.get(target);
        if (replaced) Object.assign(replaced, { status: "superseded", superseded_by: id });
      }
    return decisions;
  }

  private link(id: string, links: readonly DecisionLink[]): void {
    const { db } = this.graph;
    const order = (of: string): number => db.column<number>("select rowid from decisions where id = ?", of)[0] ?? 0;
    for (const { kind, target } of links) {
      if (target === id) throw new UsageError("A decision cannot link to itself.");
      if (kind === "supersedes" && order(target) > order(id))
        throw new UsageError(`${id} cannot supersede ${target}, which came after it.`);
      db.run("insert or ignore into decision_links values (?, ?, ?)", id, kind, target);
    }
  }

  private resolveLinks(links: readonly DecisionLink[]): Promise<DecisionLink[]> {
    return Promise.all(
      links.map(async ({ kind, target }) => {
        const isCommit = kind === "implemented_in" || (kind === "reverted_by" && this.idsLike(target).length === 0);
        return { kind, target: isCommit ? await this.graph.repository.commitOf(target) : this.idOf(target) };
      }),
    );
  }

  private idsLike(prefix: string): string[] {
    return prefix ? this.graph.db.column("select id from decisions where instr(id, ?) = 1", prefix) : [];
  }

  private idOf(prefix: string): string {
    const [id, ...others] = this.idsLike(prefix.trim().toLowerCase());
    if (!id) throw new OutlastError(`No decision has the id ${oneLine(prefix, 80)}.`);
    if (others.length > 0) throw new OutlastError(`${prefix} could be ${[id, ...others.slice(0, 5)].join(" or ")}.`);
    return id;
  }

  /** Unlike the graph, a decision cannot be made again, so it must be on the disk before anyone is told of it. */
  private write(work: () => void): void {
    this.graph.db.exec("pragma synchronous = full");
    this.graph.db.transaction(work);
  }
}

/** Best first. The index is rebuilt for each search, so it always matches the current tokenizer. */
function rankDecisions(db: GraphDatabase, decisions: readonly Decision[], words: string): Decision[] {
  const terms = termsFor(words);
  db.exec(`create virtual table if not exists temp.decision_text using fts5(question, rest, tokenize='ascii');
    delete from decision_text`);
  for (const [index, { question, options, rationale, category, context_files }] of decisions.entries()) {
    const choices = options.flatMap(({ label, description, pros = [], cons = [] }) => [label, description, pros, cons]);
    const rest = [choices, rationale, category, context_files].flat(2).join(" ");
    const columns = [question, rest].map((text) => searchTerms(text).body);
    db.run("insert into decision_text (rowid, question, rest) values (?, ?, ?)", index, ...columns);
  }

  const scores = new Map<number, number>();
  for (const [term, weight] of terms) {
    const rows = db.all<{ rowid: number; score: number }>(
      "select rowid, -bm25(decision_text, 3, 1) as score from decision_text where decision_text match ?",
      // A whole word also finds the longer ones that it begins: auth finds authentication.
      weight === 1 ? `"${term}"*` : `"${term}"`,
    );
    for (const { rowid, score } of rows) scores.set(rowid, (scores.get(rowid) ?? 0) + score * weight);
  }
  return [...scores].sort(([a, x], [b, y]) => y - x || a - b).flatMap(([index]) => decisions[index] ?? []);
}
