import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { SqlBackend, Topic } from "./backend.js";

/** The poll interval: a notification can be lost, and deadlines pass without one. */
const FALLBACK_MS = 1000;

interface WatchOptions {
  topic?: Topic;
  signal?: AbortSignal;
  /** The least time between two reads, however busy the store is. */
  debounceMs?: () => number;
}

/** Tells the processes that wait on the store when to read it again. */
export class Notifier {
  private readonly emitter = new EventEmitter().setMaxListeners(0);
  private readonly closed = new AbortController();
  /** How many notifications have come, for each topic that is subscribed to. */
  private readonly counts = new Map<Topic, number>();

  constructor(private readonly backend: SqlBackend) {}

  /** Call it after the commit. */
  notify(topic: Topic = "changes"): void {
    this.backend.notify(topic);
  }

  /** Yields at once, and again whenever the store may have changed since the last yield began. An abort throws. */
  async *watch({ topic = "changes", signal, debounceMs = () => 20 }: WatchOptions = {}): AsyncGenerator<void> {
    const { counts, emitter } = this;
    const emit = (): void => {
      counts.set(topic, (counts.get(topic) ?? 0) + 1);
      emitter.emit(topic);
    };
    if (!counts.has(topic)) {
      counts.set(topic, 0);
      this.backend.subscribe(topic, emit, this.closed.signal);
    }
    for (;;) {
      const seen = counts.get(topic);
      yield;
      const rest = debounceMs();
      await sleep(rest, undefined, { signal });
      if (counts.get(topic) !== seen) continue;
      // A subscription keeps no process alive, so this timer must.
      const fallback = setTimeout(emit, FALLBACK_MS - rest);
      await once(emitter, topic, { signal }).finally(() => clearTimeout(fallback));
    }
  }

  /** The first value that `read` gives, other than undefined. */
  async waitFor<T>(read: () => Promise<T | undefined>, options?: WatchOptions): Promise<T> {
    for (const changes = this.watch(options); ; ) {
      await changes.next();
      const value = await read();
      if (value !== undefined) return value;
    }
  }

  /** Calls `read` at each change, and returns when `signal` fires. */
  async each(options: WatchOptions & { signal: AbortSignal }, read: () => Promise<unknown>): Promise<void> {
    try {
      for await (const _ of this.watch(options)) await read();
    } catch (error) {
      if (!options.signal.aborted) throw error;
    }
  }

  close(): void {
    this.closed.abort();
  }
}
