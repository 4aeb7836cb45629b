// The worker as the supervisor runs it. It is told the embedded server's address, and ends when its supervisor does.
import { once } from "node:events";
import { messageOf } from "#engine";
import type { Home } from "../lib/system/home.js";
import { runWorker } from "./worker.js";

const shutdown = new AbortController();
process.on("SIGTERM", () => shutdown.abort());
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
// A log on a full disk must not take the worker down with it.
process.stderr.on("error", () => undefined);

const embedded = process.env.TEMPORAL_ADDRESS
  ? undefined
  : once(process, "message").then(([address]) => String(address));
if (embedded) process.send?.("loaded");
await runWorker({
  home: JSON.parse(process.argv[2] ?? "") as Home,
  settings: process.env,
  embedded,
  signal: shutdown.signal,
  onReady: () => process.send?.("ready"),
}).catch(async (error: unknown) => {
  await new Promise((sent) => process.send?.({ failure: messageOf(error) }, sent));
  throw error;
});
process.exit();
