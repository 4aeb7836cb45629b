import { randomBytes } from "node:crypto";
import { OutlastError, oneLine, UsageError } from "#engine";
import type { Graph } from "../graph.js";
import { DETACHED } from "../store/repository.js";
import { addHome, currentPosition, followBranches, heldOn } from "./branches.js";
import type { CheckedDraft, Decision, DecisionDraft, DecisionLink } from "./decision.js";
import { addDecision, amendDecision, localDecisions, markShared, writeDurably } from "./local.js";
import { rankDecisions } from "./search.js";
import {
  amended,
  linksBeyond,
  SHARED_FOLDER,
  type SharedDecisions,
  type StoredDecision,
  sharedInWorktree,
  sharedOn,
} from "./shared.js";

export interface DecisionFilter {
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

/**
 * A repository's decisions: this clone's own, in its database, and those that are shared as files. Outlast deletes none,
 * and changes only their status, links and branches.
 */
export class DecisionLog {
  /** The shared files that the reads so far have had to leave out, each with the reason. */
  readonly problems = new Set<string>();

  constructor(private readonly graph: Graph) {}

  /** Recording the same `id` again changes nothing, so a call that a crash cut off can be repeated. */
  async record(draft: DecisionDraft, id: string = newDecisionId()): Promise<Decision> {
    const { db, repository } = this.graph;
    const fields = await this.check(draft);
    const place = await currentPosition(repository);
    const made = { ...fields, id, timestamp: new Date().toISOString(), commit_sha: place.commit };
    writeDurably(db, () => {
      if (addDecision(db, made)) addHome(this.graph, id, place);
    });
    return this.get(id);
  }

  /** The draft with its defaults and its links' whole ids, or a `UsageError`. */
  async check(draft: DecisionDraft): Promise<CheckedDraft> {
    const { data, error } = (await import("./decision.js")).draftSchema.safeParse(draft);
    if (error)
      throw new UsageError(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}.`).join(" "));
    if (data.chosen >= data.options.length)
      throw new UsageError(
        `There is no option ${data.chosen}: they are numbered from 0 to ${data.options.length - 1}.`,
      );
    return { ...data, links: await this.resolveLinks(data.links) };
  }

  /** The amendment of a decision that is shared in this working tree is shared too. */
  async amend(prefix: string, { status, links = [] }: Pick<DecisionDraft, "status" | "links">): Promise<Decision> {
    const { db, repository } = this.graph;
    const all = await this.everywhere();
    const decision = this.find(all, prefix);
    const { id, status_at } = decision;
    const resolved = await this.resolveLinks(links);
    for (const { kind, target } of resolved) {
      if (target === id) throw new UsageError("A decision cannot link to itself.");
      if (kind === "supersedes" && all.findIndex((each) => each.id === target) < all.indexOf(decision))
        throw new UsageError(`${id} cannot supersede ${target}, which came after it.`);
    }
    // After the status that it replaces, even if a teammate's clock is ahead.
    const timestamp = new Date(Math.max(Date.now(), status_at ? Date.parse(status_at) + 1 : 0)).toISOString();
    const amendment = { timestamp, status, links: resolved };

    if ((await this.sharedHere([id])).has(id)) {
      const { amendmentText, checkSharing, writeShared } = await import("./shared-files.js");
      await checkSharing(repository);
      writeShared(repository, amendmentText(id, amendment));
    } else if (!writeDurably(db, () => amendDecision(db, id, amendment)))
      throw new OutlastError(`${id} is shared on another branch. Amend it there, or \`--carry\` it here first.`);
    return this.get(id);
  }

  /** Writes to the working tree what it lacks of these decisions, and returns those that it wrote anything of. */
  async share(ids: readonly string[]): Promise<Decision[]> {
    const { db, repository } = this.graph;
    const { amendmentText, checkSharing, decisionText, writeShared } = await import("./shared-files.js");
    await checkSharing(repository);
    const shared = await this.sharedHere(ids);
    const written = new Set<string>();
    for (const decision of (await this.everywhere()).filter(({ id }) => ids.includes(id))) {
      const { id, status, status_at } = decision;
      const known = shared.get(id);
      const links = linksBeyond(known?.links ?? [], decision.links);
      const changed = known?.status !== status;
      if (known && !changed && links.length === 0) continue;
      const timestamp = (changed && status_at) || new Date().toISOString();
      writeShared(
        repository,
        known ? amendmentText(id, { timestamp, status: changed ? status : undefined, links }) : decisionText(decision),
      );
      writeDurably(db, () => markShared(db, id));
      written.add(id);
    }
    return (await this.list({ status: "all" })).filter(({ id }) => written.has(id));
  }

  /** Makes a branch's decisions, or one decision, hold here too, for a merge that left no trace. Returns the new ones. */
  async carry(source: string): Promise<Decision[]> {
    const { db, repository } = this.graph;
    const here = new Set((await this.on()).map(({ id }) => id));
    const all = await this.everywhere();
    const isId = !db.get("select 1 from decision_homes where branch = ?", source) && like(all, source).length > 0;
    const carried = (isId ? [this.find(all, source)] : await this.on(source)).filter(({ id }) => !here.has(id));
    const place = await currentPosition(repository);
    writeDurably(db, () => {
      for (const decision of carried.toReversed()) {
        addDecision(db, decision);
        addHome(this.graph, decision.id, place);
      }
    });
    return withSuccessors(await this.on()).filter(({ id }) => !here.has(id));
  }

  /** From any branch, by its id or a unique prefix. */
  async get(prefix: string): Promise<Decision> {
    const here = await this.on();
    const all = await this.everywhere();
    const { id } = this.find(all, prefix);
    return this.find(withSuccessors(like(here, id).length > 0 ? here : all), id);
  }

  /** Newest first, or best first in a search. */
  async list({ branch, allBranches, category, search, status }: DecisionFilter = {}): Promise<Decision[]> {
    const wanted = status ?? (search === undefined ? "active" : "all");
    if (allBranches) await followBranches(this.graph);
    const decisions = withSuccessors(await (allBranches ? this.everywhere({ report: true }) : this.on(branch))).filter(
      (decision) => (wanted === "all" || decision.status === wanted) && (!category || decision.category === category),
    );
    return search === undefined ? decisions : rankDecisions(this.graph.db, decisions, search);
  }

  /** Records carriers now, before git expires a reflog or prunes a commit. */
  async catchUp(): Promise<void> {
    if (!this.graph.db.get("select 1 from decisions")) return;
    await followBranches(this.graph);
    const { branch = DETACHED, commit } = await this.graph.repository.head();
    await heldOn(this.graph, branch, commit);
  }

  /** Those that apply on a branch, newest first. */
  private async on(named?: string): Promise<StoredDecision[]> {
    const { db, repository } = this.graph;
    if (!named && !db.get("select 1 from decisions"))
      return combined([], [this.report(await sharedInWorktree(repository))]);
    await followBranches(this.graph);
    const { branch = DETACHED, commit } = await repository.head();
    const isHere = !named || named === branch;
    const name = named || branch;
    const tip = isHere ? commit : await this.tipOf(name);
    const shared = isHere
      ? [await sharedInWorktree(repository)]
      : tip
        ? await sharedOn(repository, new Map([[name, tip]]))
        : [];
    const held = await heldOn(this.graph, name, tip);
    const own = localDecisions(db).filter(({ id }) => held.has(id) || shared[0]?.decisions.has(id));
    return combined(
      own,
      shared.map((each) => this.report(each)),
    );
  }

  /** Undefined for a deleted branch on which decisions were made. */
  private async tipOf(name: string): Promise<string | undefined> {
    const { db, repository } = this.graph;
    const tip = (await repository.branches()).get(name);
    return tip || db.get("select 1 from decision_homes where branch = ?", name) ? tip : repository.commitOf(name);
  }

  /** Those of every branch, newest first. Bad files on other branches are problems only with `report`. */
  private async everywhere({ report = false } = {}): Promise<StoredDecision[]> {
    const { db, repository } = this.graph;
    const [here, { branch }, branches] = await Promise.all([
      sharedInWorktree(repository),
      repository.head(),
      repository.branches(),
    ]);
    branches.delete(branch ?? "");
    const others = branches.size > 0 ? await sharedOn(repository, branches) : [];
    if (report) for (const each of others) this.report(each);
    return combined(localDecisions(db), [this.report(here), ...others]);
  }

  /** Refuses if a file of one of `ids` is bad, since what it says would be overruled unseen. */
  private async sharedHere(ids: readonly string[]): Promise<Map<string, StoredDecision>> {
    const { decisions, problems } = await sharedInWorktree(this.graph.repository);
    const bad = problems.find(({ path }) => ids.some((id) => path.startsWith(`${SHARED_FOLDER}/${id}`)));
    if (bad) throw new OutlastError(bad.message);
    return decisions;
  }

  private report(shared: SharedDecisions): SharedDecisions {
    for (const { message } of shared.problems) this.problems.add(message);
    return shared;
  }

  private async resolveLinks(links: readonly DecisionLink[]): Promise<DecisionLink[]> {
    const all = links.length > 0 ? await this.everywhere() : [];
    return Promise.all(
      links.map(async ({ kind, target }) => {
        const isCommit = kind === "implemented_in" || (kind === "reverted_by" && like(all, target).length === 0);
        return { kind, target: isCommit ? await this.graph.repository.commitOf(target) : this.find(all, target).id };
      }),
    );
  }

  private find<Found extends Decision>(decisions: readonly Found[], typed: string): Found {
    const prefix = typed.trim().toLowerCase();
    const [found, ...others] = like(decisions, prefix);
    const bad = prefix && [...this.problems].find((message) => message.startsWith(`${SHARED_FOLDER}/${prefix}`));
    if (!found) throw new OutlastError(bad || `No decision has the id ${oneLine(typed, 80)}.`);
    if (others.length > 0)
      throw new OutlastError(`${typed} could be ${[found, ...others.slice(0, 5)].map(({ id }) => id).join(" or ")}.`);
    return found;
  }
}

function like<Found extends Decision>(decisions: readonly Found[], prefix: string): Found[] {
  return prefix ? decisions.filter(({ id }) => id.startsWith(prefix)) : [];
}

/** A file's text stands over this clone's copy, and the first of `shared` over the rest. Unshared amendments count. */
function combined(own: StoredDecision[], shared: SharedDecisions[]): StoredDecision[] {
  const files = new Map(shared.toReversed().flatMap(({ decisions }) => [...decisions]));
  if (files.size === 0) return own;
  const all = own.map((copy) => {
    const { id, session_id, unshared } = copy;
    const file = files.get(id);
    files.delete(id);
    return file ? (unshared ?? []).reduce(amended, { ...file, session_id }) : copy;
  });
  return [...all, ...files.values()].sort((a, b) => Date.parse(b.timestamp) - Date.parse(a.timestamp));
}

/** With `superseded` computed among these. */
function withSuccessors(stored: readonly StoredDecision[]): Decision[] {
  const decisions = stored.map(({ status_at, unshared, ...decision }): Decision => decision);
  const byId = new Map(decisions.map((decision) => [decision.id, decision]));
  // A deferred or reversed decision supersedes nothing.
  for (const { id, links } of decisions.filter(({ status }) => status === "active").reverse())
    for (const { kind, target } of links) {
      const replaced = kind === "supersedes" && byId.get(target);
      if (replaced) Object.assign(replaced, { status: "superseded", superseded_by: id });
    }
  return decisions;
}
