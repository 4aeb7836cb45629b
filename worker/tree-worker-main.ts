// The worker of one tree of runs. The machine's worker sends it its setup, and it ends when that worker does.
import { once } from "node:events";
import { messageOf } from "#engine";
import type { TreeSetup } from "./tree-workers.js";
import { runWorker } from "./worker.js";

const shutdown = new AbortController();
const die = (): boolean => process.kill(process.pid, "SIGKILL");
process.on("SIGTERM", () => shutdown.abort());
process.on("disconnect", die);
if (!process.connected) die();
process.stderr.on("error", () => undefined);

process.send?.("loaded");
const [{ address, ...setup }] = (await once(process, "message")) as [TreeSetup];
await runWorker({
  ...setup,
  embedded: address === undefined ? undefined : Promise.resolve(address),
  signal: shutdown.signal,
  onReady: () => process.send?.("ready"),
}).catch(async (error: unknown) => {
  await new Promise((sent) => process.send?.({ failure: messageOf(error) }, sent));
  throw error;
});
process.exit();
