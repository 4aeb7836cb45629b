import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { describe } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { needsNoMachine } from "../../dist/lib/engine/placement.js";
import { Cluster } from "../support/cluster.js";
import { startCollector } from "../support/collector.js";
import { install } from "../support/extensions.js";
import { call, held, KEY, ModelServer, say } from "../support/model-server.js";
import { EXTRA_TIMER, otherBuild } from "../support/other-build.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { temporalPorts } from "../support/ports.js";
import { NO_POSTGRES } from "../support/postgres.js";
import { test as base } from "../support/stack.js";
import { temporalOf } from "../support/temporal.js";
import { startTlsFront } from "../support/tls-front.js";

allowOverlap();

/** Longer than every lease and workflow task. */
const OUTAGE_MS = Number(process.env.OUTAGE_SECONDS ?? 11) * 1000;

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
  async cluster({}, use) {
    const cluster = await Cluster.start();
    await use(cluster);
    await cluster.stop();
  },
  /** One machine of a cluster, with a new store. */
  async laptop({ cluster, fresh }, use) {
    Object.assign(fresh.env, await cluster.variables());
    await use(fresh);
    await fresh.outlast.service.stop();
  },
});

/** `outlast worker` with a home of its own. */
async function worker(stack, name, ...flags) {
  const more = typeof flags.at(-1) === "object" ? flags.pop() : {};
  const env = { ...stack.env, ...more, OUTLAST_HOME: join(stack.outside, name) };
  const child = stack.cli("worker", ...flags, { env });
  onTestFinished(async () => void (child.kill("SIGKILL") && (await child)));
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  await expect.poll(() => log).toContain("Serving");
  return { child, env, log: () => log };
}

describe.skipIf(NO_POSTGRES).concurrent("a cluster", () => {
  test("workers of two builds leave each other's fleets alone, until one build has gone", async ({ laptop }) => {
    const { fleets, runs, service } = laptop.outlast;
    const older = await worker(laptop, "older");
    const faults = ["slow:agents=2,delay=30s"];
    const { id } = await fleets.start("What?", { strategy: "vote", fleet: "mock@local:42*2", faults });
    await service.stop();
    await expect.poll(() => laptop.events(id, "spawned")).toHaveLength(1);
    const handle = (await temporalOf(laptop)).getHandle(id);
    const { runId } = await handle.describe();

    const newer = otherBuild(laptop, "99.0.0", EXTRA_TIMER)("worker", { OUTLAST_HOME: join(laptop.outside, "newer") });
    onTestFinished(async () => void (newer.kill("SIGKILL") && (await newer)));
    let log = "";
    newer.stderr.on("data", (text) => (log += text));
    await expect.poll(() => log).toContain("Serving");
    // Long enough for each worker to reconcile twice.
    await sleep(7000);
    expect(await handle.describe()).toMatchObject({ runId });

    older.child.kill("SIGKILL");
    await expect.poll(() => log).toContain(`Restarted the workflow of ${id} `);
    await expect.poll(async () => (await runs.get(id)).answer).toBe("42");
    expect(log.split(`Restarted the workflow of ${id} `)).toHaveLength(2);
    expect(log).not.toMatch(/nondeterminism/i);
  });

  test("two workers share a sweep, one is killed for good, and the table is that of a sweep left alone", async ({
    laptop,
  }) => {
    const { runs, sweeps, service } = laptop.outlast;
    laptop.writeFile("q.csv", "question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 1?,3\n");
    const fleet = "noisy@local:0.6*2,local/m*2";
    const options = { strategy: "vote", fleet, drop: [0, 1], dropAfter: 0, seed: 5, concurrency: 3 };
    const two = call("final_answer", { answer: "2" });
    laptop.model.script(() => two);
    const alone = await runs.wait((await sweeps.start("q.csv", options)).id);

    // No model answers before the kill, and three calls or more do not fit in one worker's slots.
    laptop.model.script(held(two));
    const { id } = await sweeps.start("q.csv", options);
    await service.stop();
    const working = async (name) => {
      const [model, answer] = [await ModelServer.start(), held(two)];
      onTestFinished(() => model.close());
      model.script(answer);
      const { child } = await worker(laptop, name, { ...model.env, OUTLAST_SLOTS: "2" });
      await answer.reached;
      return { child, answer };
    };
    const [doomed, survivor] = await Promise.all([working("a"), working("b")]);
    doomed.child.kill("SIGKILL");
    survivor.answer.release();

    await laptop.reaches(id, "completed");
    const table = ({ cells, baselines }) => [...cells, ...baselines].map(({ mean_ms, ...row }) => row);
    expect(table(await runs.get(id))).toEqual(table(alone));
    expect(service.status().running).toBe(false);
  });

  test(
    "a run stays with the machine that has its folder, and outlasts the loss of each server",
    async ({ cluster, laptop }) => {
      const [first, second] = [held(call("run_shell", { command: "echo once >> log" })), held(say("Logged."))];
      laptop.model.script([first, second]);
      const { runs, service } = laptop.outlast;
      const { id } = await runs.start("Log it.", { model: "local/m", approve: "auto", maxWall: "10s" });
      await first.reached;
      expect(service.status().temporal).toEqual({ address: laptop.env.TEMPORAL_ADDRESS });

      await cluster.postgres.down();
      first.release();
      await sleep(OUTAGE_MS);
      await cluster.postgres.up();
      await second.reached;
      expect(laptop.model.requests).toHaveLength(2);

      await cluster.postgres.down();
      // Longer than the supervisor's tick, so that it is waiting for the store when it is told to stop.
      await sleep(5500);
      await service.stop().finally(() => cluster.postgres.up());
      const elsewhere = { env: { OUTLAST_HOME: join(laptop.outside, "elsewhere") } };
      // Its worker could not give up its lease, which has to lapse.
      await expect
        .poll(async () => (await laptop.cli("show", id, elsewhere)).stdout, { interval: 1000 })
        .toContain(`${hostname()}, the machine that has its files, which is away`);
      expect((await laptop.cli("diff", id, elsewhere)).stderr).toContain(`has its files on ${hostname()}`);

      await service.start();
      await expect.poll(() => laptop.model.requests).toHaveLength(3);
      await cluster.temporalDown();
      second.release();
      await sleep(OUTAGE_MS);
      await cluster.temporalUp();
      expect(await runs.wait(id)).toMatchObject({ status: "completed", answer: "Logged." });
      expect([laptop.readFile("log"), laptop.model.requests.length]).toEqual(["once\n", 3]);
      await expect.poll(() => readdirSync(join(laptop.home, "state"), { recursive: true }).join()).not.toContain(id);
    },
    120_000 + 2 * OUTAGE_MS,
  );

  test("a sweep's rate holds across workers", async ({ cluster, laptop }) => {
    const { runs, sweeps } = laptop.outlast;
    laptop.model.script(() => call("final_answer", { answer: "2" }));
    laptop.writeFile("q.csv", "question,answer\nWhat is 1 + 1?,2\n");
    // Each worker has room for two of the four agents.
    laptop.env.OUTLAST_SLOTS = "2";
    await Promise.all([worker(laptop, "a"), worker(laptop, "b")]);
    const { id } = await sweeps.start("q.csv", { strategy: "vote", fleet: "local/m*4", rate: { local: 1 / 60 } });

    // An hour is reserved for each request: one that was sent, and three that wait on two workers or more.
    const reserved = "select round((free_at / 1000 - extract(epoch from now())) / 3600)::int as hours from rates";
    const hours = async () => (await cluster.postgres.query(reserved, laptop.env.OUTLAST_DATABASE_URL)).rows[0]?.hours;
    await expect.poll(hours).toBeGreaterThanOrEqual(4);
    await expect.poll(() => laptop.model.requests).toHaveLength(1);
    await runs.stop(id);
    expect(laptop.model.requests).toHaveLength(1);
  });

  test("a frozen worker uses up none of a run's time", async ({ laptop }) => {
    const answer = held(say("Finished."));
    laptop.model.script([answer]);
    const { child, env } = await worker(laptop, "server", "--root", laptop.dir);
    const { id } = await laptop.json("run", "Finish.", "--model", "local/m", "--max-wall", "10s", "--detach", { env });
    await answer.reached;
    const history = await (await temporalOf(laptop)).getHandle(id).fetchHistory();
    const scheduled = history.events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
    expect(scheduled.map(({ heartbeatTimeout }) => Number(heartbeatTimeout.seconds))).toEqual([20]);
    child.kill("SIGSTOP");
    await sleep(11_000);
    child.kill("SIGCONT");
    await sleep(1000);
    answer.release();
    expect(await laptop.json("wait", id, { env })).toMatchObject({ status: "completed", answer: "Finished." });
  });

  test("a worker serves only its roots, drains on SIGTERM, and refuses the wrong key or namespace", async ({
    cluster,
    laptop,
  }) => {
    const answer = held(say("Finished."));
    laptop.model.script([answer]);
    const { child, env, log } = await worker(laptop, "server", "--root", laptop.dir);
    const beside = join(laptop.outside, "project-two");
    mkdirSync(beside);
    const refused = await laptop.cli("run", "Look.", "--model", "local/m", { env, cwd: beside });
    expect(refused.stderr).toContain(`serves only ${laptop.dir}, and not ${beside}`);

    const stranger = await laptop.cli("worker", { env: { OUTLAST_SIGNING_KEY: "x".repeat(32) } });
    expect([stranger.exitCode, stranger.stderr]).toEqual([1, expect.stringContaining("not the signing key")]);
    const lost = await laptop.cli("worker", { env: { TEMPORAL_NAMESPACE: "missing" } });
    expect(lost.stderr).toMatch(/cannot be used: .*missing/);
    const address = laptop.env.TEMPORAL_ADDRESS;
    await execa(cluster.program, ["operator", "namespace", "create", "-n", "other", "--address", address]);
    for (const [env, why] of [
      [{ TEMPORAL_NAMESPACE: "other" }, "use Temporal's namespace default, and not other"],
      [{ TEMPORAL_ADDRESS: `http://${address}` }, "Write it as HOST:PORT"],
    ]) {
      const astray = await laptop.cli("worker", { env, timeout: 30_000, killSignal: "SIGKILL" });
      expect([astray.exitCode, astray.stderr]).toEqual([1, expect.stringContaining(why)]);
    }

    const there = new Outlast({ cwd: laptop.dir, env });
    onTestFinished(() => there.close());
    const { id } = await there.runs.start("Finish.", { model: "local/m" });
    await answer.reached;
    child.kill("SIGTERM");
    await expect.poll(log).toContain("Draining.");
    answer.release();
    expect((await child).exitCode).toBe(0);
    expect(await there.runs.get(id)).toMatchObject({ status: "completed", answer: "Finished." });
  });

  test("a service that starts while PostgreSQL is away says so, and serves once it is back", async ({
    cluster,
    laptop,
  }) => {
    const { service } = laptop.outlast;
    await cluster.postgres.down();
    try {
      await expect(service.start()).rejects.toThrow(/cannot be opened/);
      expect(service.status()).toMatchObject({ running: false, problem: expect.stringContaining("cannot be opened") });
    } finally {
      await cluster.postgres.up();
    }
    await expect.poll(() => service.status().running, { timeout: 60_000 }).toBe(true);
  });

  test("a worker that starts before PostgreSQL and Temporal waits for each", async ({ cluster, laptop }) => {
    await Promise.all([cluster.postgres.down(), cluster.temporalDown()]);
    const child = laptop.cli("worker");
    onTestFinished(async () => void (child.kill("SIGKILL") && (await child)));
    let log = "";
    child.stderr.on("data", (text) => (log += text));
    const logs = async (pattern) => {
      await expect.poll(() => pattern.test(log) || child.exitCode !== null).toBe(true);
      expect(log).toMatch(pattern);
    };
    await logs(/cannot be opened.*Trying again/)
      .finally(() => cluster.postgres.up())
      .then(() => logs(/Temporal at .* cannot be used.*Trying again/))
      .finally(() => cluster.temporalUp());
    await logs(/Serving/);
  });

  test("a worker that is told to stop while PostgreSQL is away does not wait for it", async ({ cluster, laptop }) => {
    const { child, log } = await worker(laptop, "stranded", "--drain", "1s");
    await cluster.postgres.down();
    try {
      await expect.poll(log).toContain("PostgreSQL does not answer");
      // execa's own `kill` follows with SIGKILL after 5 s.
      process.kill(child.pid, "SIGTERM");
      expect([(await child).exitCode, log()]).toEqual([1, expect.stringContaining("The drain did not finish")]);
    } finally {
      await cluster.postgres.up();
    }
  });

  test("a deployed worker, behind mutual TLS, gives its health, metrics, logs and spans", async ({
    cluster,
    laptop,
  }) => {
    const front = await startTlsFront(laptop.env.TEMPORAL_ADDRESS, laptop.outside, "planted-temporal-key");
    const collector = await startCollector();
    onTestFinished(() => void [front.close(), collector.close()]);
    for (const [env, why] of [
      [{ TEMPORAL_API_KEY: "wrong" }, /unauthorized/],
      [{ TEMPORAL_TLS_CLIENT_CERT_PATH: "", TEMPORAL_TLS_CLIENT_KEY_PATH: "" }, /cannot be used/],
      [{ TEMPORAL_TLS_CLIENT_KEY_PATH: "absent.key" }, /absent\.key/],
    ]) {
      const refused = await laptop.cli("worker", { env: { ...front.env, ...env } });
      expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringMatching(why)]);
    }

    // Only the laptop has the price, and only the worker is there when the model answers.
    const answer = held(call("final_answer", { answer: "planted-answer" }));
    laptop.model.script([answer]);
    mkdirSync(laptop.home, { recursive: true });
    writeFileSync(join(laptop.home, "prices.toml"), '["local/m"]\ninput_per_mtok = 10\noutput_per_mtok = 50\n');
    const { fleets, service } = laptop.outlast;
    const options = { strategy: "vote", fleet: "local/m*2", web: false, python: false, maxCost: 1 };
    const { id } = await fleets.start("planted-question", options);
    await service.stop();
    answer.release();

    const ports = await temporalPorts();
    const [health, metrics] = [ports.http, ports.ui].map((port) => `127.0.0.1:${port}`);
    const { child, log } = await worker(laptop, "deployed", "--health", health, "--metrics", metrics, {
      ...front.env,
      OUTLAST_LOG_FORMAT: "json",
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_EXPORTER_OTLP_HEADERS: "x-team=planted-team",
    });
    const { usage, lost_usage } = await laptop.reaches(id, "completed");
    expect(usage.cost_usd).toBeCloseTo(0.004 + (lost_usage?.cost_usd ?? 0), 6);
    await expect.poll(log).toContain("has ended");

    const scraped = await (await fetch(`http://${metrics}/metrics`)).text();
    for (const line of [
      /^outlast_model_call_seconds_bucket{model="local\/m",outcome="ok".*le="600"} 2$/m,
      /^outlast_tool_call_seconds_count{.*tool="final_answer".*} 2$/m,
      /^outlast_tokens_total{.*type="input".*} 200$/m,
      /^outlast_cost_microusd_total{.*} 4000$/m,
      /^outlast_runs_ended_total{kind="fleet".*status="completed".*} 1$/m,
      /^temporal_worker_task_slots_available{/m,
    ])
      expect(scraped).toMatch(line);

    const probe = () => fetch(`http://${health}/health`).then(async (reply) => [reply.status, await reply.json()]);
    expect(await probe()).toEqual([200, { ok: true }]);
    const twin = await laptop.cli("worker", "--metrics", metrics);
    expect([twin.exitCode, twin.stderr]).toEqual([1, expect.stringContaining(`cannot be served on ${metrics}`)]);
    await cluster.postgres.down();
    expect(await probe().finally(() => cluster.postgres.up())).toEqual([
      503,
      { ok: false, problem: "The store does not answer." },
    ]);
    await expect.poll(probe).toEqual([200, { ok: true }]);

    child.kill("SIGTERM");
    expect((await child).exitCode).toBe(0);
    const lines = log()
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines.filter(({ run }) => run === id)).toMatchObject([{ level: "info", status: "completed" }]);

    const { spans, raw, headers } = collector;
    const pathOf = (span) =>
      (span.parent ? `${pathOf(spans.find(({ id }) => id === span.parent))} > ` : "") + span.name;
    const turn = "invoke_workflow fleet > invoke_agent turn";
    expect(new Set(spans.map(pathOf))).toEqual(
      new Set(["invoke_workflow fleet", turn, `${turn} > chat m`, `${turn} > execute_tool final_answer`]),
    );
    expect(spans.filter(({ parent }) => !parent)).toMatchObject([{ "gen_ai.agent.name": "fleet" }]);
    const trace = createHash("sha256").update(id).digest("hex").slice(0, 32);
    expect(new Set(spans.map((span) => span.trace))).toEqual(new Set([trace]));
    expect(spans.find(({ name }) => name === "chat m")).toMatchObject({
      "service.name": "outlast",
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "local",
      "gen_ai.request.model": "m",
      "gen_ai.usage.input_tokens": 100,
      "gen_ai.usage.output_tokens": 20,
      "gen_ai.usage.cache_write.input_tokens": 0,
    });
    expect(headers["x-team"]).toBe("planted-team");
    expect(raw + scraped + log()).not.toMatch(new RegExp(`planted|${KEY}`));
  });

  test("a fleet stays with the machine that has its guard, its sandbox's image or its harness", async ({ laptop }) => {
    const start = async () => {
      const { id } = await laptop.outlast.fleets.start("Which?", {
        strategy: "vote",
        fleet: "mock@local:1*2",
        web: false,
      });
      await laptop.reaches(id, "completed");
      return (await laptop.events(id, "started"))[0];
    };
    install(laptop, { "idle.js": "export function setup() {}" });
    const free = await start();
    install(laptop, { "guard.js": 'export const setup = (reg) => reg.on("before_tool", () => {});' });
    expect([free.placement.shared, (await start()).placement.shared]).toEqual([true, false]);

    const onHarness = [{ harness: "pi", model: "anthropic/claude-haiku-4-5" }];
    expect(needsNoMachine({ ...free, setup: { agents: onHarness } })).toBe(false);
    expect(needsNoMachine({ ...free, spec: { ...free.spec, sandbox: "docker" } })).toBe(false);
  });
});
