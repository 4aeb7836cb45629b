// llama.cpp's server, on a loopback port and behind a key, as a child that cannot outlive this process.
import { randomBytes } from "node:crypto";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import { OutlastError, oneLine } from "#engine";
import type { ModelAddress } from "../../lib/system/model-server.js";
import { freePorts } from "../ports.js";
import { spawnWithWatchdog, waitForExit } from "../supervised-process.js";

const POLL_MS = 100;

export interface Server extends ModelAddress {
  /** Rejects with the reason, if the server ends by itself. */
  ended: Promise<never>;
}

export async function startServer(
  program: string,
  weights: string,
  context: number,
  signal: AbortSignal,
): Promise<Server> {
  const [port] = await freePorts(1);
  const key = randomBytes(24).toString("hex");
  // One slot, so that a conversation has the whole window, and its prompt stays cached from step to step.
  const flags = ["--host", "127.0.0.1", "--port", `${port}`, "--ctx-size", `${context}`, "--parallel", "1", "--jinja"];
  let complaint = "";
  const server = spawnWithWatchdog(program, ["--model", weights, ...flags, "--no-webui"], {
    env: {
      // In MiB, for the prompts of conversations that take turns. Its own default is 8 GiB.
      LLAMA_ARG_CACHE_RAM: "1024",
      // Threads that spin while they wait for each other crawl once a test suite shares their cores.
      OMP_WAIT_POLICY: "PASSIVE",
      ...process.env,
      LLAMA_API_KEY: key,
    },
    onLog(line) {
      console.error(line);
      if (/\berror\b/i.test(line)) complaint ||= line;
    },
  });
  const ended = waitForExit(server).then((ending): never => {
    const cause = server.signalCode ?? (oneLine(complaint, 200) || ending);
    throw new OutlastError(
      `llama-server ended (${cause}). A newer llama.cpp may know this model. If its file is damaged, delete ${dirname(weights)}.`,
    );
  });

  const origin = `http://127.0.0.1:${port}`;
  while (!(await isHealthy(origin, signal))) await Promise.race([ended, sleep(POLL_MS, undefined, { signal })]);
  return { url: `${origin}/v1`, key, ended };
}

async function isHealthy(origin: string, signal: AbortSignal): Promise<boolean> {
  const response = await request(`${origin}/health`, { signal }).catch(() => undefined);
  await response?.body.dump();
  return response?.statusCode === 200;
}
