import { expect, test } from "vitest";
import { DecisionLog } from "../../dist/lib/graph/decisions/log.js";
import { Repo } from "../support/graph-repo.js";

const lines = (...changed) => Array.from({ length: 9 }, (_, n) => `x${n} = ${Number(changed.includes(n))}\n`).join("");

async function project() {
  const repo = Repo.create();
  repo.commit({ "a.py": lines() });
  const graph = await repo.open();
  const log = new DecisionLog(graph);
  const decide = (question, more = {}) => log.record({ question, options: [{ label: "Yes" }], chosen: 0, ...more });
  const on = async (branch?, more = {}) => (await log.list({ branch, ...more })).map(({ question }) => question);
  return { repo, graph, log, decide, on };
}

const MERGES = {
  "a merge commit": (repo) => repo.git("merge", "--no-edit", "feat"),
  "a squash": (repo) => {
    repo.git("merge", "--squash", "feat");
    repo.commit();
  },
  "copies of its commits": (repo) => repo.git("cherry-pick", "main..feat"),
  "a rebase and a fast-forward": (repo) => {
    repo.git("rebase", "main", "feat");
    repo.git("switch", "main");
    repo.git("merge", "--ff-only", "feat");
  },
  "a squash after main was merged into it": (repo) => {
    repo.git("switch", "feat");
    repo.git("merge", "--no-edit", "main");
    repo.git("switch", "main");
    repo.git("merge", "--squash", "feat");
    repo.commit();
  },
};

test.for(Object.keys(MERGES))("a branch's decisions arrive with %s, with no hook, and not before", async (how) => {
  const { repo, decide, on } = await project();
  repo.git("branch", "bystander");
  repo.git("switch", "-c", "feat");
  await decide("Before any commit");
  repo.commit({ "a.py": lines(2) });
  repo.commit({ "b.py": "b = 1\n" });
  await decide("After the last commit");
  repo.git("switch", "main");
  repo.commit({ "a.py": lines(5) });
  expect(await on()).toEqual([]);

  MERGES[how](repo);
  repo.git("branch", "-D", "feat");
  expect(await on()).toEqual(["After the last commit", "Before any commit"]);
  expect(await on("bystander")).toEqual([]);

  repo.git("reflog", "expire", "--expire=now", "--all");
  repo.git("gc", "--prune=now");
  repo.git("switch", "-c", "next");
  expect(await on()).toHaveLength(2);
});

test("a branch that is made, renamed, merged and deleted between two reads is still followed", async () => {
  const { repo, log, decide, on } = await project();
  repo.git("switch", "-c", "feat");
  const { id } = await decide("Q");
  repo.commit({ "b.py": "b = 1\n" });
  repo.git("branch", "-m", "feat/new");
  repo.git("switch", "main");
  repo.git("merge", "feat/new");
  repo.git("branch", "-d", "feat/new");

  expect(await on()).toEqual(["Q"]);
  expect((await log.get(id)).branch).toBe("feat/new");
  repo.git("reset", "--hard", "HEAD~");
  expect(await on()).toEqual([]);
});

test("decisions outlast a rename, a deletion, gc and build, and can be carried by hand", async () => {
  const { repo, graph, log, decide, on } = await project();
  repo.git("switch", "-c", "spike");
  await decide("Q");
  repo.git("switch", "main");
  repo.git("branch", "-m", "spike", "trial");
  expect(await on("trial")).toEqual(["Q"]);

  repo.git("branch", "-D", "trial");
  await graph.gc();
  await graph.build();
  expect([await on(), await on("trial"), await on(undefined, { allBranches: true })]).toEqual([[], ["Q"], ["Q"]]);
  expect(await log.carry("trial")).toHaveLength(1);
  expect(await log.carry("trial")).toEqual([]);
  expect(await on()).toEqual(["Q"]);
});

test("a decision on the trunk stops growing with its commits, and still reaches a new branch", async () => {
  const { repo, graph, log, decide, on } = await project();
  await decide("Q");
  const commit = () => repo.git("commit", "--allow-empty", "-m", "More");
  const carriers = () => graph.db.all("select 1 from decision_carriers").length;
  for (let count = 0; count < 50; count++) commit();
  await log.catchUp();
  const before = carriers();
  commit();
  repo.git("branch", "feat");
  expect([await on("feat"), carriers()]).toEqual([["Q"], before]);
});

test("a new branch with an old one's name does not get its decisions", async () => {
  const { repo, decide, on } = await project();
  repo.git("switch", "-c", "fix");
  await decide("Old");
  repo.git("switch", "main");
  repo.git("branch", "-D", "fix");
  repo.env.GIT_COMMITTER_DATE = new Date(Date.now() + 60_000).toISOString();
  repo.git("switch", "-c", "fix");
  repo.commit({ "b.py": "b = 1\n" });

  expect(await on()).toEqual([]);
});

test("superseding holds only where the successor does, and ends if that is reversed", async () => {
  const { repo, log, decide, on } = await project();
  const old = await decide("Old");
  repo.git("switch", "-c", "feat");
  const next = await decide("New", { links: [{ kind: "supersedes", target: old.id.slice(0, 5) }] });

  expect([await on("feat"), await on("main")]).toEqual([["New"], ["Old"]]);
  expect(await log.get(old.id)).toMatchObject({ status: "superseded", superseded_by: next.id });
  await expect(log.amend(old.id, { links: [{ kind: "supersedes", target: next.id }] })).rejects.toThrow(/came after/);
  await log.amend(next.id, { status: "reversed" });
  expect(await on()).toEqual(["Old"]);
});

test("a decision can be made before the first commit, on a detached HEAD and in a linked worktree", async () => {
  const repo = Repo.create();
  const log = new DecisionLog(await repo.open());
  const draft = { question: "Q", options: [{ label: "A" }], chosen: 0 };
  expect(await log.record(draft)).toMatchObject({ branch: "main", commit_sha: null });
  repo.commit();
  repo.git("worktree", "add", "--detach", "../linked");
  const linked = repo.beside("linked");
  linked.commit({ "a.py": lines() });
  const there = new DecisionLog(await linked.open());
  await there.record(draft);

  expect((await there.list()).map(({ branch }) => branch)).toEqual(["HEAD", "main"]);
  expect(await log.list()).toHaveLength(1);
});

test("a search finds word forms and abbreviations, best first, and is never FTS syntax", async () => {
  const { decide, on } = await project();
  await decide("Which auth strategy?");
  await decide("Where do sessions live?", { rationale: "Authentication needs the tokenCache" });
  await decide("Tabs or spaces?");
  const found = (search) => on(undefined, { search });

  expect(await found("auth")).toEqual(["Which auth strategy?", "Where do sessions live?"]);
  expect(await found("authentication")).toHaveLength(2);
  expect(await found("caching")).toEqual(["Where do sessions live?"]);
  expect(await found('tabs" NEAR( -* rest:')).toEqual(["Tabs or spaces?"]);
});

test("a database from before decisions is migrated, and a newer one is refused by name", async () => {
  const repo = Repo.create();
  const { db } = await repo.open();
  for (const table of ["decisions", "decision_links", "decision_homes", "decision_carriers"])
    db.exec(`drop table ${table}`);
  db.exec("pragma user_version = 0");
  expect(await new DecisionLog(await repo.open()).list({ allBranches: true })).toEqual([]);

  db.exec("pragma user_version = 99");
  await expect(repo.open()).rejects.toThrow(/format 99, from a newer Outlast/);
});

test("decide and decisions record, show, search and export", async () => {
  const { repo } = await project();
  const { stdout } = await repo.cli(
    ...["decide", "-q", "Which <b>auth</b>\x1b[2J?", "-o", "JWT:Stateless: tokens", "-o", "std::map", "-c", "0"],
    ...["-r", "See [[this]]", "--category", "architecture", "--confidence", "0.85", "--link", "implemented_in:HEAD"],
  );
  const id = stdout.slice(0, 12);
  expect(stdout).toBe(`${id} Which <b>auth</b>\\x1b[2J? → JWT`);

  const [found, shown, exported] = await Promise.all([
    repo.cli("decisions", "-s", "token", "--json"),
    repo.cli("decisions", "--id", id.slice(0, 6)),
    repo.cli("decisions", "--markdown"),
  ]);
  expect(JSON.parse(found.stdout)).toMatchObject([
    {
      id,
      branch: "main",
      confidence: 0.85,
      options: [{ label: "JWT", description: "Stateless: tokens" }, { label: "std::map" }],
      links: [{ kind: "implemented_in", target: repo.git("rev-parse", "HEAD") }],
    },
  ]);
  expect(shown.stdout).toContain("✓ 0 JWT: Stateless: tokens");
  expect(exported.stdout).toContain("## Which \\<b\\>auth");
  expect(exported.stdout).toContain("Rationale: See \\[\\[this\\]\\]");
});

test("a bad decision is refused with its cause, and nothing is stored", async () => {
  const { repo, decide, on } = await project();
  await expect(decide(" ")).rejects.toThrow("question: Must not be blank");
  await expect(decide("Q", { chosen: 1 })).rejects.toThrow("There is no option 1");
  await expect(decide("Q", { links: [{ kind: "depends_on", target: "%" }] })).rejects.toThrow("No decision has the id");
  expect(await repo.cli("decide", "-q", "Q", "-o", "A", "-c", "a", "--confidence", "85%")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("from 0 to 1"),
  });
  expect(await on(undefined, { allBranches: true })).toEqual([]);
});
