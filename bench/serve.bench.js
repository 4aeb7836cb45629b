// The page in Chromium, from navigation until it can be used. Its peer is the same page while the store is nearly empty.
// BENCH_SCALE=0.05 tries the suite in a minute.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call, say } from "../test/support/model-server.js";
import { openPage } from "../test/support/page.js";
import { startServer } from "../test/support/server.js";
import { median, seconds } from "./bench.js";

const SCALE = Number(process.env.BENCH_SCALE || 1);
const [RUNS, STEPS] = [2000, 5000].map((count) => Math.ceil(count * SCALE));
const AT_ONCE = 8;
const IDLE_MS = 35_000;

export default async function (bench) {
  const { runs } = bench.outlast;
  const ask = async (task, id) =>
    runs.wait((await runs.start(task, { id, context: 24_000, compaction: "surgical" })).id);
  for (const name of ["a", "b", "c"]) writeFileSync(join(bench.dir, name), "A line of a file.\n".repeat(40));
  let steps = 0;
  const read = () => call("view_file", { path: "abc"[steps % 3], start: 1 + (steps % 7) });
  bench.model.script(({ messages }) => {
    const [task] = messages[0].text.split(" ");
    if (task === "Ask") return call("ask_user", { question: "Which one?", options: ["This", "That"] });
    if (task === "Fail") return call("give_up", { reason: "It cannot be done." });
    return task === "Answer" || ++steps >= STEPS ? say("All done.") : read();
  });
  await Promise.all([ask("Ask first."), ask("Answer now.", "short")]);

  const server = await startServer(bench);
  const { page, close } = await openPage(server, "phone");
  try {
    const load = (route, usable) =>
      median(5, async () => {
        await page.goto("about:blank");
        return seconds(() => page.goto(`${server.url}/#/${route}`).then(() => usable.first().waitFor()));
      });
    const [question, answer] = [page.getByRole("button", { name: "This" }), page.getByText("All done.")];
    const small = { inbox: await load("", question), run: await load("runs/short", answer) };
    await page.goto("about:blank");

    const long = await ask("Read on.", "long");
    assert.equal(long.steps, STEPS, long.cause ?? long.answer);
    // One in ten fails, and one in a hundred asks.
    const tasks = Array.from(
      { length: RUNS - 3 },
      (_, n) => `${n % 100 === 0 ? "Ask" : n % 10 === 0 ? "Fail" : "Answer"} ${n}.`,
    );
    const work = async () => {
      for (let task = tasks.pop(); task; task = tasks.pop()) await ask(task);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));

    const large = { inbox: await load("", question), run: await load("runs/long", answer) };
    for (const [name, label] of Object.entries({
      inbox: `the inbox with ${RUNS} runs`,
      run: `a run of ${STEPS} steps`,
    })) {
      bench.report(label, large[name], "s", { most: 1 });
      bench.report("  over the same page in a store of two runs", large[name] / small[name], "×");
    }
    bench.report("the list of runs", await load("runs", page.getByText(`of ${RUNS.toLocaleString("en")}`)), "s", {
      most: 1,
    });

    await page.addInitScript(recordEvents);
    await load("", question);
    await sleep(2000);
    let requests = 0;
    page.on("request", () => requests++);
    await page.evaluate("streamed = []");
    await sleep(IDLE_MS);
    const events = (await page.evaluate("streamed.join('')")).match(/(?<=^event: ).*/gm) ?? [];
    assert.ok(events.includes("keep-alive"), "The stream's events were not recorded.");
    const others = events.filter((name) => name !== "keep-alive");
    bench.report(`requests of an idle page in ${IDLE_MS / 1000} s`, requests, "", { most: 0 });
    bench.report("events to it, other than keep-alives", others.length, "", { most: 0 });
  } finally {
    await close();
    await server.stop();
  }
}

/** Runs in the page, which reads its events with `fetch`. */
function recordEvents() {
  const original = fetch;
  globalThis.streamed = [];
  globalThis.fetch = async (...args) => {
    const response = await original(...args);
    if (!response.headers.get("content-type")?.includes("event-stream")) return response;
    const record = new WritableStream({ write: (text) => globalThis.streamed.push(text) });
    response.clone().body.pipeThrough(new TextDecoderStream()).pipeTo(record);
    return response;
  };
}
