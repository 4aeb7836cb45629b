import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { spawnHookedService } from "./hooked-service.js";
import { expect } from "./overlap.js";
import { killRunners } from "./runners.js";

const HOOK = new URL("crash-points.js", import.meta.url).href;
const PAST_HEARTBEAT_MS = 5500;

/** What befalls the service while a run is held at each boundary. The runs are let go when it returns. */
export const DISASTERS = {
  "the worker is killed": (stack) => stack.kill("worker"),
  "Temporal and the worker are killed": async (stack) => {
    const { temporal, worker } = await stack.outlast.service.start();
    for (const { pid } of [temporal, worker]) process.kill(pid, "SIGKILL");
    await expect.poll(() => stack.outlast.service.status().worker?.pid).not.toBe(worker.pid);
  },
  "the runners and the worker are killed": async (stack) => {
    killRunners(stack.home);
    await stack.kill("worker");
  },
  "Temporal is killed": (stack) => stack.kill("temporal"),
  "the worker is frozen past its heartbeat": async (stack) => {
    const pid = await stack.kill("worker", "SIGSTOP");
    await sleep(PAST_HEARTBEAT_MS);
    process.kill(pid, "SIGCONT");
    // The attempts that were frozen stay held for a while, so that they wake beside their successors.
    await sleep(1000);
  },
};

/** Holds one run at every boundary of a scenario, so that a single disaster tests them all. */
export class CrashSweep {
  private struck = { at: Infinity, worker: undefined };

  constructor(private readonly stack) {
    this.points = join(stack.home, "../crash-points");
    mkdirSync(this.points, { recursive: true });
  }

  /** Starts the stack's service with the hook that holds runs, unless an earlier sweep has. */
  async serve() {
    const { env, outlast } = this.stack;
    if (!existsSync(this.file("service", "spawned"))) spawnHookedService(HOOK, { ...env, CRASH_POINTS: this.points });
    writeFileSync(this.file("service", "spawned"), "");
    await expect.poll(() => outlast.service.status().running).toBe(true);
    return this;
  }

  /** `play(id)` starts a run of that id, sees it to its end and checks it. Gives the number of boundaries. */
  async run(name, play, disaster, { every = 1 } = {}) {
    await play(`${name}-undisturbed`);
    const boundaries = readFileSync(this.file(`${name}-undisturbed`, "passed")).length;
    const ids = Array.from({ length: Math.floor(boundaries / every) }, (_, n) => `${name}-at-${(n + 1) * every}`);

    const ended = new Set();
    const playing = Promise.all(ids.map((id) => play(id).finally(() => ended.add(id))));
    const unheld = () => ids.filter((id) => !existsSync(this.file(id, "held")));
    try {
      // A run may pass fewer boundaries than the first did, when news reaches it before it has looked.
      await Promise.race([playing, expect.poll(() => unheld().filter((id) => !ended.has(id))).toEqual([])]);
      expect(unheld().length).toBeLessThanOrEqual(ids.length / 4);

      this.struck = { at: Date.now(), worker: this.worker() };
      await disaster(this.stack);
    } finally {
      // A held run cannot be stopped, so a failed test would never end.
      for (const id of ids) writeFileSync(this.file(id, "released"), "");
    }
    await playing;
    return boundaries;
  }

  /** When an attempt could first run beside its successor. With its worker killed, it never can. */
  overlapsFrom() {
    return this.worker() === this.struck.worker ? this.struck.at : Infinity;
  }

  private worker() {
    return this.stack.outlast.service.status().worker?.pid;
  }

  private file(id, kind) {
    return join(this.points, `${id}.${kind}`);
  }
}

/** Follows a run to its end as a user who approves whatever it asks. */
export async function approvingAll(outlast, id) {
  for (let asked = 0; asked < 20; asked++) {
    // Dozens of runs are followed at once, and at the pace of `wait` that alone fills a core.
    const status = async () => (await outlast.runs.get(id)).status;
    await expect.poll(status, { interval: 300, timeout: 120_000 }).not.toBe("running");
    const run = await outlast.runs.get(id);
    if (run.status !== "waiting") return run;
    await outlast.runs.approve(id, { call: run.pending_approvals[0].call });
  }
  throw new Error(`${id} keeps asking.`);
}
