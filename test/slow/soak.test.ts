// SOAK_KILLS=500 SOAK_SEED=2 makes it long. The seed fixes the order of victims and the waits, but not what each kill finds.
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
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

/** Each makes one run in a folder of its own, and checks it. `command` repeats a command until one is not killed. */
const KINDS = {
  async turn(command, read) {
    expect(await command("run", "Work.", ...AGENT)).toMatchObject({ answer: "Worked.", steps: 3, tool_calls: 2 });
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

function processesOf(home) {
  const mentions = (pid) =>
    ["cmdline", "environ"].some(
      (file) => existsSync(`/proc/${pid}/${file}`) && readFileSync(`/proc/${pid}/${file}`).includes(home),
    );
  return readdirSync("/proc").filter((name) => {
    try {
      return /^\d+$/.test(name) && mentions(name);
    } catch {
      // It has just ended, or is another user's.
      return false;
    }
  });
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
    model.script((request) => sleep(100, REPLIES[request.messages[0].text]));
    fresh.writeFile("q.csv", "question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 1?,3\n");
    fresh.writeFile("beats/log.txt", "");
    await outlast.schedules.add("soak", {
      every: "1d",
      task: "Log.",
      model: "local/m",
      approve: "auto",
      roots: ["beats"],
    });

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
          expect(await untilNotKilled(".", "schedule", "trigger", "soak")).toMatchObject({ status: "completed" });
          continue;
        }
        fresh.writeFile(`${id}/count.txt`, "0\n");
        const command = (...args) => untilNotKilled(id, ...args, "--id", id);
        await KINDS[kind](command, (name) => fresh.readFile(`${id}/${name}`)).catch(async (error) => {
          console.log((await fresh.cli("logs", id, "--full")).stdout);
          throw error;
        });
        expect(readdirSync(fresh.path(id)).filter((name) => !/^(count|log)\.txt$|^runs$/.test(name))).toEqual([]);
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

    async function killer() {
      for (let kill = 0; kill < KILLS && !isOver; kill++) {
        await sleep(chance(SEED, "wait", kill) * 1500);
        const victim = VICTIMS[Math.floor(chance(SEED, "victim", kill) * VICTIMS.length)];
        if (victim === "client") {
          await expect.poll(() => clients.size).toBeGreaterThan(0);
          [...clients][Math.floor(chance(SEED, "client", kill) * clients.size)].kill("SIGKILL");
        } else await killAfterProgress(victim);
        kills[victim]++;
      }
    }

    const lanes = [["turn", "delegation"], engine ? ["beat", "container"] : ["beat"], ["fleet", "sweep"]];
    await Promise.all([killer(), ...lanes.map(lane)].map((work) => work.finally(() => (isOver = true))));
    console.log({ seed: SEED, kills, made });

    const runs = await outlast.runs.list({ beats: true });
    expect(runs.filter(({ status }) => status !== "completed")).toEqual([]);
    const beats = runs.filter(({ kind }) => kind === "beat");
    expect(await outlast.notes.list({ schedule: "soak" })).toHaveLength(beats.length);
    expect(fresh.readFile("beats/log.txt")).toBe("ran\n".repeat(beats.length));

    const state = join(fresh.home, "state");
    const left = () => readdirSync(state, { recursive: true }).filter((name) => name.includes("/"));
    // What a client left after the last worker began waits for that worker's look, once a minute.
    await expect.poll(left, { timeout: 130_000 }).toEqual([]);
    if (engine) await expect.poll(engine.containers).toEqual([]);
    await outlast.service.stop();
    await expect.poll(() => processesOf(fresh.home)).toEqual([]);
    expect(readdirSync(env.TMPDIR)).toEqual([]);
    const files = readdirSync(fresh.home, { recursive: true });
    expect(files.filter((name) => /~\d+~/.test(name))).toEqual([]);
  },
  180_000 + KILLS * 10_000,
);
