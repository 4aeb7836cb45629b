// Long turns of reads, beside LangGraph.js and DBOS, which needs PostgreSQL's programs.
// BENCH_SCALE=0.02 tries the suite in a minute, with figures that mean little.
// Outlast's bytes are its store, Temporal's file and both write-ahead logs, without the fixed reserve for a full disk.
// LangGraph uses its delta channel and SQLite, and waits for each checkpoint. Unlike Outlast, it does not sync its
// commits. DBOS has a step for each model call and read, and its bytes are its tables, without PostgreSQL's log.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { call, say } from "../test/support/model-server.js";
import { Postgres } from "../test/support/postgres.js";
import { Bench, CACHE, megabytesIn, memoryOf } from "./bench.js";

const SCALE = Number(process.env.BENCH_SCALE || 1);
const FILE_BYTES = 5000;
const TASK = "Read every file.";
const ANSWER = "Read.";
/** Holds 1,000 files, so that Outlast sends the model the whole transcript at each step, as LangGraph does. */
const WIDE_WINDOW = 10_000_000;
/** By default LangGraph saves the whole transcript again after every 100 updates, which is most of its bytes. */
const NO_SNAPSHOTS = "1000000";
const DATABASES = /\.db(-wal)?$/;
/** Text made of these is not the same from file to file, and compresses less well than source code. */
const WORDS = Array.from({ length: 4096 }, (_, n) => hash("sha1", `${n}`, "base64url").slice(0, 2 + (n % 8)));

export default async function (bench) {
  assert(SCALE >= 0.002, "BENCH_SCALE must be a number, at least 0.002.");
  for (const peer of ["langgraph", "dbos"]) await install(peer);
  await compare(bench, 300);
  await compare(bench, 1000, { time: { most: 0.9 }, bytes: { most: 0.125 } });
  await endure(bench, Math.ceil(5000 * SCALE));
}

async function install(peer) {
  cpSync(new URL(peer, import.meta.url), join(CACHE, peer), { recursive: true });
  await execa("npm", ["install", "--no-audit", "--no-fund"], { cwd: join(CACHE, peer) });
}

async function compare(bench, size, goals = {}) {
  const reads = Math.ceil(size * SCALE);
  const [ours, theirs] = [await measure(reads, onOutlast), await measure(reads, onLangGraph)];
  const report = (label, ...figure) => bench.report(`${reads} reads: ${label}`, ...figure);
  report("a step on Outlast", ours.ms, "ms");
  report("a step on LangGraph", theirs.ms, "ms");
  report("Outlast's time over LangGraph's", ours.ms / theirs.ms, "×", goals.time);
  report("Outlast's store and Temporal's file", ours.megabytes, "MB");
  report("LangGraph's checkpoints", theirs.megabytes, "MB");
  report("Outlast's bytes over LangGraph's", ours.megabytes / theirs.megabytes, "×", goals.bytes);

  const lean = await measure(reads, (bench) => onLangGraph(bench, NO_SNAPSHOTS));
  report("a step on LangGraph with no snapshots", lean.ms, "ms");
  report("Outlast's time over that", ours.ms / lean.ms, "×");
  report("LangGraph's checkpoints with no snapshots", lean.megabytes, "MB");
  report("Outlast's bytes over those", ours.megabytes / lean.megabytes, "×");

  const dbos = await measure(reads, onDbos);
  report("a step on DBOS", dbos.ms, "ms");
  report("Outlast's time over DBOS's", ours.ms / dbos.ms, "×");
  report("DBOS's tables, without PostgreSQL's log", dbos.megabytes, "MB");
  report("Outlast's bytes over DBOS's", ours.megabytes / dbos.megabytes, "×");
}

/** Each turn starts from empty databases, and is timed at the model, so that neither side's start-up counts. */
async function measure(reads, runTurn) {
  const bench = await Bench.open();
  try {
    const turn = scriptReads(bench, reads);
    const megabytes = (await runTurn(bench)) ?? megabytesIn(bench.folder, DATABASES);
    assert.equal(turn.results, reads, "The last request does not hold every file.");
    return { ms: msPerStep(turn, 0, reads), megabytes };
  } finally {
    await bench.close();
  }
}

async function onOutlast({ outlast }, context = WIDE_WINDOW) {
  const { id } = await outlast.runs.start(TASK, { context });
  const { answer, cause } = await outlast.runs.wait(id);
  assert.equal(answer, ANSWER, cause);
  // The write-ahead logs stay behind, and are counted.
  await outlast.service.stop();
}

async function onPeer(peer, { dir, env }, database, ...more) {
  const args = [join(CACHE, peer, "turn.js"), database, TASK, ...more];
  assert.equal((await execa(process.execPath, args, { cwd: dir, env, extendEnv: false })).stdout, ANSWER);
}

function onLangGraph(bench, ...more) {
  return onPeer("langgraph", bench, join(bench.folder, "langgraph.db"), ...more);
}

async function onDbos(bench) {
  const postgres = await Postgres.start();
  try {
    const url = await postgres.database();
    await onPeer("dbos", bench, url);
    const sizes = "select sum(pg_total_relation_size(relid)) as bytes from pg_stat_user_tables";
    return (await postgres.query(sizes, url)).rows[0].bytes / 1e6;
  } finally {
    await postgres.stop();
  }
}

async function endure(bench, steps) {
  const tenth = Math.floor(steps / 10);
  const memory = [];
  const turn = scriptReads(bench, steps, async (step) => {
    if (step % tenth === 0) memory[step / tenth] = await memoryOf(bench.outlast.service.status().worker.pid);
  });
  await onOutlast(bench, 32_000);
  assert(turn.summaries > 0 || steps < 50, "The turn was never compacted.");

  const [first, last] = [msPerStep(turn, 0, tenth), msPerStep(turn, steps - tenth, steps)];
  const report = (label, ...figure) => bench.report(`${steps} steps, 32k window: ${label}`, ...figure);
  report("compactions", turn.summaries, "");
  report(`a step in the first ${tenth}`, first, "ms");
  report(`a step in the last ${tenth}`, last, "ms");
  report("the last over the first", last / first, "×", { most: 1.2 });
  for (const part of [1, 5, 10]) report(`worker at step ${part * tenth}`, memory[part], "MB");
  // A garbage collector makes single samples jump, and the worker is still warming up in the first tenth.
  const growth = Math.max(...memory.slice(6)) / Math.max(...memory.slice(1, 6));
  report("worker's peak, 2nd half over 1st", growth, "×", { most: 1.2 });
}

/** Has the model read one new file a step, and fail the turn if a step does not bring back that file to its last line. */
function scriptReads({ model, dir }, reads, onStep) {
  for (let n = 0; n < reads; n++) writeFileSync(join(dir, `${n}.txt`), textOf(n));
  const turn = { times: [], summaries: 0, results: 0 };
  model.script(async ({ tools, messages, last }) => {
    // Compaction goes by the tokens that the provider reports.
    const usage = { input: Math.ceil(messages.reduce((sum, { text }) => sum + text.length, 0) / 4) };
    if (tools.length === 0) return say(`Summary ${++turn.summaries}: read ${turn.times.length} files.`, { usage });
    const step = turn.times.push(performance.now()) - 1;
    assert(step === 0 || last.includes(endOf(step - 1)), `Step ${step} did not bring back its file.`);
    if (step === reads)
      turn.results = messages.filter(({ role, text }) => role === "tool" && text.length > FILE_BYTES).length;
    await onStep?.(step);
    return step < reads ? call("view_file", { path: `${step}.txt` }, { usage }) : say(ANSWER, { usage });
  });
  return turn;
}

function msPerStep({ times }, from, to) {
  return (times[to] - times[from]) / (to - from);
}

function textOf(file) {
  let text = "";
  while (text.length < FILE_BYTES) {
    const picks = hash("sha1", `${file} ${text.length}`).slice(0, 30).match(/.../g);
    text += `${picks.map((hex) => WORDS[Number.parseInt(hex, 16)]).join(" ")}\n`;
  }
  return text + endOf(file);
}

function endOf(file) {
  return `End of file ${file}.`;
}
