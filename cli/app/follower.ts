import { isActive, messageOf } from "#engine";
import type { Outlast, RunView, Update } from "../../lib/client/index.js";

const CHECK_EVERY_MS = 1000;

/** Follows a run and then the questions about it, for a screen. */
export class Follower {
  /** The run itself, or the question that is being answered. */
  latest: { run: RunView; at: number };
  isServed = true;
  private readonly ending = new AbortController();
  private readonly seen = new Map<string, number>();
  /** One run is followed at a time, so that the transcript keeps its order. */
  private queue = Promise.resolve();
  private queued = 0;
  private failure: unknown;
  private checkedAt = 0;

  constructor(
    private readonly outlast: Outlast,
    public run: RunView,
    private readonly reader: { needsTree: boolean; fold(update: Update): void },
  ) {
    this.latest = { run, at: Date.now() };
  }

  get isBusy(): boolean {
    return isActive(this.latest.run);
  }

  /** Whether every followed run has halted and all its events are folded. */
  get isIdle(): boolean {
    return this.queued === 0;
  }

  async start(): Promise<void> {
    this.follow(this.run);
    for (const question of await this.outlast.followUps.list(this.run.id)) this.follow(question);
  }

  follow(run: RunView): void {
    if (this.isIdle) this.latest = { run, at: Date.now() };
    this.queued += 1;
    this.queue = this.queue.then(async () => {
      const { signal } = this.ending;
      const options = { signal, tree: this.reader.needsTree && run.id === this.run.id, after: this.seen.get(run.id) };
      try {
        if (!signal.aborted) for await (const update of this.outlast.runs.follow(run.id, options)) this.fold(update);
      } catch (error) {
        this.failure = error;
      }
      this.queued -= 1;
    });
  }

  /** Notices a service that is down, and a run that was resumed or answered elsewhere. */
  async refresh(): Promise<void> {
    const { failure } = this;
    this.failure = undefined;
    if (failure) throw new Error(`The run could not be followed: ${messageOf(failure)}`);
    if (Date.now() - this.checkedAt < CHECK_EVERY_MS) return;
    this.checkedAt = Date.now();
    const { run } = this.latest;
    this.isServed = run.status !== "running" || this.outlast.service.status().running;
    if (!this.isIdle || (run.status === "completed" && run.pending_approvals.length === 0)) return;
    const now = await this.outlast.runs.get(run.id);
    if (this.isIdle && (isActive(now) || now.status !== run.status)) this.follow(now);
    else if (this.isIdle) this.latest = { run: now, at: Date.now() };
  }

  async close(): Promise<void> {
    this.ending.abort();
    await this.queue;
  }

  private fold(update: Update): void {
    const { run, events } = update;
    const last = events.at(-1);
    if (last) this.seen.set(run.id, last.seq);
    if (run.id === this.run.id) this.run = run;
    this.latest = { run, at: Date.now() };
    this.reader.fold(update);
  }
}
