import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DecisionLog } from "../../dist/lib/graph/decisions/log.js";
import { Repo } from "../support/graph-repo.js";

const FOLDER = ".outlast/decisions";
const read = (repo, path) => readFileSync(join(repo.dir, path), "utf8");

async function teammate(repo) {
  const log = new DecisionLog(await repo.open());
  const decide = (question, more = {}) => log.record({ question, options: [{ label: "3.10" }], chosen: 0, ...more });
  const states = async (filter = {}) =>
    Object.fromEntries(
      (await log.list({ status: "all", ...filter })).map(({ question, status }) => [question, status]),
    );
  return { repo, log, decide, states };
}

function project() {
  const repo = Repo.create();
  repo.commit({ "a.py": "x = 1\n" });
  return teammate(repo);
}

test("a clone gets what was shared and no more, and two people's amendments merge without a conflict", async () => {
  const ada = await project();
  const made = await ada.decide("Python?", {
    rationale: "a: b\n<<<<<<< c",
    session_id: "run-7",
    context_files: ["a.py", "../home"],
  });
  await ada.decide("Private");
  expect(ada.repo.git("status", "--porcelain")).toBe("");
  const [{ id, file }] = await ada.log.share([made.id]);
  expect(await ada.log.share([id])).toEqual([]);
  ada.repo.commit();
  ada.repo.git("clone", ".", "../bob");
  const bob = await teammate(ada.repo.beside("bob"));
  expect(await bob.log.list()).toEqual([{ ...made, file, session_id: null, context_files: ["a.py"] }]);

  await ada.log.amend(id, { status: "deferred", links: [{ kind: "implemented_in", target: "HEAD" }] });
  ada.repo.commit({ [file]: read(ada.repo, file).replace("Python?", "Which Python?") });
  await bob.log.amend(id, { status: "reversed" });
  await bob.log.share([(await bob.decide("Node?", { links: [{ kind: "informed_by", target: id.slice(0, 6) }] })).id]);
  bob.repo.commit();
  ada.repo.git("pull", "--no-rebase", "--no-edit", "../bob", "main");
  expect(await ada.states()).toEqual({ "Which Python?": "reversed", Private: "active", "Node?": "active" });
  expect(await ada.log.get(id)).toMatchObject({ session_id: "run-7", links: [{ kind: "implemented_in" }] });
});

test("a shared decision applies on the branches that have its file", async () => {
  const ada = await project();
  const old = await ada.decide("Old");
  await ada.log.share([old.id]);
  ada.repo.commit();
  ada.repo.git("switch", "-c", "feat");
  const next = await ada.decide("New", { links: [{ kind: "supersedes", target: old.id }] });
  await ada.log.share([next.id]);
  ada.repo.commit();
  ada.repo.git("clone", ".", "../bob");
  const bob = await teammate(ada.repo.beside("bob"));
  bob.repo.git("switch", "main");
  expect(await bob.states()).toEqual({ Old: "active" });
  expect(await bob.states({ branch: "feat" })).toEqual({ Old: "superseded", New: "active" });
  await expect(bob.log.amend(next.id, { status: "reversed" })).rejects.toThrow("shared on another branch");
  expect(await bob.log.carry("feat")).toMatchObject([{ question: "New", branch: "feat" }]);

  // Amended where the file is not, it stays private until it is shared again.
  ada.repo.git("switch", "main");
  await ada.log.amend(next.id, { status: "deferred" });
  ada.repo.git("switch", "feat");
  expect(ada.repo.git("status", "--porcelain")).toBe("");
  expect(await ada.log.share([old.id, next.id])).toMatchObject([{ question: "New", status: "deferred" }]);
  expect(await ada.states()).toEqual({ Old: "active", New: "deferred" });
});

test("a bad file is named with its cause, costs only itself, and is never written over", async () => {
  const { repo, log, decide } = await project();
  const shared = await repo.cli("decide", "-q", "Good", "-o", "A", "-c", "0", "--share", "--json");
  const good = read(repo, JSON.parse(shared.stdout).file);
  const [{ id, file }] = await log.share([(await decide("Mine")).id]);
  const conflicted = `<<<<<<< HEAD\nquestion: A\n=======\nquestion: B\n>>>>>>> feat\n`;
  repo.write({
    [file]: conflicted,
    [`${FOLDER}/000000000001.yaml`]: good.replace("status:", "statsu:"),
    [`${FOLDER}/000000000002.yaml`]: good.replace("chosen: 0", "chosen: 1"),
    [`${FOLDER}/000000000003.yaml`]: `\ufeff${good
      .replace("Good", "Windows")
      .replace(/timestamp: .*/, "timestamp: 2026-03-01 09:30:00+0100")
      .replaceAll("\n", "\r\n")}`,
    [`${FOLDER}/README.md`]: "Ours",
  });
  symlinkSync("../../a.py", join(repo.dir, FOLDER, "000000000004.yaml"));

  const { exitCode, stdout, stderr } = await repo.cli("decisions");
  expect(exitCode).toBe(1);
  expect(stdout.match(/\w+(?= →)/g).sort()).toEqual(["Good", "Mine", "Windows"]);
  expect(stderr).toMatch(
    /1.yaml: .*"statsu"\n.*2.yaml, chosen: Must be an option's.*\n.*4.yaml: it must be a plain file/,
  );
  expect(stderr).toContain(`${file}, line 1: it has a merge conflict`);
  await expect(log.share([id])).rejects.toThrow("merge conflict");
  await expect(log.amend(id, { status: "reversed" })).rejects.toThrow("merge conflict");
  expect(read(repo, file)).toBe(conflicted);
});

test("nothing is shared into a folder that git ignores, or through a link", async () => {
  const { repo, log, decide } = await project();
  const { id } = await decide("Q");
  repo.write({ ".gitignore": "dist\n.outlast/\n" });
  await expect(log.share([id])).rejects.toThrow("Git ignores .outlast/decisions, by .gitignore:2");
  mkdirSync(join(repo.dir, "../outside"));
  symlinkSync("../outside", join(repo.dir, ".outlast"));
  await expect(log.share([id])).rejects.toThrow(".outlast is a link");
  expect(readdirSync(join(repo.dir, "../outside"))).toEqual([]);
});
