import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { test as base } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { isPidAlive } from "../../dist/lib/system/lock.js";
import { ModelServer } from "./model-server.js";
import { expect } from "./overlap.js";

export const BIN = fileURLToPath(new URL("../../bin/outlast.js", import.meta.url));

/** The tests of the sandbox are written for bubblewrap, which only Linux has. */
export const NO_SANDBOX =
  process.platform !== "linux" ||
  (!process.env.CI && spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-net", "socat", "-V"]).status !== 0);

export function scratch(name) {
  return realpathSync(mkdtempSync(join(tmpdir(), `outlast-${name}-`)));
}

/** A user with no keys, no settings and a home of their own. */
function cleanEnvironment(folder) {
  const HOME = join(folder, "user");
  mkdirSync(HOME, { recursive: true });
  const { PATH, OUTLAST_TEMPORAL_BIN } = process.env;
  // The idle timer is a backstop, for a test run that is killed before it can stop its services.
  return {
    PATH,
    HOME,
    OUTLAST_TEMPORAL_BIN,
    OUTLAST_HOME: join(folder, "home"),
    OUTLAST_IDLE_SECONDS: "300",
    LANG: "C.UTF-8",
    // The tests' commands are scripted, so they need no sandbox where there is none.
    ...(NO_SANDBOX && { OUTLAST_SANDBOX: "process" }),
  };
}

/** The built product, a service and an empty project folder. Only the model is scripted. */
class Stack {
  scripts = 0;
  clients = [];
  /** A loopback model. Every provider's address is its own; `model.script(…)` adds their keys to `env`. */
  model: ModelServer;

  constructor(folder) {
    this.env = cleanEnvironment(folder);
    this.home = this.env.OUTLAST_HOME;
    /** Beside the project, so outside its root. */
    this.outside = mkdtempSync(join(folder, "test-"));
    this.dir = join(this.outside, "project");
    mkdirSync(this.dir);
  }

  /** The library, in the project folder and with `env` as it now stands. */
  get outlast() {
    this.clients[0] ??= new Outlast({ cwd: this.dir, env: this.env });
    return this.clients[0];
  }

  /** The real command. A last argument that is an object holds execa's options, and its `env` is added to ours. */
  cli(...args) {
    const { env, ...options } = typeof args.at(-1) === "object" ? args.pop() : {};
    const defaults = {
      cwd: this.dir,
      reject: false,
      extendEnv: false,
      ...("input" in options ? {} : { stdin: "ignore" }),
    };
    return execa(process.execPath, [BIN, ...args], { ...defaults, env: { ...this.env, ...env }, ...options });
  }

  async json(...args) {
    const options = typeof args.at(-1) === "object" ? [args.pop()] : [];
    return JSON.parse((await this.cli(...args, "--json", ...options)).stdout);
  }

  /** Saves replies as a script and gives the model's name. */
  script(replies) {
    const path = join(this.outside, `script-${++this.scripts}.json`);
    writeFileSync(path, JSON.stringify(replies));
    return `script/${path}`;
  }

  /** Runs one scripted turn that makes each call in a step of its own. Gives the run and the calls' results. */
  async calls(calls, options = {}) {
    const model = this.script([...calls.map((call) => ({ calls: [call].flat() })), { text: "Done." }]);
    const { id } = await this.outlast.runs.start("Do it.", { model, approve: "auto", ...options });
    return { run: await this.outlast.runs.wait(id), results: await this.events(id, "result") };
  }

  async events(run, type?) {
    const events = [];
    for await (const event of this.outlast.runs.events(run)) if (!type || event.type === type) events.push(event);
    return events;
  }

  async reaches(run, status) {
    await expect.poll(async () => (await this.outlast.runs.get(run)).status).toBe(status);
    return this.outlast.runs.get(run);
  }

  /** Signals the service's `worker`, `temporal` or `supervisor`, and gives its pid. */
  async kill(part, signal = "SIGKILL") {
    const { pid } = (await this.outlast.service.start())[part];
    process.kill(pid, signal);
    if (signal === "SIGKILL") await expect.poll(() => this.outlast.service.status()[part]?.pid).not.toBe(pid);
    return pid;
  }

  /** Stops the service's processes for a time, as a closed laptop does. */
  async freeze(ms) {
    const { supervisor, temporal, worker } = await this.outlast.service.start();
    const signal = (name) => [supervisor, temporal, worker].map((part) => part?.pid && process.kill(part.pid, name));
    signal("SIGSTOP");
    await sleep(ms).finally(() => signal("SIGCONT"));
  }

  path(name) {
    return join(this.dir, name);
  }

  writeFile(name, content, options?) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, options);
  }

  readFile(name) {
    return readFileSync(this.path(name), "utf8");
  }

  async close() {
    const { runs } = this.outlast;
    for (const run of await runs.list({ here: true, statuses: ["running", "waiting"] })) await runs.stop(run.id);
    await this.outlast.close();
  }
}

/** Temporal takes a second or more to close a database that is about to be deleted, so it is killed instead. */
async function discardService(service) {
  const { running, worker, temporal } = service.status();
  let hasStopped = false;
  const stopping = service.stop().finally(() => (hasStopped = true));
  if (running && temporal?.pid) {
    while (!hasStopped && isPidAlive(worker.pid)) await sleep(20);
    try {
      if (!hasStopped) process.kill(temporal.pid, "SIGKILL");
    } catch {
      // It has just ended.
    }
  }
  await stopping;
}

export async function withService(use) {
  const folder = scratch("test");
  await use(folder);
  await discardService(new Outlast({ env: cleanEnvironment(folder) }).service);
  rmSync(folder, { recursive: true, force: true });
}

export async function withStack(folder, use) {
  const stack = new Stack(folder);
  stack.model = await ModelServer.start({ environment: stack.env });
  Object.assign(stack.env, stack.model.addresses);
  await use(stack);
  await stack.close();
  await stack.model.close();
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
  shared: [({}, use) => withService(use), { scope: "file" }],
  /** Shares its home and service with the other tests of the file. */
  stack: ({ shared }, use) => withStack(shared, use),
  /** Has a home of its own, whose service has not been started. */
  // biome-ignore lint/correctness/noEmptyPattern: as above.
  fresh: ({}, use) => withService((folder) => withStack(folder, use)),
});

export function tool(name, args = {}) {
  return { name, args };
}
