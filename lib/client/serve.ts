import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type ClientReply, messageOf, type ServingClient } from "#engine";
import { RENEW_EVERY_MS, type RequestRow, type Requests } from "../store/requests.js";
import type { Session } from "./session.js";

export interface Asker {
  run: string;
  /** Nobody is waiting for the answer any more. */
  signal: AbortSignal;
}

/** What a method is given and what it returns cross the store as JSON. */
export type Methods = Record<string, (params: never, asker: Asker) => Promise<unknown>>;

export interface Hosting {
  /** For the `host` option of the runs that may call it. */
  host: ServingClient;
  close(): Promise<void>;
}

/** Answers the worker's requests to `name` until closed. Returns once the lease is held. */
export async function serveRequests(session: Session, name: string, methods: Methods): Promise<Hosting> {
  const { requests, changes } = await session.store();
  const holder = randomUUID();
  const running = new Map<string, AbortController>();
  const warn = (error: unknown): void =>
    session.notice(`The worker's requests cannot be answered: ${messageOf(error)}`);
  const closed = new AbortController();
  let renewedAt = Date.now();
  await requests.renew(name, holder);

  async function poll(): Promise<void> {
    if (Date.now() - renewedAt > RENEW_EVERY_MS) {
      renewedAt = Date.now();
      await requests.renew(name, holder);
    }
    const open = new Map(
      (await requests.unanswered(name)).map((request) => [`${request.run} ${request.key}`, request]),
    );
    for (const [id, work] of running) {
      if (open.has(id)) continue;
      work.abort();
      running.delete(id);
    }
    for (const [id, request] of open) {
      if (request.holder !== null || !(await requests.take(request, holder))) continue;
      const work = new AbortController();
      running.set(id, work);
      answer(requests, methods, { ...request, holder }, work.signal).catch(warn);
    }
  }

  const serving = (async () => {
    await changes.each(closed, () =>
      poll().catch((error: unknown) => {
        warn(error);
        return sleep(RENEW_EVERY_MS);
      }),
    );
    for (const work of running.values()) work.abort();
    await requests.release(holder);
  })();
  return {
    host: { name, methods: Object.keys(methods) },
    close() {
      closed.abort();
      return serving;
    },
  };
}

async function answer(requests: Requests, methods: Methods, request: RequestRow, signal: AbortSignal): Promise<void> {
  let reply: ClientReply;
  try {
    const method = methods[request.method];
    // A serving client that reconnected without this method counts as absent.
    reply = method
      ? { how: "answered", value: await method(JSON.parse(request.params) as never, { run: request.run, signal }) }
      : { how: "away" };
  } catch (error) {
    reply = { how: "failed", cause: messageOf(error) };
  }
  if (!signal.aborted) await requests.reply(request, request.holder, reply);
}
