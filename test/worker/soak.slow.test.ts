// SOAK_EVENTS=400 SOAK_SEED=2 makes it long, and SOAK_GAPS sets how many freezes and outages go with each nine kills.
// The seed fixes the order of events and the waits, but not what each one finds.
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, vi } from "vitest";
import { OUTCOME_UNKNOWN } from "../../dist/lib/engine/prompts.js";
import { chance } from "../../dist/lib/engine/random.js";
import { isSeat } from "../../dist/lib/kinds/fleet/model.js";
import { NO_DOCKER, startEngine } from "../support/docker.js";
import { answer, seatOf } from "../support/fleet.js";
import { startKilledServer } from "../support/killed-server.js";
import { call, say } from "../support/model-server.js";
import { killRunners } from "../support/runners.js";
import { test } from "../support/stack.js";
import { agentsScript, expectGreenCommits, expectNoWorktree, GATE, repository } from "../support/work.js";

const EVENTS = Number(process.env.SOAK_EVENTS ?? 15);
const SEED = Number(process.env.SOAK_SEED ?? 1);
const GAPS = Array.from({ length: Number(process.env.SOAK_GAPS ?? 6) }, (_, index) =>
  index % 2 ? "outage" : "freeze",
);
const KILLS = ["worker", "client", "temporal", "runner", "worker", "supervisor", "client", "runner", "server"];
const DISTURBANCES = [...KILLS, ...GAPS];
/** Roomy enough for a busy machine. That no freeze was counted is checked on its own. */
const LIMIT_MS = 180_000;
/** So that a run that is stuck fails a long soak when it sticks. */
const STUCK_MS = 900_000;
const SHORTEST_GAP_MS = 3000;
const LIMIT = ["--max-wall", `${LIMIT_MS}ms`];
const AGENT = ["--model", "local/m", "--approve", "auto", ...LIMIT];
const SWEEP = [
  ...["sweep", "../q.csv", "-s", "vote", "-f", "local/m*3", "--no-baseline", "--no-python", "--seed", "5"],
  ...["--drop", "0,1", "--drop-after", "0", "--fault", "provider-error:agents=1,rate=0.8"],
  ...["--max-trial-wall", `${LIMIT_MS}ms`],
];
/** The first is triggered by clients, and the second is fired by Temporal. */
const SCHEDULES = { triggered: "1d", timed: "10s" };

/** Done twice, each of these would show. */
const WORK = [
  call("replace_text", { path: "count.txt", edits: [{ oldText: "0", newText: "0 + 1" }] }),
  call("run_shell", { command: "sleep 0.2; echo ran >> log.txt" }),
  say("Worked."),
];
/** Their runner is killed, so each may be cut short. None may run twice, and one that is said to have ended has run. */
const EXPOSED = [1, 2, 3, 4].map((n) => call("run_shell", { command: `echo ${n} >> log.txt; sleep 0.3` }));
const REPLIES = {
  "Risk.": [call("run_shell_bg", { command: "sleep 600" }), ...EXPOSED, say("Risked.")],
  "Work.": WORK,
  "Delegate.": [call("delegate_search", { questions: ["Look.", "Work."] }), say("Delegated.")],
  "Look.": [call("ls"), say("Looked.")],
  "Log.": WORK.slice(1),
  // The server is left running, for the turn's end to find.
  "Serve.": [call("run_shell_bg", { command: "sleep 600" }), ...WORK],
  "Ask.": [call("ask_user", { question: "Which fruit?" }), ...WORK],
};
/** Each task's test wants its one line. The first attempt at plums fails the gate, and figs needs the other two. */
const add = (fruit) =>
  `echo ${fruit} >> ${fruit}.txt; echo 'test "$(cat ${fruit}.txt)" = ${fruit}' > tests/${fruit}.sh`;
const ATTEMPTS = {
  "Add pears.": [add("pears")],
  "Add plums.": [`${add("plums")}; echo rot > list.txt`, "echo apples > list.txt"],
  "Add figs.": [`cat pears.txt plums.txt && ${add("figs")}`],
};
const TASKS = [
  { id: "pears", task: "Add pears." },
  { id: "plums", task: "Add plums." },
  { id: "figs", task: "Add figs.", after: ["pears", "plums"] },
];
const AT_THE_BOARD = [
  call("post_claim", { value: "42", source: "the script" }),
  call("propose_answer", { value: "42", rationale: "The claims say so." }),
];

/** `a0` and `a1` are each wrong on one question, so a cell's accuracy depends on who answered. */
function vote(request) {
  const addend = Number(/What is (\d) \+ 1/.exec(request.messages[0].text)[1]);
  return answer(String(seatOf(request).agent === `a${addend - 1}` ? 0 : addend + 1));
}

function replyTo(request) {
  if (request.tools.includes("post_claim")) return AT_THE_BOARD;
  if (request.tools.includes("final_answer")) return vote(request);
  if (request.messages[0].text.startsWith("Add ")) return agentsScript(ATTEMPTS)(request);
  return REPLIES[request.messages[0].text] ?? say("Tabs.");
}

const tableOf = ({ cells }) => cells.map(({ mean_ms, ...row }) => row);

/** Each makes one run in a folder of its own, and checks it. `command` repeats a command until one is not killed. */
const KINDS = {
  async turn({ command, read }) {
    expect(await command("run", "Serve.", ...AGENT)).toMatchObject({ answer: "Worked.", steps: 4, tool_calls: 3 });
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
  },
  async exposed({ command, read, events }) {
    expect(await command("run", "Risk.", ...AGENT)).toMatchObject({ answer: "Risked." });
    const results = (await events("result")).slice(1);
    const lines = results.map(({ error }, index) => `(${index + 1}\n)${error ? "?" : ""}`);
    expect(read("log.txt")).toMatch(new RegExp(`^${lines.join("")}$`));
  },
  async container({ command, read }) {
    expect(await command("run", "Serve.", ...AGENT, "--sandbox", "docker")).toMatchObject({ answer: "Worked." });
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
  },
  async delegation({ command, read }) {
    expect(await command("run", "Delegate.", ...AGENT, "--subagent-writes")).toMatchObject({ answer: "Delegated." });
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
  },
  async debate({ command }) {
    const run = await command("debate", "Tabs?", "--model", "local/m", "--rounds", "2", ...LIMIT);
    expect(run).toMatchObject({ status: "completed", result: { transcript: [{ b: "Tabs." }, { b: "Tabs." }] } });
  },
  async fleet({ command }) {
    const flags = ["-f", "mock@local:42*2,mock@local:41", "--no-web", "--no-python", ...LIMIT];
    const run = await command("fleet", "Which?", ...flags);
    expect(run).toMatchObject({ status: "completed", answer: "42" });
  },
  // A mock's whole turn is local. These members call a model in ordinary activities.
  async board({ command, events }) {
    const flags = ["-s", "blackboard", "-f", "local/m*2", "--max-calls", "2", "--no-web", "--no-python", ...LIMIT];
    expect(await command("fleet", "Which?", ...flags)).toMatchObject({ status: "completed", answer: "42" });
    const claims = (await events("posted")).filter(({ post }) => post.kind === "claim");
    expect(claims.map(({ agent }) => agent).sort()).toEqual(["a0", "a1"]);
  },
  async sweep({ command, calm }) {
    const run = await command(...SWEEP);
    expect([run.status, tableOf(run)]).toEqual(["completed", tableOf(calm)]);
  },
  async work({ command, id, stack, server }) {
    const git = repository(stack, {}, stack.path(id));
    const flags = ["--gate", GATE, "--model", "local/m", "--max-wall", `${3 * LIMIT_MS}ms`];
    const [run] = await Promise.all([command("work", "../tasks.yaml", ...flags), server.follow(id)]);
    expect(run).toMatchObject({ status: "completed", tasks: [1, 2, 1].map((attempts) => ({ attempts })) });
    const commits = git("rev-list", `main..${run.branch}`).split("\n");
    expect(commits.sort()).toEqual(run.tasks.map(({ commit }) => commit).sort());
    for (const { id: fruit, commit } of run.tasks)
      expect(git("show", "--numstat", "--format=", commit)).toBe(`1\t0\t${fruit}.txt\n1\t0\ttests/${fruit}.sh`);
    expectGreenCommits(stack, git, run.branch);
    await expect.poll(() => existsSync(join(stack.home, `data/worktrees/${id}+tasks`))).toBe(false);
    expectNoWorktree(stack, git, id);
    expect(git("for-each-ref", "--format=%(refname:short)")).toBe(`main\n${run.branch}`);
    expect(git("status", "--porcelain", "--ignored")).toBe("");
    const inGit = readdirSync(stack.path(`${id}/.git`), { recursive: true });
    expect(inGit.filter((name) => /\.lock$|^worktrees\//.test(name))).toEqual([]);
  },
  // Started, answered and approved over HTTP alone.
  async served({ id, read, events, server: { api, follow } }) {
    const task = { task: "Ask.", id, root: id, model: "local/m", approve: "ask", max_wall: `${LIMIT_MS}ms` };
    const asked = [];
    async function attend() {
      for (let run = await api("/runs", task); ; run = await sleep(300).then(() => api(`/runs/${id}`))) {
        if (!["running", "waiting"].includes(run.status)) return run;
        for (const { call, question } of run.pending_questions)
          await api(`/runs/${id}/answer`, { call, text: "Figs." }).then(() => asked.push(question));
        for (const { call, digest, tool } of run.pending_approvals)
          await api(`/runs/${id}/approve`, { call, digest }).then(() => asked.push(tool));
      }
    }
    const [run] = await Promise.all([attend(), follow(id)]);
    expect(run).toMatchObject({ status: "completed", answer: "Worked.", tool_calls: 3 });
    expect(asked).toEqual(["Which fruit?", "replace_text", "run_shell"]);
    expect((await events("result"))[0].text).toContain("Figs.");
    expect([read("count.txt"), read("log.txt")]).toEqual(["0 + 1\n", "ran\n"]);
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

/** Each stretch of events is a shuffle of the kinds, so that a short soak too has them all. */
function disturbanceOf(event) {
  const rank = (index) => chance(SEED, "kind", Math.floor(event / DISTURBANCES.length), index);
  return DISTURBANCES[[...DISTURBANCES.keys()].sort((a, b) => rank(a) - rank(b))[event % DISTURBANCES.length]];
}

/** Longer than a heartbeat's timeout. One in 25 is longer than the longest backoff too. */
function lengthOf(event) {
  return chance(SEED, "long", event) < 0.04 ? 65_000 : 4000 + chance(SEED, "length", event) * 3000;
}

test.runIf(process.platform === "linux")(
  `through random kills, freezes and outages every run finishes, no effect happens twice, and nothing is left behind${NO_DOCKER ? " (containers skipped: they need root and OUTLAST_TEST_DOCKER)" : ""}`,
  async ({ fresh }) => {
    const { outlast, env, model } = fresh;
    env.TMPDIR = join(fresh.outside, "tmp");
    mkdirSync(env.TMPDIR);
    const engine = NO_DOCKER ? undefined : await startEngine();
    onTestFinished(() => engine?.stop());
    if (engine) env.DOCKER_HOST = engine.host;
    const folder = dirname(fresh.home);
    let sawServer = false;
    model.script((request) => {
      sawServer ||= processesOf(folder).includes("sleep 600");
      return sleep(100, replyTo(request));
    });
    fresh.writeFile("q.csv", "question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 1?,3\n");
    fresh.writeFile("tasks.yaml", JSON.stringify({ tasks: TASKS }));
    const starting = startKilledServer(fresh);
    onTestFinished(async () => void (await (await starting).stop()));
    for (const [name, every] of Object.entries(SCHEDULES)) {
      fresh.writeFile(`${name}/log.txt`, "");
      const agent = { model: "local/m", approve: "auto", maxWall: `${LIMIT_MS}ms` };
      await outlast.schedules.add(name, { every, task: "Log.", roots: [name], ...agent });
      await fresh.cli("schedule", "trigger", name);
    }
    const calm = await fresh.json(...SWEEP, { cwd: fresh.path("timed") });
    expect(calm).toMatchObject({ status: "completed", progress: { scored: 4, errored: 0 } });

    const server = await starting;
    const clients = new Set();
    const counts = Object.fromEntries(DISTURBANCES.map((name) => [name, 0]));
    const made = {};
    const freezes = [];
    /** A provider that is away at a run's very first call fails it, so none begins during an outage. */
    const begun = new Set();
    let providerIsBack = null;
    let isOver = false;

    async function untilNotKilled(cwd, ...args) {
      for (let tries = 0; tries <= EVENTS; tries++) {
        const client = fresh.cli(...args, "--json", { cwd: fresh.path(cwd) });
        clients.add(client);
        const { signal, stdout, stderr } = await client.finally(() => clients.delete(client));
        if (signal) continue;
        expect(stdout, stderr).not.toBe("");
        return JSON.parse(stdout);
      }
    }

    async function checkEnded({ id, status, cause, active_ms, created_at, updated_at }) {
      const [from, to] = [created_at, updated_at].map(Date.parse);
      // A client can store a run in a freeze, and so near its end that the rest is too short to be told from work.
      const overlap = ([start, end]) => Math.min(to, end) - (from > start ? from + SHORTEST_GAP_MS : start);
      const frozen = freezes.reduce((sum, span) => sum + Math.max(0, overlap(span)), 0);
      expect(active_ms, id).toBeLessThanOrEqual(to - from - frozen);
      const unfinished = new Set();
      for await (const event of outlast.runs.events(id, { tree: true })) {
        if (event.type === "started") unfinished.add(event.run);
        // A sweep's members go dark and fail by plan, and its table has been checked.
        const isPlanned = isSeat(event.run) && event.run.split("/").length === 3;
        if (event.type === "halted" && (event.status === "completed" || isPlanned)) unfinished.delete(event.run);
        // The script goes on whatever a call gave, so no answer would show an outcome that a kill had lost.
        const isLost = id.startsWith("exposed") && event.text?.includes(OUTCOME_UNKNOWN);
        if (event.type === "result" && !isLost) expect(event.error, `${event.run}: ${event.text}`).toBe(false);
      }
      expect([...unfinished], `${status}: ${cause}`).toEqual([]);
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
        if (kind === "exposed") fresh.writeFile(`${id}/log.txt`, "");
        while (providerIsBack) await providerIsBack;
        begun.add(id);
        const command = (...args) => untilNotKilled(id, ...args, "--id", id);
        const read = (name) => fresh.readFile(`${id}/${name}`);
        const events = (type) => fresh.events(id, type);
        const stuck = sleep(STUCK_MS, undefined, { ref: false }).then(() => expect.unreachable(`${id} is stuck.`));
        try {
          await Promise.race([KINDS[kind]({ id, command, read, events, calm, server, stack: fresh }), stuck]);
          begun.delete(id);
          // The runs under it may halt a moment after it does.
          await vi.waitFor(async () => checkEnded(await outlast.runs.get(id)), { interval: 1000, timeout: 120_000 });
        } catch (error) {
          console.log(id, error, (await fresh.cli("logs", id, "--full")).stdout);
          throw error;
        }
      }
    }

    /** Events that came faster than a worker starts would find nothing in hand. */
    let seen = "";
    async function afterProgress(disturb) {
      const progress = async () =>
        (await outlast.runs.list({ beats: true, limit: 40 }))
          .map((run) => [run.usage.input_tokens, run.tool_calls, run.status])
          .join();
      await expect.poll(progress, { interval: 200, timeout: 120_000 }).not.toBe(seen);
      await disturb();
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

    /** A dead supervisor's record can be read until its successor has written one, and must not be the next victim. */
    async function kill(part) {
      const pid = await fresh.kill(part);
      await expect.poll(async () => (await outlast.service.start())[part].pid).not.toBe(pid);
    }

    /** Only an exposed run's, since every other run's commands must all succeed. Its lane may be at another run. */
    async function killRunner() {
      await expect
        .poll(() => killRunners(fresh.home, /^exposed-/), { interval: 300, timeout: STUCK_MS })
        .toBeGreaterThan(0);
    }

    async function freeze(ms) {
      await fresh.freeze(ms);
      freezes.push([Date.now() - ms, Date.now()]);
    }

    async function takeProviderAway(ms) {
      const hasAnswered = async (id) => {
        const run = await outlast.runs.get(id).catch(() => undefined);
        return run && (run.usage.input_tokens > 0 || run.status !== "running");
      };
      await expect
        .poll(() => Promise.all([...begun].map(hasAnswered)), { timeout: 120_000 })
        .toSatisfy((all) => all.every(Boolean));
      const comeBack = await model.goAway();
      await sleep(ms);
      await comeBack();
    }

    async function outage(ms) {
      providerIsBack = takeProviderAway(ms).finally(() => (providerIsBack = null));
      await providerIsBack;
    }

    async function disturber() {
      for (let event = 0; event < EVENTS && !isOver; event++) {
        await sleep(chance(SEED, "wait", event) * 1500);
        const name = disturbanceOf(event);
        const gap = { freeze, outage }[name];
        if (name === "client") await killClient(event);
        else if (name === "runner") await killRunner();
        else if (name === "server") await server.kill();
        else await afterProgress(() => (gap ? gap(lengthOf(event)) : kill(name)));
        counts[name]++;
        if (event % 20 === 19) console.log(new Date().toISOString(), event + 1, JSON.stringify(made));
      }
    }

    const lanes = [
      ["turn", "delegation", "debate"],
      engine ? ["beat", "exposed", "container", "exposed"] : ["beat", "exposed"],
      ["fleet", "sweep", "board"],
      ["work"],
      ["served"],
    ];
    await Promise.all([disturber(), ...lanes.map(lane)].map((work) => work.finally(() => (isOver = true))));
    console.log({ seed: SEED, counts, made, http: server.counts });
    if (counts.server > 0) expect(server.counts.resumed).toBeGreaterThan(0);
    expect(await server.stop()).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining("failed:") });

    await outlast.service.start();
    const notesOf = (schedule) => outlast.notes.list({ schedule });
    await expect.poll(() => notesOf("timed")).not.toEqual([]);
    await outlast.schedules.pause("timed");
    await expect.poll(() => outlast.runs.list({ beats: true, statuses: ["running"] })).toEqual([]);

    const runs = await outlast.runs.list({ beats: true });
    for (const run of runs) await checkEnded(run);
    await expect.poll(() => notesOf()).toHaveLength(runs.filter(({ kind }) => kind === "beat").length);
    for (const name of Object.keys(SCHEDULES))
      expect(fresh.readFile(`${name}/log.txt`)).toBe("ran\n".repeat((await notesOf(name)).length));

    const state = join(fresh.home, "state");
    const left = () => [
      ...readdirSync(state, { recursive: true }).filter((name) => name.includes("/")),
      ...readdirSync(join(fresh.home, "data/worktrees")),
      ...readdirSync(fresh.home, { recursive: true }).filter((name) => /~\d+~/.test(name)),
    ];
    // What a client left after the last worker began waits for that worker's look, once a minute.
    await expect.poll(left, { timeout: 130_000 }).toEqual([]);
    if (engine) await expect.poll(engine.containers).toEqual([]);
    await outlast.service.stop();
    expect(sawServer, "The search for processes misses a command that is running.").toBe(true);
    await expect.poll(() => processesOf(folder)).toEqual([]);
    const inProject = readdirSync(fresh.dir, { recursive: true });
    expect(
      inProject.filter((name) => !/^(q\.csv|tasks\.yaml|work-\d+\/.*|[a-z]+(-\d+)?(\/(count|log)\.txt)?)$/.test(name)),
    ).toEqual([]);
    expect(readdirSync(env.TMPDIR)).toEqual([]);
  },
  240_000 + EVENTS * 20_000,
);
