import { once } from "node:events";
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { attempts, call, held, say } from "../support/model-server.js";
import { test } from "../support/stack.js";

/** A dollar for 1,000 tokens, so that an estimate of any prompt is over a cap that real replies stay under. */
const PRICES = '["local/m"]\ninput_per_mtok = 1000\noutput_per_mtok = 0\n';
const model = "local/m";
const FLEET = { fleet: "local/m*2", strategy: "vote", baseline: false, maxAgentCost: 0.15 };

test("a call that a crash or a stop cuts off counts in the bill and the caps, and not in an experiment", async ({
  stack,
}) => {
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, "prices.toml"), PRICES);
  stack.writeFile("questions.jsonl", JSON.stringify({ question: "What?", answer: "42" }));
  const answer = call("final_answer", { answer: "42" });
  const cut = { "Capped.": held(say("Late.")), "Stopped.": held(say("Late.")), "What?": held(answer) };
  const replies = { ...cut, "What?": attempts(cut["What?"], answer) };
  stack.model.script(({ messages: [{ text }] }) => replies[Object.keys(cut).find((task) => text.includes(task))]);
  // It never finishes a TLS handshake, so no request is sent to it.
  const sockets = [];
  const silent = createServer((socket) => sockets.push(socket.on("error", () => {}).resume()));
  await once(silent.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void silent.close());
  const env = { OUTLAST_LOCAL_URL: `https://127.0.0.1:${silent.address().port}/v1` };

  const { runs, sweeps } = stack.outlast;
  const [capped, stopped, sweep] = await Promise.all([
    runs.start("Capped.", { model, maxCost: 0.15 }),
    runs.start("Stopped.", { model }),
    sweeps.start("questions.jsonl", FLEET),
  ]);
  await Promise.all(Object.values(cut).map(({ reached }) => reached));
  await expect.poll(async () => (await runs.get(sweep.id)).usage.input_tokens).toBeGreaterThan(0);
  await runs.stop(stopped.id);
  const [unsent] = await Promise.all([
    stack.json("run", "Unsent.", "--model", model, "--detach", { env }),
    once(silent, "connection"),
  ]);
  const state = join(stack.home, "state");
  const locks = () => readdirSync(state).filter((name) => name.startsWith("model-calls."));
  const old = locks();
  for (const name of old) utimesSync(join(state, name), 0, 0);
  await stack.kill("worker");
  silent.close();
  for (const socket of sockets) socket.destroy();

  await stack.reaches(capped.id, "limit");
  await stack.reaches(stopped.id, "stopped");
  for (const [{ id }, task] of [
    [capped, "Capped."],
    [stopped, "Stopped."],
  ]) {
    const { usage, lost_usage } = await runs.get(id);
    const sent = stack.model.requests.filter(({ last }) => last === task);
    expect(sent).toHaveLength(1);
    expect(usage.input_tokens / (JSON.stringify(sent[0].body).length / 4)).toBeCloseTo(1, 0);
    expect(usage.cost_usd).toBeCloseTo(usage.input_tokens / 1000);
    expect(lost_usage).toEqual(usage);
    expect(await stack.events(id, "spent")).toMatchObject([{ usage, lost: true, estimated: true }]);
  }
  expect((await stack.cli("show", capped.id)).stdout).toMatch(/Lost +about [\d,]+ in, 0 out, \$/);
  expect(await runs.get(unsent.id)).toMatchObject({ usage: { input_tokens: 0 }, lost_usage: null });

  const { cells, usage, lost_usage } = await stack.reaches(sweep.id, "completed");
  expect(cells).toMatchObject([{ accuracy: 1, mean_tokens: 240, mean_cost_usd: 0.2 }]);
  expect(lost_usage.cost_usd).toBeGreaterThan(0.15);
  expect(usage.cost_usd).toBeCloseTo(0.2 + lost_usage.cost_usd);
  expect(readdirSync(join(state, "model-calls"))).toEqual([]);
  expect(locks().filter((name) => old.includes(name))).toEqual([]);
});
