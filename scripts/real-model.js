// Puts a coding task, a blackboard fleet and a scan to a real model, and checks each outcome without asking the model.
//
// To make a GGUF file, use llama.cpp's convert_hf_to_gguf.py, then llama-quantize. conda-forge's llama.cpp lacks the
// converter, which is in llama.cpp's source. For SmolLM3, make a chat template with:
//   sed '/{% generation %}/r scripts/smollm3-calls.jinja' chat_template.jinja
import { once } from "node:events";
import { createWriteStream, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { execa } from "execa";
import { Bench, BIN } from "../bench/bench.js";

const USAGE = `Usage: node scripts/real-model.js FILE.gguf [--only TASK] [--out DIR] [-- LLAMA-SERVER FLAGS]
       node scripts/real-model.js URL [--only TASK] [--out DIR] [--model ID]`;

/** One slot that decodes greedily, so that a run can be repeated. A small model that rambles is cut off. */
const SERVER_FLAGS = "--jinja --ctx-size 8192 --parallel 1 --temp 0 --n-predict 300".split(" ");

const TASKS = {
  async coding({ commit, outlast, project, exec }) {
    const test = 'import assert from "node:assert";\nimport { add } from "./add.mjs";\n\nassert.equal(add(2, 3), 5);\n';
    await commit({ "add.mjs": "export function add(a, b) {\n  return a - b;\n}\n", "test.mjs": test });
    const task = "The function in add.mjs subtracts, but should add. Fix it, then run `node test.mjs`.";
    const run = await outlast("run", task, "--approve", "auto", "--max-steps", "8");
    const isIntact = readFileSync(join(project, "test.mjs"), "utf8") === test;
    const passes = !(await exec(process.execPath, "test.mjs")).failed;
    return { run, solved: isIntact && passes, seen: `the test ${passes ? "passes" : "fails"}` };
  },

  async fleet({ outlast, model }) {
    const flags = "-s blackboard --no-web --no-python --max-calls 4 --max-wall 0".split(" ");
    const run = await outlast("fleet", "What is the capital of Australia?", "-f", `${model}*2`, ...flags);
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
    const run = await outlast("scan", "--preset", "security", "--max-steps", "6");
    const findings = (run.findings ?? []).map(({ path, line, message }) => `${path}:${line} ${message}`);
    const solved = findings.some((finding) => /^users\.py:3 .*injection/i.test(finding));
    return { run, solved, seen: findings.join("; ") || "no findings" };
  },
};

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function serve(file, flags, log) {
  const port = await freePort();
  const args = ["--model", file, "--port", port, ...SERVER_FLAGS, ...flags];
  const server = execa("llama-server", args, { all: true, reject: false });
  if (log) server.all.pipe(createWriteStream(log));
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    const ended = await Promise.race([server, sleep(500)]);
    if (ended) throw new Error(`${ended.shortMessage}\n${ended.all?.slice(-1000) ?? ""}`);
  }
  return { url: `${url}/v1`, stop: () => server.kill() };
}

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
  const outlast = async (...args) => {
    const started = await exec(process.execPath, BIN, ...args, "--detach");
    if (started.failed) throw new Error(started.stderr);
    const id = started.stdout.trim();
    await execa(process.execPath, [BIN, "logs", id, "-f"], { ...options, stdout: process.stderr, stderr: "inherit" });
    if (out) await exec(process.execPath, BIN, "export", id, "--out", join(out, name));
    return JSON.parse((await exec(process.execPath, BIN, "show", id, "--json")).stdout);
  };
  const { run, solved, seen } = await TASKS[name]({ commit, outlast, project, exec, model: bench.env.OUTLAST_MODEL });
  const { input_tokens, cached_tokens, output_tokens } = run.usage;
  console.log(`${name}: ${solved ? "solved" : "NOT SOLVED"} (${seen})`);
  console.log(`  ${run.status}; ${input_tokens} tokens in, ${cached_tokens} of them cached; ${output_tokens} out`);
  return solved;
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    only: { type: "string", multiple: true, default: Object.keys(TASKS) },
    out: { type: "string" },
    model: { type: "string", default: "model" },
  },
});
const [source, ...flags] = positionals;
if (!source || values.only.some((name) => !Object.hasOwn(TASKS, name))) {
  console.error(`${USAGE}\nThe tasks are ${Object.keys(TASKS).join(", ")}.`);
  process.exit(2);
}

const out = values.out && resolve(values.out);
if (out) mkdirSync(out, { recursive: true });
const server = /^https?:/.test(source) ? { url: source } : await serve(source, flags, out && join(out, "server.log"));
const bench = await Bench.open();
Object.assign(bench.env, {
  OUTLAST_MODEL: `local/${values.model}`,
  OUTLAST_LOCAL_URL: server.url,
  OUTLAST_LOCAL_KEY: process.env.OUTLAST_LOCAL_KEY,
  // On a CPU, the first prompt alone can take longer than the usual limit.
  OUTLAST_STALL_SECONDS: "1800",
});
async function close() {
  await bench.close();
  server.stop?.();
}
// The service is detached, and would carry on with the run.
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => close().finally(() => process.exit(130)));
try {
  for (const name of values.only) if (!(await attempt(bench, name, out))) process.exitCode = 1;
} finally {
  await close();
}
