import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, together } from "../support/model-server.js";
import { DONE, project, report, taskOf } from "../support/scans.js";
import { test } from "../support/stack.js";

const FILLER = "a = 1\nb = 2\nc = 3\nd = 4\ne = 5\n";
const ODD = 'é "x".py';

/** Three bugs, of which one moves to another line and file before it is fixed. Also a backport, and fixes that cannot be traced. */
function history() {
  const repo = project({ "old.py": "limit = 1\n", "tests/test_a.py": "assert 1\n" });
  const commit = (message, files) => {
    repo.write(files);
    repo.git("add", "--all");
    repo.git("commit", "-m", message);
    return repo.git("rev-parse", "HEAD");
  };
  const written = [
    commit("Share", { [ODD]: `share = total / people\n${FILLER}name = input()\n` }),
    commit("Index", { "index.py": "last = items[len(items)]\n" }),
    commit("Loop", { "loop.py": "while True: pass\n", "tests/test_a.py": "assert 2\n" }),
  ];
  commit("Add a prefix", { [ODD]: null, "share.py": `import os\nshare = total / people\n${FILLER}name = input()\n` });
  const fixes = [
    commit("Fix the share", { "share.py": `import os\nshare = total / max(1, people)\n${FILLER}name = input()\n` }),
    commit("fix: the index", { "index.py": "last = items[-1]\n" }),
    commit("Bugfix for the loop", { "loop.py": "while busy(): pass\n" }),
  ];
  repo.git("checkout", "-b", "stable", written[2]);
  commit("Bugfix for the loop", { "loop.py": "while busy(): pass\n" });
  repo.git("checkout", "main");
  repo.git("merge", "stable", "-m", "Merge the fix");
  commit("Fix a test", { "tests/test_a.py": "assert 3\n" });
  commit("Fix the limit", { "old.py": "limit = 2\n" });
  return { repo, written, fixes };
}

test("a backtest traces fixes to their bugs, scores the findings, and carries on past its cap", async ({ stack }) => {
  const { repo, written, fixes } = history();
  const cli = (...args) => stack.cli("backtest", "--model", "local/m", ...args, { cwd: repo.dir });
  const planned = JSON.parse((await cli("--dry-run", "--json")).stdout);
  expect(planned.bugs.map(({ introduced }) => introduced)).toEqual(written.toReversed());
  expect(planned.bugs[2].lines).toEqual([{ commit: written[0], path: ODD, line: 1 }]);
  expect(planned.untraced.map(({ reason }) => reason).join()).toMatch(/as old as.*,it changes no existing line/);
  expect((await cli("--dry-run", fixes[0])).stdout).toMatch(/^1 bug, .*\n.*Fix the share\)$/);
  expect(await cli("--grep", "absent")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("matches absent"),
  });

  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, "prices.toml"), '["local/m"]\ninput_per_mtok = 0\noutput_per_mtok = 1000\n');
  const usage = { output: 100 };
  const shares = together(
    report(ODD, 1, { code: "total / people" }),
    report(ODD, 7, { code: "name = input()", message: "Never checked." }),
  );
  const index = report("index.py", 1, { code: "items[len(items)]", message: "Past the end." });
  stack.model.script((request) => {
    const task = taskOf(request);
    const verdict = task.includes("Past the end.") ? "rejected" : "confirmed";
    if (request.tools.includes("judge_finding")) return call("judge_finding", { verdict, reason: "Read." }, { usage });
    const found = task.includes("total / people") ? [shares] : task.includes("len(items)") ? [index] : [];
    return [...found, DONE].map((reply) => ({ ...reply, usage }));
  });

  const cut = await cli("--id", "trial", "--max-cost", "0.15");
  expect([cut.exitCode, stack.model.requests.length]).toEqual([3, 2]);
  expect(cut.stdout).toMatch(/^Announced findings: 0 of 1 bug .*Cost: \$0.20.*loop\): missed.*share\): not scanned/s);
  expect(cut.stderr).toContain("--id trial and a higher --max-cost");

  const whole = await cli("--id", "trial", "--json");
  expect([whole.exitCode, stack.model.requests.length]).toEqual([0, 8]);
  expect(JSON.parse(whole.stdout)).toMatchObject({
    announced: { bugs: 3, bugs_hit: 1, findings: 2, findings_at_fixed_lines: 1 },
    with_rejected: { bugs: 3, bugs_hit: 2, findings: 3, findings_at_fixed_lines: 2 },
    bugs: [{ outcome: "missed" }, { outcome: "rejected" }, { outcome: "hit" }],
    to_judge: [{ commit: written[0], line: 7, message: "Never checked." }],
    cost_usd: 0.8,
  });
  expect(JSON.stringify(stack.model.requests)).not.toMatch(/max\(1, people\)|Fix the share/);
});
