// Pushes a repository's latest commits to a remote, a few at a time and with two force-pushes, while a schedule scans it.
// It checks, from the model's requests, that each change is reviewed exactly once. Usage: node bench/replay.js REPOSITORY
import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { call } from "../test/support/model-server.js";
import { Bench } from "./bench.js";

const COMMITS = 30;
const AT_ONCE = [1, 1, 2, 1, 3];

const [repository] = process.argv.slice(2);
if (!repository) {
  console.error("Name a repository: node bench/replay.js REPOSITORY");
  process.exit(2);
}
const bench = await Bench.open();
const [author, remote] = ["author", "remote.git"].map((name) => join(bench.folder, name));
const SETTINGS = ["user.name=b", "user.email=b@example.com", "core.quotePath=false"].flatMap((each) => ["-c", each]);
const git = async (...args) =>
  (await execa("git", [...SETTINGS, ...args], { cwd: bench.folder, env: bench.env, extendEnv: false })).stdout;
const own = (...args) => git("-C", author, ...args);

/** Each added or removed line that the reviewers of the current beat were shown. */
const shown = [];
const totals = { beats: 0, lines: 0, files: 0, skipped: 0 };
let pushed;

function review({ messages }) {
  let path;
  for (const row of messages[0].text
    .split(/^# The change$/m)
    .at(-1)
    .split("\n")) {
    path = /^## (.*) \([^()]*\)$/.exec(row)?.[1] ?? path;
    const [, mark, text] = /^\d*([+-]) (.*)$/s.exec(row) ?? [];
    if (mark) shown.push(`${path} ${mark}${text}`.trimEnd());
  }
  return call("finish_review", { summary: "Nothing to report." });
}

async function linesBetween(from, to, skipped) {
  const patch = await own("diff", "-M", from, to, "--", ".", ...skipped.map(({ path }) => `:(exclude,literal)${path}`));
  return patch.split(/^diff --git .*\n/m).flatMap((file) => {
    const [head, ...hunks] = file.split(/^@@.*\n/m);
    const path = [...head.matchAll(/^(?:--- a|\+\+\+ b)\/([^\t\n]*)/gm)].at(-1)?.[1];
    const rows = hunks.join("").split("\n");
    return rows.filter((row) => /^[+-]/.test(row)).map((row) => `${path} ${row}`.trimEnd());
  });
}

/** Pushes `tip`. The next beat must show what `from`..`to` of the real history changes, and the one after it nothing. */
async function push(label, tip, [from, to]) {
  await own("push", "--force", remote, `${tip}:refs/heads/main`);
  const trigger = async () => JSON.parse((await bench.cli("schedule", "trigger", "replay", "--json")).stdout);
  const { range, coverage, remark } = await trigger();
  assert.deepEqual([range.from, range.to], [pushed, tip]);
  const lines = shown.splice(0).sort();
  assert.deepEqual(lines, (await linesBetween(from, to, coverage.skipped)).sort());
  const calls = bench.model.served;
  await trigger();
  assert.equal(bench.model.served, calls);
  console.log(`${label}: ${lines.length} lines of ${coverage.reviewed.length} files. ${remark ?? ""}`.trimEnd());
  totals.beats += 2;
  totals.lines += lines.length;
  totals.files += coverage.reviewed.length;
  totals.skipped += coverage.skipped.length;
  pushed = tip;
}

/** The commits' trees, as new commits on `parent`. */
async function reworded(parent, commits) {
  let tip = parent;
  for (const commit of commits) tip = await own("commit-tree", `${commit}^{tree}`, "-p", tip, "-m", `Reword ${commit}`);
  return tip;
}

/** `commit` without the one before it, or undefined if they conflict. */
async function pickedEarly(parent, commit) {
  await own("checkout", "--force", "--detach", parent);
  return own("cherry-pick", commit).then(
    () => own("rev-parse", "HEAD"),
    () => own("reset", "--hard").then(() => undefined),
  );
}

try {
  await git("clone", resolve(repository), author);
  const history = (await own("rev-list", "--first-parent", "--reverse", `-${COMMITS + 1}`, "HEAD")).split("\n");
  [pushed] = history;
  await git("init", "--bare", "--initial-branch=main", remote);
  await own("push", remote, `${pushed}:refs/heads/main`);
  await git("clone", remote, bench.dir);
  bench.model.script(review);
  await bench.cli("schedule", "add", "replay", "--every", "1d", "--scan", "--from", "HEAD");

  const forced = new Set();
  for (let at = 0, turn = 0; at < history.length - 1; turn++) {
    const [from, next, afterNext] = history.slice(at);
    const early = at >= 20 && afterNext && !forced.has("reordered") && (await pickedEarly(pushed, afterNext));
    let end = Math.min(at + AT_ONCE[turn % AT_ONCE.length], history.length - 1);
    if (early) {
      end = at + 2;
      await push(`commit ${end}, ahead of its turn`, early, [next, afterNext]);
      await push(`force-push of commit ${at + 1} under it`, await reworded(`${early}^`, [next, afterNext]), [
        from,
        next,
      ]);
      forced.add("reordered");
    } else if (at >= 10 && !forced.has("reworded")) {
      const tip = await reworded(history[at - 3], history.slice(at - 2, end + 1));
      await push(`force-push of 3 reworded commits, and ${at + 1} to ${end}`, tip, [from, history[end]]);
      forced.add("reworded");
    } else {
      const tip = forced.size > 0 ? await reworded(pushed, history.slice(at + 1, end + 1)) : history[end];
      await push(`commits ${at + 1} to ${end}`, tip, [from, history[end]]);
    }
    at = end;
  }
  console.log({ commits: history.length - 1, force_pushes: forced.size, ...totals, model_calls: bench.model.served });
} finally {
  await bench.close();
}
