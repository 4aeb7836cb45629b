import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished } from "vitest";
import { askClient } from "../../dist/activities/runtime/ask-client.js";
import { DraftWriter } from "../../dist/activities/turn/draft-writer.js";
import { Outlast } from "../../dist/lib/client/index.js";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { NO_POSTGRES, Postgres } from "../support/postgres.js";
import { test } from "../support/stack.js";

const READY_FOR_QUERY = Buffer.from("Z\0\0\0\x05I");

/** Relays to PostgreSQL. The first statement with each text is committed, and its connection is cut in place of the answer. */
async function loseAnswers(port, statements) {
  const pending = new Set(statements);
  const server = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    let isLost = false;
    client.on("data", (bytes) => {
      isLost ||= pending.delete([...pending].find((text) => bytes.includes(text)));
      upstream.write(bytes);
    });
    upstream.on("data", (bytes) => {
      if (!isLost) client.write(bytes);
      else if (bytes.includes(READY_FOR_QUERY)) client.destroy();
    });
    client.on("error", () => undefined).on("close", () => upstream.destroy());
    upstream.on("error", () => undefined).on("close", () => client.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { port: server.address().port, pending };
}

test.skipIf(NO_POSTGRES)(
  "a statement whose answer is lost strands no request and doubles no text",
  async ({ fresh }) => {
    const postgres = await Postgres.start();
    onTestFinished(() => postgres.stop());
    const relay = await loseAnswers(postgres.port, [
      'update "requests" set "holder"',
      'update "requests" set "reply"',
      'insert into "leases"',
      'update "drafts"',
    ]);
    const url = (await postgres.database()).replace(`:${postgres.port}/`, `:${relay.port}/`);
    // No service is started, so nothing connects to Temporal's address.
    const env = { ...fresh.env, OUTLAST_DATABASE_URL: url, TEMPORAL_ADDRESS: `127.0.0.1:${relay.port}` };
    const store = await openStore(locateHome(env), env);
    const client = new Outlast({ cwd: fresh.dir, env });
    let calls = 0;
    const hosting = await client.serve("editor", { count: async () => ++calls });
    const spec = { cwd: fresh.dir, roots: [], limits: {}, host: hosting.host };
    const { run } = await store.journal.transact((writer) =>
      writer.create("r", { type: "started", kind: "turn", title: "", spec }),
    );

    const { signal } = new AbortController();
    const asker = { store, run, signal, stop: signal, notice: async () => undefined };
    const reply = await askClient(asker, { method: "count", params: {}, key: "1", timeoutMs: 20_000 });
    expect([reply, calls]).toEqual([{ how: "answered", value: 1 }, 1]);

    const writer = new DraftWriter(store.drafts, { run: "r", step: 1 });
    let written = "";
    for (const text of ["one 🙂", " two", " three"]) {
      writer.write(text);
      written += text;
      await expect.poll(async () => (await store.drafts.find("r"))?.text).toBe(written);
    }
    expect([...relay.pending]).toEqual([]);
    await hosting.close();
    await Promise.all([client.close(), store.close()]);
  },
);
