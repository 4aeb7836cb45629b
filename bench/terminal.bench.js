// The chat in a real terminal. tmux's control mode reports each write to the screen as it happens.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { NO_USAGE } from "../dist/lib/engine/usage.js";
import { openStore } from "../dist/lib/store/store.js";
import { locateHome } from "../dist/lib/system/home.js";
import { say } from "../test/support/model-server.js";
import { BIN, median } from "./bench.js";

const STEPS = 5000;
const TOKENS = 41;
const IDLE_MS = 3000;
const PATIENCE_MS = 30_000;

export default async function (bench) {
  await bench.outlast.service.start();
  const untilShown = (args, text) =>
    median(5, () => inTerminal(bench, args, {}, async (chat) => ((await chat.shows(text)) - chat.began) / 1000));

  bench.report("from the command to the prompt", await untilShown([], "type / for commands"), "s", { most: 0.7 });
  await streaming(bench);
  const id = await longRun(bench);
  bench.report(`attaching to a run of ${STEPS} steps`, await untilShown(["--resume", id], "All read."), "s", {
    most: 1,
  });
}

/** Each token is sent once the last is on the screen, so each waits out a whole batch: the worst case. */
async function streaming(bench) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const asked = new Promise((resolve) =>
    server.on("request", ({ method }, response) => (method === "POST" ? resolve(response) : response.end("{}"))),
  );
  const env = { OUTLAST_LOCAL_URL: `http://127.0.0.1:${server.address().port}/v1` };
  await inTerminal(bench, [], env, async (chat) => {
    await chat.shows("type / for commands");
    chat.send("send-keys Talk Enter");
    const response = (await asked).writeHead(200, { "content-type": "text/event-stream" });
    const send = (delta, finish_reason = null) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    const waits = [];
    for (let n = 0; n < TOKENS; n++) {
      await sleep((n * 7) % 25);
      const sent = performance.now();
      send({ content: `word${n}. ` });
      waits.push((await chat.shows(`word${n}.`)) - sent);
    }
    waits.sort((a, b) => a - b);
    bench.report("from a token to the screen, median", waits[Math.floor(TOKENS / 2)], "ms", { most: 100 });
    bench.report("from a token to the screen, 95th percentile", waits[Math.floor(TOKENS * 0.95)], "ms", { most: 100 });

    send({}, "stop");
    response.end("data: [DONE]\n\n");
    assert.equal((await bench.outlast.runs.wait("last")).status, "completed");
    await sleep(1500);
    const before = chat.output.length;
    await sleep(IDLE_MS);
    bench.report(`written in ${IDLE_MS / 1000} idle seconds`, chat.output.length - before, "bytes", { most: 0 });
  }).finally(() => server.close().closeAllConnections());
}

/** A real turn, with reads of 2 kB written into its journal afterwards. Running them is what long.bench.js measures. */
async function longRun({ model, outlast, env }) {
  model.script([say("Reading.")]);
  const { id } = await outlast.runs.wait((await outlast.runs.start("Read every file.")).id);
  const reply = (step, parts) => ({
    type: "reply",
    step,
    model: "local/m",
    parts,
    stop: "end",
    usage: NO_USAGE,
    read: 0,
  });
  const store = await openStore(locateHome(env));
  const reads = Array.from({ length: STEPS - 2 }, (_, n) => [
    reply(n + 2, [{ type: "call", id: `call_${n}`, name: "view_file", args: { path: `${n}.txt` } }]),
    { type: "result", call: `${n + 2}.1`, tool: "view_file", text: `line of file ${n}\n`.repeat(120), error: false },
  ]);
  await store.journal.append(id, ...reads.flat(), reply(STEPS, [{ type: "text", text: "All read." }]));
  await store.close();
  assert.equal((await outlast.runs.get(id)).steps, STEPS);
  return id;
}

let terminals = 0;

async function inTerminal(bench, args, env, use) {
  const socket = join(bench.folder, `tmux-${++terminals}`);
  const command = ["sh", "-c", 'echo ready; read go; exec "$@"', "sh", process.execPath, BIN, ...args];
  const options = { cwd: bench.dir, env: { ...bench.env, ...env }, extendEnv: false, reject: false, buffer: false };
  const tmux = execa("tmux", ["-u", "-f", "/dev/null", "-S", socket, "-C", "new-session", ...command], options);
  const lines = createInterface({ input: tmux.stdout });
  const chat = {
    output: "",
    send: (line) => tmux.stdin.write(`${line}\n`),
    /** When the text had been written. */
    async shows(text) {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      while (!chat.output.includes(text)) await once(lines, "line", { signal });
      return performance.now();
    },
  };
  lines.on("line", (line) => {
    chat.output += /^%output \S+ (.*)/s.exec(line)?.[1] ?? "";
  });
  try {
    await chat.shows("ready");
    chat.began = performance.now();
    chat.send("send-keys Enter");
    return await use(chat);
  } finally {
    chat.send("kill-server");
    await tmux;
  }
}
