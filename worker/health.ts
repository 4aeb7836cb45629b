import { once } from "node:events";
import { createServer } from "node:http";
import { isIP } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, OutlastError, succeeds, UsageError } from "#engine";
import type { Store } from "../lib/store/store.js";
import type { TemporalConnection } from "./connect.js";

const TIMEOUT_MS = 2000;

/** Returns the reason why the worker cannot work now, if there is one. */
export type Probe = () => Promise<string | undefined>;

export interface Address {
  text: string;
  host: string;
  port: number;
}

/** Temporal's exporter takes no host name, so neither address does. */
export function parseAddress(flag: string, typed: string | undefined): Address | undefined {
  const text = typed?.trim();
  if (!text) return undefined;
  const [, v4, v6, digits] = /^(?:([\d.]+)|\[(.+)\]):(\d+)$/.exec(text) ?? [];
  const [host, port] = [v4 ?? v6 ?? "", Number(digits)];
  if (isIP(host) && port > 0 && port < 65_536) return { text, host, port };
  throw new UsageError(`${flag} must be an IP address and a port, such as 127.0.0.1:9464, not "${text}".`);
}

export function probeOf(store: Store, { connection, namespace = "default" }: TemporalConnection): Probe {
  const askTemporal = () => connection.workflowService.describeNamespace({ namespace });
  return async () => {
    const problems = await Promise.all([
      checkAnswers("The store", store.runs.find("")),
      checkAnswers("Temporal", connection.withDeadline(Date.now() + TIMEOUT_MS, askTemporal)),
    ]);
    return problems.filter(Boolean).join(" ") || undefined;
  };
}

/** A statement waits for as long as PostgreSQL is down, and a health check must not. */
async function checkAnswers(server: string, asked: Promise<unknown>): Promise<string | undefined> {
  const inTime = await Promise.race([succeeds(asked), sleep(TIMEOUT_MS, false, { ref: false })]);
  return inTime ? undefined : `${server} does not answer.`;
}

/** Serves `/health` for as long as the process lives, and never keeps it alive. */
export async function serveHealth({ text, host, port }: Address, probe: Probe): Promise<void> {
  const server = createServer(async ({ url }, response) => {
    response.setHeader("connection", "close");
    if (url?.split("?")[0] !== "/health") return void response.writeHead(404).end();
    const problem = await probe();
    response.writeHead(problem ? 503 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify({ ok: !problem, problem }));
  });
  server.on("connection", (socket) => socket.unref()).unref();
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    throw new OutlastError(
      `The health check cannot listen on ${text} (${codeOf(error)}). Give --health another address.`,
    );
  });
}
