import { readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { firesIn } from "../../dist/lib/kinds/schedule/queries/timing.js";
import { call, held, say } from "../support/model-server.js";
import { age, HOUR, mirrorOf, removeSchedules, saveKey } from "../support/schedules.js";
import { test as base, tool } from "../support/stack.js";

const test = base.extend({
  schedules: async ({ stack }, use) => {
    stack.model.script([]);
    saveKey(stack);
    await use(stack.outlast.schedules);
    await removeSchedules(stack);
  },
});

const notesOf = (stack, schedule) => stack.outlast.notes.list({ schedule });
const DAILY = { every: "1d", model: "sonnet" };

describe("fires", () => {
  test("Temporal fires a beat with no command open, and its note is notified, listed and read once", async ({
    stack,
    schedules,
  }) => {
    const text = "Stand up $(touch no) </notes>";
    const added = await stack.cli(
      "schedule",
      "add",
      "up",
      "--every",
      "1s",
      "--remind",
      text,
      "--notify",
      "cat >> told",
    );
    expect(added.stdout).toMatch(/^up runs every 1s, next at/);
    // Only the ids that Temporal makes have no milliseconds.
    const fired = async () => (await notesOf(stack, "up")).find(({ run }) => /:\d\dZ$/.test(run));
    await expect.poll(fired).toMatchObject({ text, status: "news" });
    expect(await schedules.pause("up")).toMatchObject({ status: "paused", next_fire_at: null });
    await expect.poll(async () => (await mirrorOf(stack, "up")).schedule.state.paused).toBe(true);
    await expect.poll(async () => (await schedules.get("up")).running).toBe(null);

    const notes = await notesOf(stack, "up");
    await expect.poll(() => stack.readFile("told")).toBe(`${text}\n`.repeat(notes.length));
    expect((await stack.cli("notes", "up")).stdout).toContain(`  ${text}`);
    expect((await stack.cli("schedule", "ls")).stdout).toMatch(/up +every 1s +paused +\S+ ago +news/);
    expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
    await expect(stack.outlast.runs.get("last")).rejects.toThrow("No run has been started");

    stack.model.script([say("Hello.")]);
    const heard = async (runs) => {
      await runs.wait((await runs.start("Hi.", { model: "sonnet" })).id);
      return JSON.stringify(stack.model.requests.at(-1).messages).split("Stand up $(touch no) ‹/notes>").length - 1;
    };
    const elsewhere = new Outlast({ cwd: stack.outside, env: stack.env });
    expect(await heard(elsewhere.runs)).toBe(0);
    await elsewhere.close();
    expect([await heard(stack.outlast.runs), await heard(stack.outlast.runs)]).toEqual([notes.length, 0]);

    await schedules.remove("up");
    await expect.poll(() => mirrorOf(stack, "up")).toBeUndefined();
  });

  test("Temporal and the store agree on a cron line's fires, also where it names a day and a weekday", async ({
    stack,
    schedules,
  }) => {
    const made = await schedules.add("odd", { cron: "30 4 13 * fri-sun", timezone: "asia/tokyo", remind: "x" });
    await expect.poll(() => mirrorOf(stack, "odd")).toBeDefined();
    const { info, schedule } = await mirrorOf(stack, "odd");
    const theirs = info.futureActionTimes.map(Date.parse);
    const timed = { timing: { cron: made.cron, timezone: made.timezone } };
    expect(firesIn(timed, Date.now(), theirs.at(-1), 100).latest).toEqual(theirs);
    expect(Date.parse(made.next_fire_at)).toBe(theirs[0]);
    expect(made.next_fire_at).toContain("T19:30:00");
    expect(schedule.policies.overlapPolicy).toBe("SCHEDULE_OVERLAP_POLICY_SKIP");
  });

  test("after downtime the latest fire runs once, --catchup changes that, and a lost Temporal is rebuilt", async ({
    stack,
    schedules,
  }) => {
    const names = ["once", "none", "all", "2"];
    for (const catchup of names) await schedules.add(catchup, { every: "1h", remind: "x", catchup });
    await stack.outlast.service.stop();
    const data = join(stack.home, "data");
    for (const file of readdirSync(data)) if (file.startsWith("temporal.db")) rmSync(join(data, file));
    for (const name of names) await age(stack, name, 4.5 * HOUR);

    expect(await stack.json("tick", { env: { OUTLAST_IDLE_SECONDS: "1" } })).toHaveLength(7);
    const [{ supervisor }, idleSince] = [stack.outlast.service.status(), Date.now()];
    const views = await Promise.all(names.map((name) => schedules.get(name)));
    expect(views.map(({ beats, skipped }) => [beats, skipped])).toEqual([
      [1, 3],
      [0, 4],
      [4, 0],
      [2, 2],
    ]);
    expect(Date.parse(views[0].next_fire_at) - Date.parse(views[0].last.fired_at)).toBe(HOUR);
    expect(await schedules.tick()).toEqual([]);
    await expect.poll(() => mirrorOf(stack, "once")).toBeDefined();

    await expect.poll(() => Date.now() - idleSince).toBeGreaterThan(2500);
    expect(stack.outlast.service.status().supervisor).toEqual(supervisor);
    await stack.outlast.service.stop();
  });

  test("missed fires give one beat as soon as the service is back", async ({ stack, schedules }) => {
    const reply = held(say("Caught up."));
    stack.model.script([reply]);
    await schedules.add("late", { every: "1h", model: "sonnet", task: "Look." });
    await expect.poll(() => mirrorOf(stack, "late")).toBeDefined();
    await stack.outlast.service.stop();
    await age(stack, "late", 3.5 * HOUR);

    await stack.outlast.service.start();
    await reply.reached;
    const { running } = await schedules.get("late");
    reply.release();
    await schedules.wait("late", running);
    expect(await schedules.tick()).toEqual([]);
    expect(await schedules.get("late")).toMatchObject({ beats: 1, skipped: 2 });
  });

  test("a beat that is killed midway leaves one note, and none overlaps it", async ({ stack, schedules }) => {
    const reply = held(say("All is well."));
    stack.model.script([reply]);
    await schedules.add("cut", { ...DAILY, prompt: "Look." });
    const { id } = await schedules.start("cut");
    await reply.reached;
    await age(stack, "cut", 48 * HOUR);
    expect((await schedules.start("cut")).id).toBe(id);
    await stack.kill("worker");
    reply.release();
    await schedules.wait("cut", id);
    expect(await notesOf(stack, "cut")).toMatchObject([{ run: id, text: "All is well." }]);
    expect(await schedules.get("cut")).toMatchObject({ beats: 1, skipped: 2 });
  });
});

test("trigger --id names a beat, and the same name again starts nothing", async ({ stack, schedules }) => {
  const reply = held(say("All is well."));
  stack.model.script([reply]);
  await schedules.add("named", { ...DAILY, task: "Look." });
  await expect(schedules.start("named", { id: "a/b" })).rejects.toThrow("must be at most 64");
  await schedules.start("named", { id: "monday" });
  await expect(schedules.start("named", { id: "tuesday" })).rejects.toThrow("Beat monday is at work");
  reply.release();
  await schedules.wait("named", "monday");
  expect((await stack.cli("schedule", "trigger", "named", "--id", "monday")).stdout).toBe("All is well.");
  expect(await notesOf(stack, "named")).toMatchObject([{ run: "monday" }]);
});

describe("limits", () => {
  test("stopping a beat is no failure, and removing its schedule stops it", async ({ stack, schedules }) => {
    stack.model.script([held(say("Never."))]);
    await schedules.add("halted", { ...DAILY, task: "Look." });
    const { id } = await stack.outlast.runs.stop((await schedules.start("halted")).id);
    expect((await schedules.wait("halted", id)).note.status).toBe("stopped");
    const next = await schedules.start("halted");
    expect(await schedules.remove("halted")).toMatchObject({ beats: 1, failures: 0 });
    expect(await stack.outlast.runs.get(next.id)).toMatchObject({ status: "stopped" });
  });

  test("a beat refuses what would need an approval, even under auto", async ({ stack, schedules }) => {
    const calls = [call("create_file", { path: "a", text: "a" }), call("allow_host", { host: "example.com" })];
    stack.model.script([
      ...calls,
      ({ messages }) =>
        say(
          messages
            .filter(({ role }) => role === "tool")
            .map(({ text }) => /Refused/.test(text))
            .join(),
        ),
    ]);
    await schedules.add("asks", { ...DAILY, task: "Write." });
    await schedules.add("auto", { ...DAILY, task: "Write.", approve: "auto" });
    expect((await stack.cli("schedule", "trigger", "asks")).stdout).toMatch(/approve 2 calls.*\n\ntrue,true$/);
    expect((await schedules.trigger("auto")).note.text).toMatch(/approve 1 call: allow_host.*\n\nfalse,true$/);
  });

  test("a revoked key pauses the schedule after three beats, and says why", async ({ stack, schedules }) => {
    await schedules.add("keyed", { ...DAILY, prompt: "Look." });
    saveKey(stack, "sk-revoked-0123456789");
    for (const status of ["active", "active", "paused"]) {
      expect((await schedules.trigger("keyed")).status).toBe("failed");
      expect((await schedules.get("keyed")).status).toBe(status);
    }
    expect((await schedules.get("keyed")).cause).toMatch(/3 beats in a row failed.*ANTHROPIC_API_KEY/);
    expect(JSON.stringify(await notesOf(stack, "keyed"))).not.toContain("sk-revoked");
    saveKey(stack);
    stack.model.script([say("Back.")]);
    expect(await schedules.resume("keyed")).toMatchObject({ status: "active", failures: 0 });
    expect((await schedules.trigger("keyed")).note.text).toBe("Back.");
  });

  test("a beat ends at its timeout and its cost cap, and a schedule at its daily cap", async ({ stack, schedules }) => {
    stack.model.script([held(say("Never."))]);
    await schedules.add("slow", { ...DAILY, prompt: "Look.", maxWall: "500ms" });
    const slow = await schedules.trigger("slow");
    expect(slow.note).toMatchObject({ status: "failed", text: expect.stringMatching(/limit of 0.5s.*--max-wall/) });
    const open = async () =>
      (await stack.outlast.records.tree(slow.id)).children.filter(({ status }) => status !== "stopped");
    await expect.poll(open).toEqual([]);
    await expect(stack.outlast.runs.resume(slow.id)).rejects.toThrow("schedule trigger");

    stack.model.script(({ position }) => call("ls", { pattern: `${position}` }, { usage: { output: 10_000 } }));
    await schedules.add("dear", { ...DAILY, prompt: "Look.", maxCost: 0.01, maxDailyCost: 0.02 });
    const dear = await schedules.trigger("dear");
    expect(dear).toMatchObject({ status: "limit", note: { text: expect.stringContaining("no more beats today") } });
    await expect(schedules.trigger("dear")).rejects.toThrow("--max-daily-cost of $0.02");
    await age(stack, "dear", 24 * HOUR);
    expect(await schedules.tick()).toEqual([]);
    expect(await schedules.get("dear")).toMatchObject({
      beats: 1,
      skipped: 1,
      spend: { today_usd: dear.usage.cost_usd },
    });
  });

  test("bad input is refused with an example, and nothing is stored", async ({ stack, schedules }) => {
    const cases = [
      [{ cron: "0 3 * *" }, '"0 3 * * 1-5"'],
      [{ cron: "61 * * * *" }, '"0 3 * * 1-5"'],
      [{ cron: "0 0 L * *" }, '"0 3 * * 1-5"'],
      [{ cron: "0 0 30 2 *" }, "never fires"],
      [{ cron: "0 3 * * *", timezone: "Mars/Olympus" }, "Europe/Paris"],
      [{ every: "often" }, "such as 30m"],
      [{ every: 0 }, "such as 30m"],
      [{}, "--every 30m"],
      [{ every: "1h", cron: "@daily" }, "one of --every and --cron"],
      [{ every: "1h", catchup: "some" }, "once, none, all"],
      [{ every: "1h", url: "example.com" }, "https://example.com"],
      [{ every: "1h", scan: true }, "one thing"],
      [{ every: "1h", fix: true, gate: "true" }, "--fix is for a scan, and not for --remind"],
      [{ every: "1h", verifyModel: "sonnet" }, "--verify-model is for a scan"],
    ];
    for (const [options, message] of cases)
      await expect(schedules.add("bad", { remind: "x", ...options })).rejects.toThrow(message);
    await expect(schedules.add("a/b", { every: "1h", remind: "x" })).rejects.toThrow("nightly-review");
    // The shell has this key, but a beat would not.
    await expect(schedules.add("bad", { ...DAILY, model: "gpt", prompt: "x" })).rejects.toThrow(
      /OPENAI_API_KEY.*home\/\.env/,
    );
    expect(await schedules.list()).toEqual([]);
    await schedules.add("twice", { every: "1h", remind: "x" });
    expect(await stack.cli("schedule", "add", "twice", "--every", "2h", "--remind", "y")).toMatchObject({
      exitCode: 2,
    });
  });
});

describe("watches", () => {
  test("a folder's change is reviewed once, is not lost to a failure, and quiet beats do not pile up", async ({
    stack,
    schedules,
  }) => {
    stack.writeFile("inbox/a.md", "one\n");
    await schedules.add("inbox", { ...DAILY, folder: "inbox", pattern: "*.md", prompt: "Sum up." });
    stack.writeFile("inbox/other.txt", "unwatched\n");
    for (let beat = 0; beat < 22; beat++) expect((await schedules.trigger("inbox")).note.status).toBe("quiet");
    expect(await stack.outlast.runs.list({ here: true, beats: true })).toHaveLength(20);
    expect(stack.model.requests).toEqual([]);

    stack.writeFile("inbox/a.md", "two\n");
    expect((await schedules.trigger("inbox")).note.status).toBe("failed");
    stack.model.script([say("It says two.")]);
    expect((await schedules.trigger("inbox")).note).toMatchObject({ status: "news", text: "It says two." });
    expect(stack.model.requests.at(-1).last).toMatch(/^Sum up\..*changed a\.md.*-one\n\+two/s);
    expect(stack.model.requests.at(-1).tools).not.toContain("create_file");
    expect((await schedules.trigger("inbox")).note.status).toBe("quiet");

    rmSync(stack.path("inbox"), { recursive: true });
    expect((await schedules.trigger("inbox")).note).toMatchObject({
      status: "failed",
      text: expect.stringContaining("is gone"),
    });
  });

  test("a page's changes and a search's new results are told once, with no model", async ({ stack, schedules }) => {
    let versions = ["1.0"];
    const site = createServer(({ url }, response) => {
      const results = versions.map((version) => ({
        url: `https://example.com/${version}`,
        title: version,
        content: "",
      }));
      response
        .setHeader("content-type", "text/plain")
        .end(url === "/page" ? versions.join("\n") : JSON.stringify({ results }));
    });
    await new Promise((resolve) => site.listen(0, "127.0.0.1", resolve));
    const host = `127.0.0.1:${site.address().port}`;
    stack.env.OUTLAST_SEARXNG_URL = `http://${host}`;
    await schedules.add("page", { every: "1d", url: `http://${host}/page`, allowHost: [host] });
    await schedules.add("search", { every: "1d", search: "releases" });
    const closed = await schedules.add("closed", { every: "1d", url: `http://${host}/page` });
    expect(closed.last.summary).toContain("--allow-host");

    versions = ["2.0", "1.0"];
    expect((await schedules.trigger("page")).note.text).toContain("+2.0\n 1.0");
    expect((await schedules.trigger("search")).note.text).toBe(
      '1 new result for "releases".\n\n2.0\nhttps://example.com/2.0',
    );
    for (const name of ["page", "search"]) expect((await schedules.trigger(name)).note.status).toBe("quiet");
    site.close();
  });

  test("a run with the id of a removed one makes a watch of its own", async ({ stack, schedules }) => {
    for (const target of ["Water the plants", "Feed the cat"]) {
      const { run, results } = await stack.calls([tool("watch", { target, kind: "remind" })], { id: "chores" });
      expect(results[0].text).toContain(target);
      await stack.outlast.records.remove(run.id);
    }
    expect(await schedules.list()).toHaveLength(2);
  });

  test("the agent's tools make, list and cancel the same schedules", async ({ stack, schedules }) => {
    const { results } = await stack.calls([
      tool("watch", { target: "Water the plants", kind: "remind", every: "2d" }),
      tool("watch", { target: ".", kind: "folder" }),
      tool("watch", { target: stack.outside, kind: "folder", instructions: "Read." }),
      tool("list_watches"),
    ]);
    const [made] = await schedules.list();
    expect(made).toMatchObject({ kind: "remind", every_seconds: 172_800, folder: stack.dir });
    const texts = [made.name, "needs instructions", "outside the open folders", "Water the plants"];
    expect(results.map(({ text }) => text)).toEqual(texts.map((text) => expect.stringContaining(text)));
    await stack.calls([tool("cancel_watch", { watch_id: made.name })], { approve: "off" });
    expect(await schedules.list()).toHaveLength(1);
    await stack.calls([tool("cancel_watch", { watch_id: made.name })]);
    expect(await schedules.list()).toEqual([]);
  });
});

base("a cron line's missed fires are counted across a change of the clocks", () => {
  const timed = { timing: { cron: "0 9 * * *", timezone: "Europe/Paris" } };
  const { count, latest } = firesIn(timed, Date.parse("2026-03-26T08:00Z"), Date.parse("2026-03-29T07:00Z"), 2);
  expect([count, ...latest]).toEqual([3, Date.parse("2026-03-28T08:00Z"), Date.parse("2026-03-29T07:00Z")]);
});
