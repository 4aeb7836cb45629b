// Pipes a scan's SARIF to the reviewdog on PATH, and checks what its local reporter makes of it. Build Outlast first.
// To get it: go install github.com/reviewdog/reviewdog/cmd/reviewdog@v0.20.3
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { parseHTML } from "linkedom";
import { marked } from "marked";
import { Bench, BIN } from "../bench/bench.js";
import { call, together } from "../test/support/model-server.js";

const ODD = "my app/é 数 #1%.py";
const FILLER = Array.from({ length: 20 }, (_, index) => `value_${index} = ${index}\n`).join("");
const MESSAGE = "Returns {0} for items[i](x), as `{ a: 1 }` shows. Ask @octocat.";

const report = (path, line, code, message) => call("report_finding", { path, line, code, message, severity: "high" });
const REPORTS = together(
  report("é 数 #1%.py", 21, "total / people", MESSAGE),
  report("é 数 #1%.py", 1, "value_0 = 0", "Far from the change."),
  report("é 数 #1%.py", 22, "wrong = True", "A false alarm."),
  report("é 数 #1%.py", 9, "value_8 = 8", "An old fault."),
  report("caller.py", 1, "share(1, 0)", "In a file that did not change."),
);

const bench = await Bench.open();
const run = (file, args, options) =>
  execa(file, args, { cwd: bench.dir, env: bench.env, extendEnv: false, ...options });
const git = (...args) => run("git", ["-c", "user.name=c", "-c", "user.email=c@example.com", ...args]);

async function commit(files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(bench.dir, name)), { recursive: true });
    writeFileSync(join(bench.dir, name), text);
  }
  await git("add", ".");
  await git("commit", "--message", "Change");
}

/** What reviewdog prints for the scan of `my app`. */
async function comments(reporter, ...flags) {
  const scan = [BIN, "scan", "--id", "review", "--root", "my app", "--since", "main", "--format", "sarif"];
  const reviewdog = ["-f=sarif", `-reporter=${reporter}`, "-diff=git diff main...", ...flags];
  const options = { cwd: bench.dir, env: bench.env, extendEnv: false };
  const { stdout } = await run(process.execPath, scan).pipe("reviewdog", reviewdog, options);
  return stdout.split("\n").map((line) => JSON.parse(line));
}

try {
  await git("init", "--initial-branch=main");
  await commit({ [ODD]: FILLER, "my app/caller.py": "share(1, 0)\n" });
  await git("checkout", "-b", "work");
  await commit({ [ODD]: `${FILLER}share = total / people\nwrong = True\n` });
  bench.model.script(({ tools, messages }) => {
    if (!tools.includes("judge_finding")) return [REPORTS, call("finish_review", { summary: "Read." })];
    const [{ text }] = messages;
    const verdict = text.includes("A false alarm.") ? "rejected" : "confirmed";
    return call("judge_finding", { verdict, reason: "Read.", caused_by_change: !text.includes("An old fault.") });
  });

  // The local reporter prints each result that it keeps, as it was in the log.
  const places = async (...args) =>
    (await comments("local", ...args)).map(({ locations: [{ physicalLocation: at }] }) => {
      return `${decodeURIComponent(at.artifactLocation.uri)}:${at.region.startLine}`;
    });
  const [added, far] = [`${ODD}:21`, `${ODD}:1`];
  assert.deepEqual(await places(), [added]);
  assert.deepEqual(await places("-filter-mode=file"), [far, added]);
  assert.deepEqual(await places("-filter-mode=nofilter"), ["my app/caller.py:1", far, added]);

  // This one prints what would go into a comment.
  const [{ location, message }] = await comments("rdjsonl");
  const { body } = parseHTML(`<html><body>${marked(message)}</body></html>`).document;
  assert.deepEqual([location.path, body.querySelector("p").textContent], [ODD, MESSAGE.replaceAll("`", "")]);
  console.log("reviewdog placed each finding, and kept its message.");
} finally {
  await bench.close();
}
