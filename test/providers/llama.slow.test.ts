import { existsSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { KEY_VARIABLES } from "../../dist/lib/engine/index.js";
import { isPidAlive } from "../../dist/lib/system/lock.js";
import { startHub } from "../support/hub.js";
import { attempts, held, say } from "../support/model-server.js";
import { allowOverlap, expect } from "../support/overlap.js";
import { test } from "../support/stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

allowOverlap();

const OUTLAST_LLAMA_BIN = fileURLToPath(new URL("../support/scripted-llama.js", import.meta.url));
const reply = (tool, args, note = "") => say(JSON.stringify({ note, tool, arguments: args }));
const answer = (text) => reply("final_answer", { text });

async function withHub(stack, repositories, env = {}) {
  const hub = await startHub(repositories);
  Object.assign(stack.env, { HF_ENDPOINT: hub.url, OUTLAST_LLAMA_BIN, OUTLAST_LLAMA_CONTEXT: "4096", ...env });
  return hub;
}

function cached({ home }) {
  const folder = join(home, "cache/models");
  return existsSync(folder) ? readdirSync(folder, { recursive: true }).sort() : [];
}

test.concurrent("a model is fetched once, outlasts the worker, is started again if it dies, and stops when idle", async ({
  fresh: stack,
}) => {
  const bytes = Buffer.from(stack.model.url.padEnd(200_000));
  const send = attempts(
    async (response, rest) => {
      response.write(rest.subarray(0, 70_000));
      // A connection that breaks drops what the client has not yet read.
      const partial = join(stack.home, "cache/models/Qwen--Qwen3-4B-GGUF~partial/Qwen3-4B-Q4_K_M.gguf");
      await expect.poll(() => statSync(partial).size).toBe(70_000);
      response.destroy();
    },
    (response, rest) => response.end(rest),
  );
  const files = {
    "Qwen3-4B-Q8_0.gguf": "larger",
    "mmproj-Q4_K_M.gguf": "eyes",
    "Qwen3-4B-Q4_K_M.gguf": { bytes, send: (...args) => send()(...args) },
  };
  const env = { HF_TOKEN: "hf_secret", OUTLAST_LLAMA_CONTEXT: "8192" };
  const hub = await withHub(stack, { "Qwen/Qwen3-4B-GGUF": files }, env);
  const [first, second] = [held(answer("Lost with the worker.")), held(answer("Lost with the server."))];
  stack.model.replies = [
    reply("run_shell", { command: "echo once >> log.txt" }, "Log it."),
    attempts(first, second, answer('Logged "once".')),
  ];

  const running = stack.cli("run", "Log it", "--model", "llama-qwen-4b", "--approve", "auto", "--json");
  const server = Number((await first.reached).headers["x-server"]);
  await stack.kill("worker");
  expect(Number((await second.reached).headers["x-server"])).toBe(server);
  expect((await stack.cli("service", "status")).stdout).toContain("llama/Qwen/Qwen3-4B-GGUF, ready");
  process.kill(stack.outlast.service.status().models[0].pid, "SIGKILL");

  const run = JSON.parse((await running).stdout);
  expect(run).toMatchObject({ status: "completed", answer: 'Logged "once".', usage: { cost_usd: 0 } });
  expect(stack.readFile("log.txt")).toBe("once\n");
  expect(hub.downloads()).toEqual(["Qwen3-4B-Q4_K_M.gguf", "Qwen3-4B-Q4_K_M.gguf"]);
  expect(hub.requests.at(-1).headers).toMatchObject({ range: "bytes=70000-", authorization: "Bearer hf_secret" });
  expect(cached(stack)).toEqual(["Qwen--Qwen3-4B-GGUF", "Qwen--Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"]);

  const { body, headers } = stack.model.requests.at(-1);
  const forms = body.response_format.json_schema.schema.anyOf.map(({ properties }) => properties);
  expect(forms.find(({ tool }) => tool.const === "run_shell").arguments.required).toEqual(["command"]);
  expect(body.messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
  expect(JSON.parse(body.messages[2].content)).toMatchObject({ note: "Log it.", tool: "run_shell" });
  stack.model.replies = [answer("Hello.")];
  await stack.cli("run", "Hi", "--model", "llama-qwen-4b", { env: { OUTLAST_LLAMA_CONTEXT: "9000" } });
  const larger = Number(stack.model.requests.at(-1).headers["x-server"]);
  expect(larger).not.toBe(Number(headers["x-server"]));
  await stack.outlast.service.stop();
  await expect.poll(() => [server, Number(headers["x-server"]), larger].some(isPidAlive)).toBe(false);

  const again = await stack.json("run", "Hi", "--model", "llama-qwen-4b", { env: { OUTLAST_LLAMA_IDLE_SECONDS: "1" } });
  expect([again.answer, hub.downloads().length]).toEqual(["Hello.", 2]);
  await expect.poll(() => isPidAlive(Number(stack.model.requests.at(-1).headers["x-server"]))).toBe(false);
  expect(stack.outlast.service.status().models).toEqual([]);
});

test.concurrent("what keeps a model from running is said before a run starts, and leaves no file", async ({
  fresh: stack,
}) => {
  const bytes = Buffer.from("weights");
  await withHub(stack, {
    "bad/huge": { "m.gguf": { bytes, size: 1e15 } },
    "bad/flipped": { "m.gguf": { bytes, send: (response) => response.end("wEights") } },
    "bad/cut": { "m.gguf": { bytes, send: (response) => response.destroy() } },
    "bad/odd": { "m-IQ1_S.gguf": bytes, "m-IQ2_S.gguf": bytes },
    "bad/other": { "model.safetensors": bytes, "config.json": '{"model_type":"mamba"}' },
    "bad/fine": { "m.gguf": bytes },
  });
  const start = (model, env) =>
    stack.outlast.withConfig({ env: { ...stack.env, ...env } }).runs.start("Hello", { model: `llama/${model}` });
  const refusals = [
    ["bad/huge", /needs 1000000\.5 GB of disk in .*, and .* is free/],
    ["bad/flipped", /m\.gguf arrived damaged/],
    ["bad/cut", /Could not download m\.gguf from 127\.0\.0\.1/],
    ["bad/odd", /no usual weights.*m-IQ1_S\.gguf/],
    ["bad/other", /has no GGUF file/],
    ["bad/gone", /does not give out bad\/gone.*HF_TOKEN/],
    ["bad/fine", /needs about .* of memory/, { OUTLAST_LLAMA_CONTEXT: `${Math.ceil(totalmem() / 1e5)}` }],
    ["bad/fine:Q8_0", /OUTLAST_LLAMA_CONTEXT must be a whole number/, { OUTLAST_LLAMA_CONTEXT: "16k" }],
    ["../../etc", /is not llama\/OWNER\/REPO/],
  ];
  await Promise.all(refusals.map(([model, cause, env]) => expect(start(model, env)).rejects.toThrow(cause)));
  const { fleets, patterns } = stack.outlast.withConfig({ env: stack.env });
  await expect(fleets.start("1+1?", { fleet: "llama/bad/huge*2" })).rejects.toThrow("of disk");
  const debate = { pattern: "debate", subject: "Tabs.", judge: "llama/bad/gone" };
  await expect(patterns.start(debate, { model: stack.script([{ text: "No." }]) })).rejects.toThrow("does not give out");
  expect(cached(stack)).toEqual([]);

  await expect(start("bad/fine")).rejects.toThrow(/llama-server ended \(.*unknown model architecture/);
  expect(await stack.outlast.runs.list()).toEqual([]);
});

test.concurrent("a download shows its progress and ends with its command, and a dry run fetches nothing", async ({
  fresh: stack,
}) => {
  const send = (response, rest) => response.write(rest.subarray(0, 500_000));
  const hub = await withHub(stack, { "slow/model": { "m.gguf": { bytes: Buffer.alloc(1e6), send } } });
  stack.writeFile("questions.jsonl", '{"question":"1+1?","answer":"2"}\n');
  expect((await stack.cli("sweep", "questions.jsonl", "-f", "llama/slow/model*2", "--dry-run")).exitCode).toBe(0);
  expect(hub.requests).toEqual([]);

  const running = stack.cli("run", "Hello", "--model", "llama/slow/model");
  let shown = "";
  running.stderr.on("data", (chunk) => (shown += chunk));
  await expect.poll(() => shown).toMatch(/█{10}░{10} 50% of 1\.0 MB/);
  running.kill("SIGINT");
  await expect.poll(() => stack.outlast.service.status().models).toEqual([]);
  expect(cached(stack)).toEqual([]);
});

test.concurrent.skipIf(NO_TMUX)(
  "the chat and the app fetch only to start a run, with one bar that esc stops",
  async ({ fresh: stack }) => {
    const send = (response, rest) => response.write(rest.subarray(0, 500_000));
    const hub = await withHub(stack, { "slow/model": { "m.gguf": { bytes: Buffer.alloc(1e6), send } } });
    const model = "llama/slow/model";
    mkdirSync(stack.home, { recursive: true });
    writeFileSync(join(stack.home, "config.toml"), `[fleet]\nfleet = "${model}*2"\n`);
    const { checks } = await stack.json("doctor", { env: { OUTLAST_MODEL: model } });
    expect(checks.find(({ name }) => name === "model")).toMatchObject({
      status: "warning",
      detail: `${model} is not downloaded yet, and llama-server is at ${OUTLAST_LLAMA_BIN}.`,
    });

    for (const name of ["OUTLAST_MODEL", ...KEY_VARIABLES]) delete stack.env[name];
    const [chat, app] = await Promise.all([terminal(stack, []), terminal(stack, ["app"])]);
    await chat.shows(/\/model\s+llama-qwen-4b/);
    await chat.enter(`/model ${model}`);
    await chat.shows("Your next message downloads it.");
    await app.shows("Nothing needs you.");
    await app.press("5");
    await app.shows("✓ downloads when first used");
    await app.press("3");
    await app.shows("Type a question for the fleet");
    expect(hub.requests).toEqual([]);

    await app.press("Enter");
    for (const user of [chat, app]) {
      await user.enter("Hello");
      await user.shows(/50% of 1\.0 MB.*esc stop/s);
      expect((await user.screen()).match(/% of 1\.0 MB/g)).toHaveLength(1);
    }
    for (const user of [chat, app]) {
      await user.press("Escape");
      await user.shows("Stopped before slow/model was ready.");
      await user.shows("❯ Hello");
      // A fresh stack's folder, which holds tmux's socket, is gone by the time the test has finished.
      await user.close();
    }
    await expect.poll(() => stack.outlast.service.status().models).toEqual([]);
    expect([cached(stack), await stack.outlast.runs.list()]).toEqual([[], []]);
  },
);
