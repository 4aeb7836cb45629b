import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { test as base, describe, expect, onTestFinished } from "vitest";
import { deleteTree } from "../../dist/lib/store/space.js";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { DatabaseProxy } from "../support/database-proxy.js";
import { create, reply } from "../support/journal.js";
import { NO_POSTGRES, Postgres } from "../support/postgres.js";
import { scratch } from "../support/stack.js";

const test = base.extend({
  postgres: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const server = await Postgres.start();
      await use(server);
      await server.stop();
    },
    { scope: "file" },
  ],
  /** Opens one new store, each time as another process would. */
  async open({ postgres }, use) {
    const folder = scratch("store");
    const proxy = await DatabaseProxy.start(await postgres.database());
    const settings = { OUTLAST_DATABASE_URL: proxy.url, TEMPORAL_ADDRESS: "unused" };
    const stores = [];
    const open = async () => {
      const store = await openStore(locateHome({ OUTLAST_HOME: join(folder, "home") }), settings);
      stores.push(store);
      return store;
    };
    await use(Object.assign(open, { proxy }));
    await Promise.all(stores.map((store) => store.close()));
    proxy.close();
    rmSync(folder, { recursive: true, force: true });
  },
});

async function seqs(events) {
  const list = [];
  for await (const { seq } of events) list.push(seq);
  return list;
}

/** Resolves once the server has run `work`, in a transaction that stays open until `commit` is called. */
async function holding({ journal }, run, work) {
  let commit: () => void;
  const released = new Promise<void>((resolve) => (commit = resolve));
  onTestFinished(() => commit());
  let done: Promise<unknown>;
  await new Promise((reached) => {
    done = journal.inTree({ run }, async (writer) => {
      await work(writer);
      reached(await writer.end(run));
      await released;
    });
  });
  return () => {
    commit();
    return done;
  };
}

describe.skipIf(NO_POSTGRES)("trees on PostgreSQL", () => {
  test("an open transaction holds up its own tree and the whole store's writers, and no other tree", async ({
    open,
    postgres,
  }) => {
    const [one, other] = [await open(), await open()];
    await create(one, "a", "a/1", "a/2", "b");
    for (const { seq } of await one.wakes.due(false)) await one.wakes.delivered(seq);
    const stop = { type: "stop_requested", why: { code: "user", message: "Stopped." } };
    const commit = await holding(one, "a/1", async (writer) => writer.append(await writer.runs.get("a/1"), stop));

    // More than the pool has connections.
    const siblings = Array.from({ length: 30 }, (_, n) => other.journal.append("a/2", reply(n + 1)));
    await other.journal.append("b", stop);
    const [later] = await other.wakes.due(false);
    expect(later.run).toBe("b");
    await other.wakes.delivered(later.seq);

    const whole = other.journal.transact(({ runs }) => runs.get("a/1"));
    const blocked = async () => (await postgres.query("select from pg_locks where not granted")).rowCount;
    await expect.poll(blocked).toBe(3);
    await commit();
    expect((await whole).stopping).toEqual(stop.why);
    await Promise.all(siblings);

    const [earlier] = await other.wakes.due(false);
    expect([earlier.run, earlier.seq < later.seq]).toEqual(["a/1", true]);
    const outside = one.journal.inTree({ run: "a" }, async (writer) => writer.append(await writer.runs.get("b"), stop));
    await expect(outside).rejects.toThrow("outside the locked tree");
  });

  test("followers that keep only the last seq miss nothing, while trees commit out of order", async ({ open }) => {
    const stores = [await open(), await open(), await open()];
    const trees = ["a", "b", "c"];
    const children = trees.flatMap((tree) => [`${tree}/1`, `${tree}/2`, `${tree}/2/x`]);
    await create(stores[0], ...trees, ...children);
    const STEPS = 12;
    let isWriting = true;
    const followers = trees.map(async (tree) => {
      const seen = [];
      for (let isLast = false; !isLast; await sleep(1)) {
        isLast = !isWriting;
        seen.push(...(await seqs(stores[0].journal.readTree(tree, seen.at(-1)))));
      }
      return seen;
    });

    const committed = [];
    const writers = children.map(async (run, index) => {
      const store = stores[index % stores.length];
      for (let step = 1; step <= STEPS; step++) {
        const { seq } = await store.journal.inTree({ run }, async (writer) => {
          await writer.append(await writer.runs.get(run), reply(step));
          // The event has its number, and the commit comes a while later.
          const end = await writer.end(run);
          return sleep((index * 7 + step * 3) % 20, end);
        });
        committed.push(seq);
        await store.blobs.put(run, `common ${step}`);
      }
    });
    const collecting = (async () => {
      for (let round = 1; round <= STEPS; round++) {
        await create(stores[1], "gone");
        await stores[1].blobs.put("gone", `common ${round}`);
        await stores[1].journal.transact(({ db }) => deleteTree(db, "gone"));
        await stores[1].reclaim();
      }
    })();
    await Promise.all([...writers, collecting]).finally(() => (isWriting = false));

    expect(committed).not.toEqual(committed.toSorted((a, b) => a - b));
    for (const [index, tree] of trees.entries()) {
      expect(await followers[index]).toEqual(await seqs(stores[0].journal.readTree(tree)));
      const total_steps = 3 * STEPS;
      expect(await stores[0].runs.get(tree)).toMatchObject({ total_steps, total: { cost_usd: total_steps / 2 } });
    }
    expect(await stores[0].db.selectFrom("blobs").select("hash").execute()).toHaveLength(STEPS);
  });

  test("a write that the server refuses fails its transaction, though nothing waited for it", async ({ open }) => {
    const store = await open();
    await create(store, "a");
    const failing = store.journal.inTree({ run: "a" }, async (writer) => {
      await writer.append(await writer.runs.get("a"), reply(1));
      await writer.wake({ run: "missing" });
    });
    await expect(failing).rejects.toThrow("foreign key");
    expect(await store.runs.get("a")).toMatchObject({ steps: 0 });
    expect((await store.journal.append("a", reply(1))).added).toHaveLength(1);
  });

  test("an append takes two round trips at any depth", async ({ open }) => {
    const store = await open();
    // Notifications follow the commit, and nothing waits for them.
    store.changes.notify = () => {};
    await create(store, "a", "a/1", "a/1/x");
    // The delay keeps an early answer from splitting what was sent together.
    open.proxy.reset(500);
    await store.journal.append("a/1/x", reply(1), { type: "notice", topic: "t", text: "Look." });
    expect(open.proxy.roundTrips).toBe(2);
    open.proxy.reset();
  });
});
