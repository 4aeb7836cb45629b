import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { test as base, describe, expect, onTestFinished, vi } from "vitest";
import { Transcripts } from "../../dist/activities/runtime/transcripts.js";
import { changesTo } from "../../dist/cli/serve/changes.js";
import { fixesIn, saveFix } from "../../dist/lib/kinds/fix/queries/fixes.js";
import { notesIn } from "../../dist/lib/kinds/schedule/queries/notes.js";
import { schedulesIn } from "../../dist/lib/kinds/schedule/queries/table.js";
import { reserveRequest } from "../../dist/lib/kinds/sweep/queries/rates.js";
import { deleteTree } from "../../dist/lib/store/space.js";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { isDueForCheck } from "../../dist/worker/reconcile.js";
import { recordUptime } from "../../dist/worker/working-time.js";
import { create, reply, spec, usage } from "../support/journal.js";
import { NO_POSTGRES, Postgres } from "../support/postgres.js";
import { scratch } from "../support/stack.js";

const message = (text) => ({ type: "message", from: "user", text });

const test = base.extend({
  postgres: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const server = NO_POSTGRES ? undefined : await Postgres.start();
      await use(server);
      await server?.stop();
    },
    { scope: "file" },
  ],
});

/** Gives a function that opens one new store, each time as another process would. */
function opener(url?) {
  const folder = scratch("store");
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return async ({ home = "home", notice, ...more } = {}) => {
    const settings = url ? { OUTLAST_DATABASE_URL: url, TEMPORAL_ADDRESS: "unused", ...more } : {};
    const store = await openStore(locateHome({ OUTLAST_HOME: join(folder, home) }), settings, notice);
    onTestFinished(() => store.close());
    return store;
  };
}

async function all(events) {
  const list = [];
  for await (const event of events) list.push(event);
  return list;
}

for (const name of ["SQLite", "PostgreSQL"])
  describe.skipIf(name === "PostgreSQL" && NO_POSTGRES)(`the store on ${name}`, () => {
    const fresh = async (postgres) => opener(name === "PostgreSQL" && (await postgres.database()));

    test("a run that takes a removed run's id has none of its transcript", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      const transcripts = new Transcripts(store);
      for (const text of ["first", "second"]) {
        await create(store, "a");
        await store.journal.append("a", message(text));
        const { messages, inbox } = await transcripts.of("a");
        expect([...messages, ...inbox].map((said) => said.text)).toEqual([text]);
        await store.journal.transact(({ db }) => deleteTree(db, "a"));
      }
    });

    test("writers that race lose no total, and a key is written once", async ({ postgres }) => {
      const open = await fresh(postgres);
      // Two SQLite connections in one thread would block it.
      const stores = await Promise.all(name === "SQLite" ? [open()] : [open(), open(), open()]);
      await create(stores[0], "a", "a/1", "a/2");
      const steps = Array.from({ length: 10 }, (_, n) => n + 1);
      const writes = [0, 1, 2].flatMap((n) =>
        ["a/1", "a/2"].flatMap((id) => steps.map((step) => stores[n % stores.length].journal.append(id, reply(step)))),
      );
      expect((await Promise.all(writes)).flatMap(({ added }) => added)).toHaveLength(20);
      expect(await stores[0].runs.get("a")).toMatchObject({ total_steps: 20, total: { cost_usd: 10 } });
    });

    test("working time passes without a write to any run, and a gap adds none", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      vi.useFakeTimers({ toFake: ["Date"] });
      onTestFinished(() => void vi.useRealTimers());
      const pass = async (...spans) => {
        for (const ms of spans) {
          vi.setSystemTime(Date.now() + ms);
          await recordUptime(store, { shared: false });
        }
      };
      const stored = () => store.db.selectFrom("runs").select("state").orderBy("id").execute();
      const clocks = async () => (await store.runs.lineage("a/1")).map(({ active_ms }) => active_ms);
      await create(store, "a", "a/1", "asks");
      await store.journal.append("asks", { type: "question_asked", call: "c", question: "Which?", options: [] });
      await pass(1000);
      const before = await stored();
      await pass(1000, 1000, 1000, 1000);
      expect([await stored(), await clocks()]).toEqual([before, [5000, 5000]]);

      await pass(60_000, 1000);
      expect(await clocks()).toEqual([6000, 6000]);
      vi.setSystemTime(Date.now() + 400);
      await store.journal.append("a/1", reply(1));
      // An event that changes no total leaves the ancestors as they are.
      const [parent] = await stored();
      vi.setSystemTime(Date.now() + 100);
      await store.journal.append("a/1", message("Go on."));
      expect((await stored())[0]).toEqual(parent);
      await pass(500);
      expect(await clocks()).toEqual([7000, 7000]);
      await store.journal.append("a/1", reply(2));
      await pass(-3_600_000, 1000);
      expect(await clocks()).toEqual([8000, 8000]);

      await store.journal.append("asks", { type: "question_answered", call: "c", answer: "This." });
      await pass(1000);
      expect((await store.runs.get("asks")).active_ms).toBe(1000);
    });

    test("a step adds to its ancestors' totals without rewriting their state", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      vi.useFakeTimers({ toFake: ["Date"] });
      onTestFinished(() => void vi.useRealTimers());
      await create(store, "a", "a/1", "a/1/x", "a/2");
      const step = async (id, n) => {
        const call = `c${n}`;
        const result = { type: "result", call, tool: "grep", text: "", error: false };
        for (const event of [reply(n), { type: "call_started", call, intent: {} }, result]) {
          vi.setSystemTime(Date.now() + 1000);
          await store.journal.append(id, event);
        }
      };
      const stored = () => store.db.selectFrom("runs").select("state").where("id", "in", ["a", "a/1"]).orderBy("id");
      const totals = async () =>
        (await store.runs.above("a/1/x")).map((run) => [run.total_steps, run.total_calls, run.total.cost_usd]);
      await step("a/1/x", 1);
      const before = await stored().execute();
      await step("a/1/x", 2);
      await step("a/2", 1);
      expect(await stored().execute()).toEqual(before);
      expect(await totals()).toEqual([
        [2, 2, 1],
        [3, 3, 1.5],
      ]);
      expect(await store.runs.list()).toMatchObject([{ total_steps: 3, updated_at: Date.now() }]);

      // A cost that is no step's, an ancestor's own step, and two appends in one transaction.
      await store.journal.append("a/1/x", { type: "compacted", usage });
      await step("a/1", 1);
      await store.journal.inTree({ run: "a" }, async (writer) => {
        for (const n of [3, 4]) await writer.append(await writer.runs.get("a/1/x"), reply(n));
      });
      expect(await totals()).toEqual([
        [5, 3, 3],
        [6, 4, 3.5],
      ]);
      await store.journal.transact(({ db }) => deleteTree(db, "a"));
      await create(store, "a");
      expect(await store.runs.get("a")).toMatchObject({ total_steps: 0 });
    });

    test("workers whose clocks differ do not add the difference again with each step", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      vi.useFakeTimers({ toFake: ["Date"] });
      onTestFinished(() => void vi.useRealTimers());
      await create(store, "a", "a/1");
      for (let step = 1; step <= 10; step++) {
        vi.setSystemTime(Date.now() + (step % 2 ? 2000 : -2000));
        await store.journal.append("a/1", reply(step));
      }
      expect((await store.runs.get("a")).active_ms).toBe(2000);
    });

    test.for([1, 2, 3])("format %i is migrated, and its runs carry on", async (version, { postgres }) => {
      const open = await fresh(postgres);
      const old = await open();
      await create(old, "a", "a/1");
      await old.journal.append("a/1", reply(1));
      await old.journal.transact(async ({ db }) => {
        await db.insertInto("dismissals").values({ repository: "r", fingerprint: "f" }).execute();
        for (const [table, added] of Object.entries({ uptime: 3, rates: 3, totals: 4, fixes: 5 }))
          if (version < added) await db.schema.dropTable(table).execute();
        if (version < 2) await db.schema.alterTable("dismissals").dropColumn("finding").execute();
        await db.schema.alterTable("runs").dropColumn("own_worker").execute();
        await db.schema.dropTable("cleared").execute();
        await db.updateTable("format").set({ version }).execute();
      });

      const [store] = await Promise.all(name === "SQLite" ? [open()] : [open(), open(), open()]);
      await store.journal.append("a/1", reply(2));
      await recordUptime(store, { shared: false });
      await reserveRequest(store, "a", "local", 1);
      expect(await store.runs.get("a")).toMatchObject({ total_steps: 2, total: { cost_usd: 1 } });
      expect(await store.db.selectFrom("dismissals").select("finding").execute()).toEqual([{ finding: null }]);
    });

    test("processes that share a rate are each given a time of their own", async ({ postgres }) => {
      const open = await fresh(postgres);
      const stores = [await open(), await open()];
      await create(stores[0], "a");
      const asked = [0, 1, 0, 1].map((n) => reserveRequest(stores[n], "a", "local", 3_600_000));
      const times = (await Promise.all(asked)).sort((a, b) => a - b);
      expect(times.map((at) => (at - times[0]) / 3_600_000)).toEqual([0, 1, 2, 3]);
      expect(await reserveRequest(stores[0], "a", "other", 1000)).toBeLessThanOrEqual(Date.now());
    });

    test("a key is written once, whatever characters it has", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      await create(store, "a");
      const notices = ["plain", "\0", "x\ud800", "plain"].map((topic) => ({ type: "notice", topic, text: "" }));
      expect((await store.journal.append("a", ...notices)).added).toHaveLength(3);
      expect((await store.journal.append("a", ...notices)).added).toEqual([]);
    });

    test("a tree holds its own runs alone, and is read in order across pages", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      await create(store, "a", "a/1", "a/1/x", "a-b", "a0", "A", "a_", "a.z");
      const texts = Array.from({ length: 600 }, (_, n) => `${n} \0 \ud800 é`);
      await store.journal.append("a/1/x", ...texts.map(message));

      expect((await store.runs.below("a")).map(({ id }) => id)).toEqual(["a/1", "a/1/x"]);
      expect((await store.runs.startingWith("a_")).map(({ id }) => id)).toEqual(["a_"]);
      expect(await store.runs.list({ statuses: [] })).toEqual([]);
      const events = await all(store.journal.readTree("a"));
      expect(events.map(({ text, title }) => text ?? title)).toEqual(["a", "a/1", "a/1/x", ...texts]);
      expect(await all(store.journal.readTree("a", events.at(-2).seq))).toEqual([events.at(-1)]);
      expect(events[0].at).toBeGreaterThan(2 ** 40);
    });

    test("a failed transaction leaves nothing, and a removed run takes only its own blobs", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      await create(store, "a", "b");
      const failing = store.journal.transact(async (writer) => {
        await writer.append(await writer.runs.get("a"), reply(1));
        throw new Error("No.");
      });
      await expect(failing).rejects.toThrow("No.");
      expect(await all(store.journal.read("a"))).toHaveLength(1);

      const bytes = Buffer.from([0, 255, 1]);
      const [own, common] = [await store.blobs.put("a", "own"), await store.blobs.put("a", bytes)];
      await store.blobs.put("b", bytes);
      await store.journal.transact(({ db }) => deleteTree(db, "a"));
      await store.reclaim();
      expect(await store.blobs.get(common)).toEqual(bytes);
      await expect(store.blobs.get(own)).rejects.toThrow();
      expect((await store.wakes.due(false)).map(({ run }) => run)).toEqual(["b"]);
    });

    test("of transactions that wait together, one that fails undoes only its own writes", async ({ postgres }) => {
      const open = await fresh(postgres);
      const [store, other] = [await open(), await open()];
      await create(store, "a");
      const texts = async () => (await other.journal.all("a", "message")).map(({ text }) => text).sort();
      const write = async (text) => {
        await store.journal.inTree({ run: "a" }, async (writer) => {
          await writer.append(await writer.runs.get("a"), message(text));
          if (text === "2") throw new Error("No.");
        });
        return (await texts()).includes(text);
      };
      const outcomes = await Promise.all(["1", "2", "3"].map((text) => write(text).catch(({ message }) => message)));
      expect(outcomes).toEqual([true, "No.", true]);
      expect(await texts()).toEqual(["1", "3"]);
      expect((await other.runs.get("a")).unread).toBe(2);
    });

    test("a stop that is still in the outbox does not interrupt the resumed run", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      const interrupted = async () =>
        (await store.wakes.due(false)).flatMap(({ run, interrupt }) => (interrupt ? run : []));
      await create(store, "a", "b");
      for (const id of ["a", "b"])
        await store.journal.append(id, { type: "stop_requested", why: { code: "user", message: "Stopped." } });
      await store.journal.append("a", {
        type: "halted",
        status: "stopped",
        why: { code: "user", message: "Stopped." },
      });
      expect(await interrupted()).toEqual(["a", "b"]);
      expect((await store.runs.stopping()).map(({ id }) => id)).toEqual(["b"]);

      await store.journal.append("a", { type: "resumed", limits: {} });
      expect(await interrupted()).toEqual(["b"]);
    });

    test("drafts, requests and notes", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      await create(store, "a");
      const draft = { run: "a", step: 1, attempt: "x" };
      await store.drafts.begin({ ...draft, text: "one" });
      await store.drafts.extend({ ...draft, attempt: "stale", text: " lost" }, 3);
      await store.drafts.extend({ ...draft, text: " two\0" }, 3);
      expect((await store.drafts.find("a")).text).toMatch(/^one two.?$/);
      await store.journal.append("a", { type: "recovered" });
      expect(await store.drafts.find("a")).toBeUndefined();

      const place = { run: "a", key: "k" };
      await store.requests.post({ ...place, host: "h", method: "m", params: "{}" });
      const taken = await Promise.all(["p", "q"].map((holder) => store.requests.take(place, holder)));
      expect(taken.sort()).toEqual([false, true]);

      const note = { run: "a", schedule: "s", folder: "/work", status: "news", cost_usd: 0.1, text: "Look." };
      await notesIn(store).add(note, false);
      await notesIn(store).markRead([], "a");
      expect(await notesIn(store).unread([])).toEqual([]);
      expect(await notesIn(store).unread(["/work"])).toMatchObject([note]);
    });

    test("each kind of write notifies another process, and only a wake notifies the workers", async ({ postgres }) => {
      const open = await fresh(postgres);
      const [reader, writer] = [await open(), await open()];
      await create(writer, "a");
      // Without the fallback's timer, only a notification can end a wait.
      vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
      onTestFinished(() => void vi.useRealTimers());
      const over = new AbortController();
      const reads = { changes: 0, wakes: 0 };
      const watching = Object.keys(reads).map((topic) =>
        reader.changes.each({ topic, signal: over.signal }, async () => reads[topic]++),
      );
      const place = { run: "a", key: "k" };
      const draft = { run: "a", attempt: "1", step: 1, text: "x" };
      const writes = [
        () => writer.journal.append("a", reply(1)),
        () => writer.drafts.begin(draft),
        () => writer.drafts.extend(draft, 1),
        () => writer.requests.post({ ...place, host: "h", method: "m", params: "{}" }),
        () => writer.requests.reply(place, null, { how: "away" }),
        () => writer.requests.clear("a"),
        () => writer.requests.release("p"),
      ];
      const heard = async (topic, write) => {
        // Lets earlier notifications arrive, so that none passes for this write's.
        await sleep(100);
        const before = reads[topic];
        await write();
        while (reads[topic] === before) await sleep(5);
      };
      for (const write of writes) await heard("changes", write);
      // The first read, one when PostgreSQL began to listen, and one for the run's own wake.
      expect(reads.wakes).toBeLessThanOrEqual(3);
      await heard("wakes", () => create(writer, "b"));

      // A write that lands after the read, and whose notification comes before the wait.
      const found = reader.changes.waitFor(async () => {
        const run = await reader.runs.find("c");
        if (!run) await heard("changes", () => create(writer, "c"));
        return run?.id;
      });
      expect(await found).toBe("c");
      over.abort();
      await Promise.all(watching);
    });

    test("a request is taken though another process holds the write lock", async ({ postgres }) => {
      const open = await fresh(postgres);
      const [host, worker] = [await open(), await open()];
      await create(worker, "a");
      const place = { run: "a", key: "k" };
      await worker.requests.post({ ...place, host: "h", method: "m", params: "{}" });
      const [taken] = await worker.journal.transact(() => sleep(50, [host.requests.take(place, "p")]));
      expect(await taken).toBe(true);
    });

    test("the page's window and its stream of changes read it", async ({ postgres }) => {
      const store = await (await fresh(postgres))();
      await create(store, "a", "a/1");
      const changes = changesTo(store, "a", AbortSignal.timeout(20_000));
      expect((await changes.next()).value).toBe("store");
      await store.journal.append("a/1", reply(1), message("Go on."), reply(2));
      expect((await changes.next()).value).toBe("store");
      await store.drafts.begin({ run: "a/1", step: 3, attempt: "x", text: "Well" });
      expect((await changes.next()).value).toBe("run");
      await changes.return();

      const second = (tree) => store.journal.nthLast("a", 2, { type: "reply", tree });
      const { seq } = await store.journal.find("a/1", "reply", 1);
      expect([await second(true), await second(false)]).toEqual([seq, undefined]);
    });

    test("a store of format 4 keeps its runs, and gains the findings' fixes", async ({ postgres }) => {
      const open = await fresh(postgres);
      const old = await open();
      await create(old, "a");
      await old.journal.transact(async ({ db }) => {
        await db.schema.dropTable("fixes").execute();
        await db.schema.alterTable("runs").dropColumn("own_worker").execute();
        await db.schema.dropTable("cleared").execute();
        await db.updateTable("format").set({ version: 4 }).execute();
      });

      const store = await open();
      const failed = { branch: null, proved: false, run: "a", cause: "Red." };
      const proved = { branch: "outlast/a", proved: true, run: "a" };
      for (const fix of [failed, proved, failed])
        await store.journal.inTree({ run: "a" }, (writer) => saveFix(writer, "/work", "3f9a", fix));

      expect((await store.runs.get("a")).title).toBe("a");
      expect([...(await fixesIn(store, "/work"))]).toEqual([["3f9a", proved]]);
      expect((await fixesIn(store, "/other")).size).toBe(0);
    });

    test("a newer format is refused by name", async ({ postgres }) => {
      const open = await fresh(postgres);
      await (await open()).journal.transact(({ db }) => db.updateTable("format").set({ version: 99 }).execute());
      await expect(open()).rejects.toThrow(/(store\.db|postgres:\/\/127[^@]+) has format 99, .* Upgrade Outlast/);
    });
  });

test("a night's wait for a person is checked in Temporal a few times an hour, and other runs at every pass", () => {
  const checks = (run, parent?) => {
    const base = { waiting_below: 0, updated_at: 1, steps: 0, spec: {} };
    let [count, healthyAt] = [0, 0];
    for (let now = 1; now < 8 * 3_600_000; now += 3000)
      if (isDueForCheck({ ...base, ...run }, parent && { ...base, ...parent }, healthyAt, now))
        [count, healthyAt] = [count + 1, now];
    return count;
  };
  expect(checks({ status: "waiting" })).toBe(55);
  expect(checks({ status: "running", waiting_below: 1 })).toBe(55);
  expect(checks({ status: "running", waiting_below: 1, working_children: 1 })).toBe(9599);
  expect(checks({ status: "running" })).toBe(9599);

  const queued = { status: "running", spec: { queue: { name: "agents", slots: 1 } } };
  const held = { status: "running", waiting_below: 1 };
  expect(checks(queued, held)).toBe(55);
  expect(checks(queued, { ...held, working_children: 1 })).toBe(9599);
  expect(checks({ ...queued, steps: 1 }, held)).toBe(9599);
});

describe.skipIf(NO_POSTGRES)("only on PostgreSQL", () => {
  test("a commit whose answer is lost, or that never arrives, is made exactly once", async ({ postgres }) => {
    const url = new URL(await postgres.database());
    const cuts = [];
    const proxy = createServer((near) => {
      const far = connect(postgres.port, "127.0.0.1").on("error", () => {});
      far.pipe(near.on("error", () => {}).on("end", () => far.end()));
      near.on("data", (data) => {
        const cut = data.includes("commit\0") && cuts.shift();
        if (cut) near.destroy();
        far[cut ? "end" : "write"](cut === "before" ? "" : data);
      });
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void proxy.close());
    url.port = proxy.address().port;
    const store = await opener(url.href)();
    await create(store, "a");

    for (const cut of ["after", "before"]) {
      cuts.push(cut);
      await store.journal.append("a", message(cut));
      expect(cuts).toEqual([]);
    }
    expect((await store.journal.all("a", "message")).map(({ text }) => text)).toEqual(["after", "before"]);
  });

  test("reads and writes wait out a crash of the server, which a new command is told of", async ({ postgres }) => {
    const open = opener(await postgres.database());
    const notices = [];
    const store = await open({ notice: (text) => notices.push(text) });
    await create(store, "a");
    let crash: Promise<void> | undefined;
    const writing = store.journal.transact(async (writer) => {
      await writer.append(await writer.runs.get("a"), message("once"));
      crash ??= postgres.down();
      await crash;
      await writer.runs.get("a");
    });
    await expect.poll(() => notices).toEqual([expect.stringMatching(/^PostgreSQL does not answer/)]);
    const reading = store.runs.get("a");
    await expect(open()).rejects.toThrow(/^postgres:\/\/127[^@]+ cannot be opened: connect ECONNREFUSED/);

    await postgres.up();
    await Promise.all([writing, reading]);
    expect(await store.journal.all("a", "message")).toHaveLength(1);
  });

  test("machines see each other's runs, but have their own folders, wakes and schedules", async ({ postgres }) => {
    const open = opener(await postgres.database());
    const [here, there] = [await open(), await open({ home: "other" })];
    await create(here, "mine");
    const setup = { agents: [{ model: "mock/42" }] };
    const fleet = { type: "started", kind: "fleet", title: "", spec: { ...spec, roots: [] }, setup };
    await here.journal.transact(async (writer) => {
      await writer.create("anywhere", fleet);
      await writer.create("scripted", { ...fleet, setup: { agents: [{ model: "script/a.json" }] } });
      await schedulesIn(writer).create({ name: "nightly" }, 0);
    });

    expect(await there.runs.list()).toHaveLength(3);
    expect(await there.runs.list({ cwd: "/work" })).toEqual([]);
    const due = async (store, shared) => (await store.wakes.due(shared)).map(({ run }) => run);
    expect([await due(here, false), await due(there, false)]).toEqual([["mine", "scripted"], []]);
    expect((await Promise.all([due(here, true), due(there, true)])).flat()).toEqual(["anywhere"]);
    expect([(await schedulesIn(here).all()).length, (await schedulesIn(there).all()).length]).toEqual([1, 0]);
    await expect(schedulesIn(there).get("nightly")).rejects.toThrow("so manage it there");
    const second = await there.journal.transact((writer) => schedulesIn(writer).create({ name: "nightly" }, 0));
    expect(second).toMatchObject({ name: "nightly", key: expect.stringMatching(/^nightly\.\w{6}$/) });
    expect([(await schedulesIn(here).all()).length, await schedulesIn(there).all()]).toEqual([1, [second]]);
  });

  test("the first worker decides the signing key", async ({ postgres }) => {
    const joined = async (open, key?) => (await open({ OUTLAST_SIGNING_KEY: key })).join();
    const [own, stored] = [opener(await postgres.database()), opener(await postgres.database())];
    const [right, wrong] = ["r".repeat(32), "w".repeat(32)];
    await expect(joined(own, "short")).rejects.toThrow("under 32 characters");
    expect(await joined(own, right)).toEqual(await joined(own, right));
    for (const key of [wrong, undefined]) await expect(joined(own, key)).rejects.toThrow("Set it to theirs");
    expect(await joined(stored)).toEqual(await joined(stored));
    await expect(joined(stored, right)).rejects.toThrow("so unset it");
  });
});
