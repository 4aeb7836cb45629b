import { randomUUID } from "node:crypto";
import { awakeTimeout, type ClientReply } from "#engine";
import { RENEW_EVERY_MS } from "../../lib/store/requests.js";
import type { ToolContext } from "../tools/tool.js";

/** After a laptop's sleep every lease has lapsed, so a client that holds a request gets time to renew. */
const GRACE_MS = 1.5 * RENEW_EVERY_MS;

export interface ClientRequest {
  method: string;
  params: object;
  /** Makes the request happen once: any attempt that gives the same key gets the same reply. */
  key?: string;
  /** Wait for a client that is not connected, and tell the user. */
  wait?: boolean;
  /** After this long, the request is cancelled. */
  timeoutMs?: number;
}

type Asker = Pick<ToolContext, "store" | "run" | "signal" | "stop" | "notice">;

/** Calls a method of the run's serving client. A stop cancels it; a worker's shutdown does not. */
export async function askClient<Value>(
  asker: Asker,
  question: ClientRequest,
  host = asker.run.spec.host,
): Promise<ClientReply<Value>> {
  const { store, run } = asker;
  const { method, params, key, wait } = question;
  if (!host?.methods.includes(method)) return { how: "away" };
  if (!key && !wait && (await store.requests.holders(host.name)).length === 0) return { how: "away" };

  const place = { run: run.id, key: key ?? randomUUID() };
  await store.requests.post({ ...place, host: host.name, method, params: JSON.stringify(params) });
  try {
    return (await replyTo(asker, place, question)) as ClientReply<Value>;
  } finally {
    if (!key) await store.requests.clear(place.run, place.key);
  }
}

/** Every ending is written to the request's row and read back, so that the client and all attempts agree on it. */
async function replyTo(
  { store: { requests, changes }, signal, stop, notice }: Asker,
  place: { run: string; key: string },
  { wait, timeoutMs }: ClientRequest,
): Promise<ClientReply> {
  const timeout = timeoutMs === undefined ? undefined : awakeTimeout(timeoutMs);
  let grace: AbortSignal | undefined;
  const read = async (): Promise<ClientReply | undefined> => {
    const request = await requests.find(place);
    if (!request) return { how: "cancelled" };
    if (request.reply) return JSON.parse(request.reply) as ClientReply;
    if (!stop.aborted) signal.throwIfAborted();

    const { host, holder } = request;
    const holders = await requests.holders(host);
    const wasThere = !grace;
    grace = (holder ? holders.includes(holder) : holders.length > 0) ? undefined : (grace ?? awakeTimeout(GRACE_MS));
    if (stop.aborted || timeout?.aborted) await requests.reply(place, holder, { how: "cancelled" });
    else if (holder && grace?.aborted) await requests.reply(place, holder, { how: "lost" });
    else if (!holder && grace && !wait) await requests.reply(place, holder, { how: "away" });
    else if (!holder && grace && wasThere)
      await notice(`away ${place.key}`, `Waiting for ${host}, which is not connected.`);
  };
  const over = AbortSignal.any([signal, stop, ...(timeout ? [timeout] : [])]);
  // After an abort, the next read records the outcome.
  return changes
    .waitFor(read, { signal: over })
    .catch((error) => (over.aborted ? changes.waitFor(read) : Promise.reject(error)));
}
