// SOAK_KILLS=500 SOAK_SEED=2 makes it long. The seed fixes the order of victims and the waits, but not what each kill finds.
import { mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { chance } from "../../dist/core/random.js";
import { NO_DOCKER, startEngine } from "../support/docker.js";
import { call, say } from "../support/model-server.js";
import { test } from "../support/stack.js";

const KILLS = Number(process.env.SOAK_KILLS ?? 10);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const VICTIMS = ["worker", "client", "temporal", "client", "worker", "client", "temporal", "supervisor"];
const AGENT = ["--model", "local/m", "--approve", "auto"];
/** The first is triggered by clients, and the second is fired by Temporal. */
const SCHEDULES = { triggered: "1d", timed: "10s" };

/** Done twice, each of these would show. */
const WORK = [
  call("replace_text", { path: "count.txt", edits: [{ oldText: "0", newText: "0 + 1" }] }),
  call("run_shell", { command: "sleep 0.2; echo ran >> log.txt" }),
  say("Worked."),
];
const REPLIES = {
  "Work.": WORK,
  "Delegate.": [call("delegate_search", { questions: ["Look.", "Work."] }), say("Delegated.")],
  "Look.": [call("ls"), say("Looked.")],
  "Log.": WORK.slice(1),
  // The server is left running, for the turn's end to find.
  "Serve.": [call("run_shell_bg", { command: "sleep 600" }), ...WORK],
};
const AT_THE_BOARD = [
  call("post_claim", { value: "42", source: "the script" }),
  call("propose_answer", { value: "42", rationale: "The claims say so." }),
];

/** Each makes one run in a folder of its own, and checks it. `command` repeats a command until one is not killed. */
const KINDS = {
  async turn(command, read) {
    expect(await command("run", "Serve.", ...AGENT)).toMatchObject({ answer: "Worked.", steps: 4, tool_calls: 3 });
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
  },
  async container(command, read) {
    expect(await command("run", "Serve.", ...AGENT, "--sandbox", "docker")).toMatchObject({ answer: "Worked." });
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
  },
  async delegation(command, read) {
    expect(await command("run", "Delegate.", ...AGENT, "--subagent-writes")).toMatchObject({ answer: "Delegated." });
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
  },
  async fleet(command) {
    const run = await command("fleet", "Which?", "-f", "mock@local:42*2,mock@local:41", "--no-web", "--no-python");
    expect(run).toMatchObject({ status: "completed", answer: "42" });
  },
  // A mock's whole turn is local. These members call a model in ordinary activities.
  async board(command, _read, events) {
    const flags = ["-s", "blackboard", "-f", "local/m*2", "--max-calls", "2", "--no-web", "--no-python"];
    expect(await command("fleet", "Which?", ...flags)).toMatchObject({ status: "completed", answer: "42" });
    const claims = (await events("posted")).filter(({ post }) => post.kind === "claim");
    expect(claims.map(({ agent }) => agent).sort()).toEqual(["a0", "a1"]);
  },
  async sweep(command) {
    const run = await command(
      "sweep",
      "../q.csv",
      "-s",
      "vote",
      "-f",
      "mock@local:2*2",
      "--no-baseline",
      "--no-python",
    );
    expect(run).toMatchObject({ status: "completed", cells: [{ n: 2, accuracy: 0.5 }] });
  },
};

/** The command lines of the processes that work in the folder or were told of it. */
function processesOf(folder) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const [line, environment] = ["cmdline", "environ"].map((file) => readFileSync(`/proc/${pid}/${file}`, "utf8"));
      const isOurs = [line, environment, readlinkSync(`/proc/${pid}/cwd`)].some((text) => text.includes(folder));
      return isOurs ? line.replaceAll("\0", " ").trim() : [];
    } catch {
      // It has just ended, is another user's, or is no process.
      return [];
    }
  });
}

/** Each stretch of kills is a shuffle of the victims, so that a short soak too has them all. */
function victimOf(kill) {
  const rank = (index) => chance(SEED, "victim", Math.floor(kill / VICTIMS.length), index);
  return VICTIMS[[...VICTIMS.keys()].sort((a, b) => rank(a) - rank(b))[kill % VICTIMS.length]];
}

test.runIf(process.platform === "linux")(
  `through random kills every run finishes, no effect happens twice, and nothing is left behind${NO_DOCKER ? " (containers skipped: they need root and OUTLAST_TEST_DOCKER)" : ""}`,
  async ({ fresh }) => {
    const { outlast, env, model } = fresh;
    env.TMPDIR = join(fresh.outside, "tmp");
    mkdirSync(env.TMPDIR);
    const engine = NO_DOCKER ? undefined : await startEngine();
    onTestFinished(() => engine?.stop());
    if (engine) env.DOCKER_HOST = engine.host;
    const folder = dirname(fresh.home);
    let sawServer = false;
    model.script(({ tools, messages }) => {
      sawServer ||= processesOf(folder).includes("sleep 600");
      return sleep(100, tools.includes("post_claim") ? AT_THE_BOARD : REPLIES[messages[0].text]);
    });
    fresh.writeFile("q.csv", "question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 1?,3\n");
    for (const [name, every] of Object.entries(SCHEDULES)) {
      fresh.writeFile(`${name}/log.txt`, "");
      await outlast.schedules.add(name, { every, task: "Log.", model: "local/m", approve: "auto", roots: [name] });
    }

    const clients = new Set();
    const kills = Object.fromEntries(VICTIMS.map((victim) => [victim, 0]));
    const made = {};
    let isOver = false;

    async function untilNotKilled(cwd, ...args) {
      for (let tries = 0; tries <= KILLS; tries++) {
        const client = fresh.cli(...args, "--json", { cwd: fresh.path(cwd) });
        clients.add(client);
        const { signal, stdout, stderr } = await client.finally(() => clients.delete(client));
        if (signal) continue;
        expect(stdout, stderr).not.toBe("");
        return JSON.parse(stdout);
      }
    }

    async function lane(kinds) {
      for (let round = 0; !isOver || round < kinds.length; round++) {
        const kind = kinds[round % kinds.length];
        const id = `${kind}-${round}`;
        made[kind] = (made[kind] ?? 0) + 1;
        if (kind === "beat") {
          expect(await untilNotKilled(".", "schedule", "trigger", "triggered")).toMatchObject({ status: "completed" });
          continue;
        }
        fresh.writeFile(`${id}/count.txt`, "0\n");
        const command = (...args) => untilNotKilled(id, ...args, "--id", id);
        const read = (name) => fresh.readFile(`${id}/${name}`);
        await KINDS[kind](command, read, (type) => fresh.events(id, type)).catch(async (error) => {
          console.log((await fresh.cli("logs", id, "--full")).stdout);
          throw error;
        });
      }
    }

    /** Kills that came faster than a worker starts would find nothing in hand. */
    let seen = "";
    async function killAfterProgress(victim) {
      const progress = async () =>
        (await outlast.runs.list({ beats: true }))
          .map((run) => [run.usage.input_tokens, run.tool_calls, run.status])
          .join();
      await expect.poll(progress, { interval: 200, timeout: 120_000 }).not.toBe(seen);
      await fresh.kill(victim);
      seen = await progress();
    }

    /** A client that had already exited does not count. */
    async function killClient(kill) {
      const attempt = async () => {
        const client = [...clients][Math.floor(chance(SEED, "client", kill) * clients.size)];
        client?.kill("SIGKILL");
        return (await client)?.signal;
      };
      await expect.poll(attempt).toBe("SIGKILL");
    }

    async function killer() {
      for (let kill = 0; kill < KILLS && !isOver; kill++) {
        await sleep(chance(SEED, "wait", kill) * 1500);
        const victim = victimOf(kill);
        await (victim === "client" ? killClient(kill) : killAfterProgress(victim));
        kills[victim]++;
      }
    }

    const lanes = [["turn", "delegation"], engine ? ["beat", "container"] : ["beat"], ["fleet", "sweep", "board"]];
    await Promise.all([killer(), ...lanes.map(lane)].map((work) => work.finally(() => (isOver = true))));
    console.log({ seed: SEED, kills, made });

    await outlast.service.start();
    const notesOf = (schedule) => outlast.notes.list({ schedule });
    await expect.poll(() => notesOf("timed")).not.toEqual([]);
    await outlast.schedules.pause("timed");
    await expect.poll(() => outlast.runs.list({ beats: true, statuses: ["running"] })).toEqual([]);

    const runs = await outlast.runs.list({ beats: true });
    for (const { id } of runs) {
      const unfinished = new Set();
      for await (const event of outlast.runs.events(id, { tree: true })) {
        if (event.type === "started") unfinished.add(event.run);
        if (event.type === "halted" && event.status === "completed") unfinished.delete(event.run);
        // The script goes on whatever a call gave, so no answer would show an outcome that a kill had lost.
        if (event.type === "result") expect(event.error, `${event.run}: ${event.text}`).toBe(false);
      }
      expect([...unfinished]).toEqual([]);
    }
    await expect.poll(() => notesOf()).toHaveLength(runs.filter(({ kind }) => kind === "beat").length);
    for (const name of Object.keys(SCHEDULES))
      expect(fresh.readFile(`${name}/log.txt`)).toBe("ran\n".repeat((await notesOf(name)).length));

    const state = join(fresh.home, "state");
    const left = () => [
      ...readdirSync(state, { recursive: true }).filter((name) => name.includes("/")),
      ...readdirSync(fresh.home, { recursive: true }).filter((name) => /~\d+~/.test(name)),
    ];
    // What a client left after the last worker began waits for that worker's look, once a minute.
    await expect.poll(left, { timeout: 130_000 }).toEqual([]);
    if (engine) await expect.poll(engine.containers).toEqual([]);
    await outlast.service.stop();
    expect(sawServer, "The search for processes misses a command that is running.").toBe(true);
    await expect.poll(() => processesOf(folder)).toEqual([]);
    const inProject = readdirSync(fresh.dir, { recursive: true });
    expect(inProject.filter((name) => !/^(q\.csv|[a-z]+(-\d+)?(\/(count|log)\.txt)?)$/.test(name))).toEqual([]);
    expect(readdirSync(env.TMPDIR)).toEqual([]);
  },
  180_000 + KILLS * 10_000,
);
