// The background service. A failure to start is the last line of its log, and goes to the command that started it.
import { messageOf } from "#engine";
import type { Home } from "../lib/system/home.js";
import { log } from "./log.js";
import { supervise } from "./supervisor.js";

const shutdown = new AbortController();
for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => shutdown.abort());
process.stderr.on("error", () => undefined);

try {
  await supervise(JSON.parse(process.argv[2] ?? "") as Home, shutdown, (problem) => process.send?.(problem, () => {}));
  process.exit();
} catch (error) {
  log(messageOf(error));
  process.send?.(messageOf(error), () => process.exit(1)) || setTimeout(() => process.exit(1), 100);
}
