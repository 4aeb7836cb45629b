// Puts four small bugs, a blackboard fleet and a scan to a real model, and checks each outcome without asking the model.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { execa } from "execa";
import { Bench, BIN } from "../bench/bench.js";
import { locateHome, privateFolder } from "../dist/lib/system/home.js";

const USAGE = "Usage: node scripts/real-model.js MODEL [--only TASK] [--out DIR]";

/**
 * `outlast until` on a bug in `file`, whose worker is killed after the first tool's result. The model never sees the
 * last of the `checks`, which tells a fix from a change that only suits the gate.
 */
function bug(file, source, names, checks) {
  const testOf = (lines) =>
    `import assert from "node:assert";\nimport { ${names} } from "./${file}";\n\n${lines.join("\n")}\n`;
  const test = testOf(checks.slice(0, -1));
  return async ({ bench, commit, outlast, exec }) => {
    await commit({ [file]: source, "test.mjs": test });
    const flags = ["--gate", "node test.mjs", "--approve", "auto", "--max-steps", "12"];
    let killed = false;
    const run = await outlast(["until", `node test.mjs fails. Fix the bug in ${file}.`, ...flags], (line) => {
      if (!killed && /^[✓✗] /.test(line)) killed = process.kill(bench.outlast.service.status().worker.pid, "SIGKILL");
    });
    const isRight = !(await exec(process.execPath, "--input-type=module", "-e", testOf(checks))).failed;
    const seen = `the code is ${isRight ? "right" : "wrong"}, and the worker was ${killed ? "" : "not "}killed`;
    return { run, solved: run.status === "completed" && isRight, seen };
  };
}

const TASKS = {
  add: bug("add.mjs", "export function add(a, b) {\n  return a - b;\n}\n", "add", [
    "assert.equal(add(2, 3), 5);",
    "assert.equal(add(-1, 8), 7);",
  ]),

  cart: bug(
    "cart.mjs",
    "export function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n",
    "total",
    [
      "assert.equal(total([]), 0);",
      "assert.equal(total([{ price: 5, quantity: 2 }]), 10);",
      "assert.equal(total([{ price: 4, quantity: 3 }]), 12);",
    ],
  ),

  last: bug("list.mjs", "export function last(items) {\n  return items[items.length];\n}\n", "last", [
    "assert.equal(last([1, 2, 3]), 3);",
    'assert.equal(last(["a"]), "a");',
    "assert.equal(last([9, 4]), 4);",
  ]),

  leap: bug("calendar.mjs", "export function isLeapYear(year) {\n  return year % 4 === 0;\n}\n", "isLeapYear", [
    "assert.deepEqual([1900, 2000, 2023, 2024].filter(isLeapYear), [2000, 2024]);",
    "assert.deepEqual([1996, 2100, 2400].filter(isLeapYear), [1996, 2400]);",
  ]),

  async fleet({ outlast, model }) {
    const flags = "-s blackboard --no-web --no-python --max-calls 4 --max-wall 0".split(" ");
    const run = await outlast(["fleet", "What is the capital of Australia?", "-f", `${model}*2`, ...flags]);
    const { status, answer } = run.outcome ?? {};
    return { run, solved: status === "committed" && /canberra/i.test(answer), seen: `${status}: ${answer}` };
  },

  async scan({ commit, outlast }) {
    await commit({
      "users.py": `def find_user(db, request):
    name = request.args["name"]
    return db.execute("SELECT * FROM users WHERE name = '" + name + "'")
`,
    });
    const run = await outlast(["scan", "--preset", "security", "--max-steps", "6"]);
    const findings = (run.findings ?? []).map(({ path, line, message }) => `${path}:${line} ${message}`);
    const solved = findings.some((finding) => /^users\.py:3 .*injection/i.test(finding));
    return { run, solved, seen: findings.join("; ") || "no findings" };
  },
};

/** Runs a task in a repository of its own, with the transcript on stderr. */
async function attempt(bench, name, out) {
  const project = join(bench.dir, name);
  await execa("git", ["init", "--quiet", project]);
  const options = { cwd: project, env: bench.env, extendEnv: false, stdin: "ignore", reject: false };
  const exec = (program, ...args) => execa(program, args, options);
  const commit = async (files) => {
    for (const [path, text] of Object.entries(files)) writeFileSync(join(project, path), text);
    await exec("git", "add", ".");
    await exec("git", "-c", "user.name=Outlast", "-c", "user.email=outlast@localhost", "commit", "-m", "Start");
  };
  const cli = (args, more) => execa(process.execPath, [BIN, ...args], { ...options, ...more });
  const outlast = async (args, onLine) => {
    const { stdout: id } = await cli([...args, "--detach"], { stderr: "inherit", reject: true });
    for await (const line of cli(["logs", id, "-f"], { stderr: "inherit" })) {
      console.error(line);
      onLine?.(line);
    }
    if (out) await cli(["export", id, "--out", join(out, name)]);
    return JSON.parse((await cli(["show", id, "--json"])).stdout);
  };
  const { run, solved, seen } = await TASKS[name]({ bench, commit, outlast, exec, model });
  const { input_tokens, cached_tokens, output_tokens } = run.usage;
  console.log(`${name}: ${solved ? "solved" : "NOT SOLVED"} (${seen})`);
  console.log(`  ${run.status}; ${input_tokens} tokens in, ${cached_tokens} of them cached; ${output_tokens} out`);
  return solved;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", multiple: true, default: Object.keys(TASKS) }, out: { type: "string" } },
});
const [model] = positionals;
if (!model || values.only.some((name) => !Object.hasOwn(TASKS, name))) {
  console.error(`${USAGE}\nThe tasks are ${Object.keys(TASKS).join(", ")}.`);
  process.exit(2);
}

const out = values.out && resolve(values.out);
if (out) mkdirSync(out, { recursive: true });
const bench = await Bench.open();
const { OUTLAST_HOME, OUTLAST_TEMPORAL_BIN } = bench.env;
bench.env = { ...process.env, OUTLAST_HOME, OUTLAST_TEMPORAL_BIN, OUTLAST_MODEL: model, NO_COLOR: "1" };
// So that a model is downloaded once.
symlinkSync(
  privateFolder(locateHome(process.env).cache, "models"),
  join(privateFolder(OUTLAST_HOME, "cache"), "models"),
);
// The service is detached, and would carry on with the run.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => bench.close().finally(() => process.exit(130)));
try {
  for (const name of values.only) if (!(await attempt(bench, name, out))) process.exitCode = 1;
} finally {
  await bench.close();
}
