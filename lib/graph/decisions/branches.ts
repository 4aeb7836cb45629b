// A decision applies on its home branch, where it was made, and on any branch that contains one of its carriers: the home
// branch's commits since the decision, and copies of them. This is computed from git on each read, since hooks can be missed.
import type { Graph } from "../graph.js";
import { DETACHED, type Repository } from "../store/repository.js";
import { copiesIn, revList } from "./patches.js";
import { type BranchCommit, commitsMade, isCreation, reflogs, renamesIn } from "./reflog.js";

/**
 * How many of a branch's latest commits one read records as carriers. On the trunk it is also a decision's total: later
 * commits descend from these, and without a cap every commit would be added to every decision.
 */
const MAX_CARRIERS = 50;

export interface BranchPosition {
  branch: string;
  commit: string | null;
  /** Whether the commit is the branch's own. The fork point is no carrier, or the decision would apply to the parent branch. */
  carries: boolean;
}

interface HomeRow {
  rowid: number;
  decision: string;
  branch: string;
  commit_id: string | null;
  since: number;
}

/** The branch that others are merged into. */
export async function trunkOf(repository: Repository): Promise<string | undefined> {
  const [[remote], branches] = await Promise.all([
    repository.lines(["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/origin/HEAD"]),
    repository.branches(),
  ]);
  return remote || ["main", "master", "trunk"].find((name) => branches.has(name));
}

export async function currentPosition(repository: Repository): Promise<BranchPosition> {
  const [{ branch = DETACHED, commit }, trunk] = await Promise.all([repository.head(), trunkOf(repository)]);
  if (!commit || branch === DETACHED || branch === trunk) return { branch, commit: commit ?? null, carries: true };

  const ref = `refs/heads/${branch}`;
  const [holders, logs] = await Promise.all([
    repository.lines(["for-each-ref", "--format=%(refname)", `--contains=${commit}`, "refs/heads", "refs/remotes"]),
    reflogs(repository, [ref]),
  ]);
  const others = holders.map((name) => name.replace(/^refs\/(heads|remotes\/[^/]+)\//, "")).filter((n) => n !== branch);
  const unmoved = isCreation(logs.get(ref)?.findLast((entry) => renamesIn([entry]).length === 0));
  return { branch, commit, carries: !others.some((name) => name === trunk || unmoved) };
}

export function addHome(graph: Graph, decision: string, { branch, commit, carries }: BranchPosition): void {
  const [since, open] = [Math.floor(Date.now() / 1000), Number(branch !== DETACHED)];
  graph.db.run("insert into decision_homes values (?, ?, ?, ?, ?)", decision, branch, commit, since, open);
  if (commit && carries) addCarrier(graph, decision, commit);
}

/** Follows renames, notes new commits, and closes the homes whose branch is gone, so that its name can be used again. */
export async function followBranches(graph: Graph): Promise<void> {
  const { db, repository } = graph;
  const homes = db.all<HomeRow>("select rowid, * from decision_homes where open");
  if (homes.length === 0) return;
  const [head, branches, trunk] = await Promise.all([repository.head(), repository.branches(), trunkOf(repository)]);
  const refs = [...branches.keys()].map((name) => `refs/heads/${name}`);
  const logs = await reflogs(repository, head.commit ? ["HEAD", ...refs] : refs);
  const logOf = (branch: string) => logs.get(`refs/heads/${branch}`) ?? [];
  const madeHere = commitsMade(logs.get("HEAD") ?? [], head.branch ?? DETACHED);
  const renames = [...logs.values()].map(renamesIn);

  const changes = homes.map((home) => {
    const renamed = renames.map((log) =>
      log.reduce((name, { from, to, at }) => (name === from && at >= home.since ? to : name), home.branch),
    );
    const branch = renamed.findLast((name) => name !== home.branch) ?? home.branch;
    const [first] = logOf(branch);
    const remade = isCreation(first) && first.at > home.since ? first.at : Infinity;
    const later = (made: BranchCommit[]): string[] =>
      made
        .slice(made.findIndex(({ commit }) => commit === home.commit_id) + 1)
        .filter((entry) => entry.branch === branch && entry.at >= home.since && entry.at < remade)
        .map(({ commit }) => commit);
    const known = new Set(db.column("select commit_id from decision_carriers where decision = ?", home.decision));
    const isSettled = branch === trunk && known.size >= MAX_CARRIERS;
    const made = isSettled ? [] : [...later(madeHere), ...later(commitsMade(logOf(branch), branch))];
    const commits = made.slice(-MAX_CARRIERS).filter((commit) => !known.has(commit));
    return { home, branch, commits, open: (branches.has(branch) || branch === head.branch) && remade === Infinity };
  });

  const due = changes.filter(
    ({ home, branch, commits, open }) => !open || branch !== home.branch || commits.length > 0,
  );
  if (due.length === 0) return;
  db.transaction(() => {
    for (const { home, branch, commits, open } of due) {
      db.run("update decision_homes set branch = ?, open = ? where rowid = ?", branch, Number(open), home.rowid);
      for (const commit of commits) addCarrier(graph, home.decision, commit);
    }
  });
}

/** The ids of the decisions that apply on a branch whose tip is `tip`. A deleted branch has only those made on it. */
export async function heldOn(graph: Graph, branch: string, tip: string | undefined): Promise<Set<string>> {
  const { db } = graph;
  const held = new Set(
    db.column<string>("select decision from decision_homes where branch = ? and (open or ?)", branch, Number(!tip)),
  );
  const carriers = db
    .all<{ decision: string; commit_id: string; since: number }>(
      `select *, (select min(since) from decision_homes where decision = carrier.decision) as since
       from decision_carriers carrier`,
    )
    .filter(({ decision }) => !held.has(decision));
  if (!tip || carriers.length === 0) return held;

  const commits = [...new Set(carriers.map(({ commit_id }) => commit_id))];
  const [existing, unmerged] = await Promise.all([
    revList(graph, ["--no-walk"], commits),
    revList(graph, ["--topo-order", "--reverse"], [...commits, `^${tip}`]),
  ]);
  for (const { decision, commit_id } of carriers)
    if (existing.has(commit_id) && !unmerged.has(commit_id)) held.add(decision);

  const rest = carriers.filter(({ decision, commit_id }) => !held.has(decision) && unmerged.has(commit_id));
  if (rest.length === 0) return held;
  const since = rest.reduce((least, carrier) => Math.min(least, carrier.since), Infinity);
  const copies = await copiesIn(graph, tip, since, [...new Set(rest.map(({ commit_id }) => commit_id))], unmerged);
  for (const { decision, commit_id } of rest) {
    const copy = copies.get(commit_id);
    if (!copy) continue;
    addCarrier(graph, decision, copy);
    held.add(decision);
  }
  return held;
}

function addCarrier({ db }: Graph, decision: string, commit: string): void {
  db.run("insert or ignore into decision_carriers values (?, ?)", decision, commit);
}
