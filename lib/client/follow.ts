import { setTimeout as sleep } from "node:timers/promises";
import { isActive, type Journaled, type RunView } from "#engine";
import { type CommandOutput, LiveOutput } from "./live-output.js";
import { view } from "./resolve.js";
import type { Session } from "./session.js";

const MIN_DEBOUNCE_MS = 25;
/** Waits this many times as long as a read took: a large fleet's view is slow to build, and agents need the CPU. */
const DEBOUNCE_FACTOR = 4;
/** With `unhurried`, the delay as a share of the time waited so far. */
const LATENESS = 0.02;
const MAX_DEBOUNCE_MS = 500;
const CHECK_SERVICE_EVERY_MS = 900;
const READ_OUTPUT_EVERY_MS = 200;

/** What is new since the last update. */
export interface Update {
  run: RunView;
  events: Journaled[];
  /** The whole text so far of a reply in progress. When `attempt` changes, the earlier text is void. */
  draft: { attempt: string; text: string } | undefined;
  /** From commands on this machine whose start is among the events followed. None of it is in the journal. */
  output?: CommandOutput[];
}

export interface FollowOptions {
  /** The `seq` of the last event already seen. */
  after?: number;
  /** Also the events of all the runs under it, in the order that they happened. */
  tree?: boolean;
  /** Polls less often over time, so that waiting on many runs costs little CPU. */
  unhurried?: boolean;
  signal?: AbortSignal;
}

/** Yields an update whenever something changed, until the run halts. Keeps the service up meanwhile. */
export async function* follow(session: Session, id: string, options: FollowOptions): AsyncGenerator<Update> {
  const store = await session.store();
  let { after = 0 } = options;
  let previous = "";
  const since = Date.now();
  let [checkedAt, debounceMs] = [0, 0];
  const live = new LiveOutput(store);
  const changes = store.changes.watch({ signal: options.signal, debounceMs: () => debounceMs });
  await changes.next();
  for (;;) {
    const began = Date.now();
    // In this order: the last update then holds every event, and a draft never comes after its own reply.
    const run = await store.runs.get(id);
    const stored = await store.drafts.find(id);
    const events: Journaled[] = [];
    for await (const event of store.journal[options.tree ? "readTree" : "read"](id, after)) events.push(event);
    after = events.at(-1)?.seq ?? after;

    const isCurrent =
      stored && stored.step > run.steps && !events.some(({ type }) => type === "reply" || type === "retrying");
    const draft = isCurrent ? { attempt: stored.attempt, text: stored.text } : undefined;
    const current = await view(store, run);
    const lateness = options.unhurried ? (began - since) * LATENESS : 0;
    const wanted = Math.max(MIN_DEBOUNCE_MS, (Date.now() - began) * DEBOUNCE_FACTOR, lateness);
    debounceMs = Math.min(MAX_DEBOUNCE_MS, wanted);
    const fingerprint = JSON.stringify([draft?.attempt, draft?.text.length, { ...current, active_ms: 0 }]);
    const output = await live.read(events);
    if (events.length > 0 || output.length > 0 || fingerprint !== previous)
      yield { run: current, events, draft, output };
    previous = fingerprint;
    if (!isActive(run)) return;

    if (run.status === "running" && Date.now() - checkedAt > CHECK_SERVICE_EVERY_MS) {
      if (!session.service.status().running) await session.service.start();
      checkedAt = Date.now();
    }

    const changed = changes.next();
    while (!live.isIdle && !(await Promise.race([changed, sleep(READ_OUTPUT_EVERY_MS)]))) {
      const more = await live.read([]);
      if (more.length > 0) yield { run: current, events: [], draft, output: more };
    }
    await changed;
  }
}
