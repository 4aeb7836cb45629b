import { Flags } from "@oclif/core";
import { parseDuration, UsageError } from "#engine";
import { parseAddress } from "../../worker/health.js";
import { OutlastCommand } from "../command.js";
import { REPEATED } from "../flags/run.js";

export default class Worker extends OutlastCommand {
  static override enableJsonFlag = false;
  static override summary = "Run one more worker in the foreground, until SIGTERM or Ctrl-C drains it.";
  static override description =
    "In a cluster it serves every machine's fleets and sweeps, with the keys in its own environment. Otherwise it works beside the background service.";
  static override examples = ["outlast worker", "outlast worker --root /srv/repos --drain 2m"];
  static override flags = {
    root: Flags.string({
      description: "In a cluster, also serve this machine's runs, in this folder and no other.",
      helpValue: "DIR",
      ...REPEATED,
    }),
    drain: Flags.string({
      description: "How long the calls in hand may take to finish.",
      helpValue: "TIME",
      default: "25s",
    }),
    health: Flags.string({
      description: "Serve a health check at /health on this address.",
      helpValue: "IP:PORT",
      env: "OUTLAST_HEALTH_ADDRESS",
    }),
    metrics: Flags.string({
      description: "Serve Prometheus metrics at /metrics on this address.",
      helpValue: "IP:PORT",
      env: "OUTLAST_METRICS_ADDRESS",
    }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Worker);
    const drainMs = parseDuration(flags.drain);
    if (drainMs === undefined) throw new UsageError(`--drain must be a time such as 30s or 2m, not "${flags.drain}".`);
    const [health, metrics] = [parseAddress("--health", flags.health), parseAddress("--metrics", flags.metrics)];

    const shutdown = new AbortController();
    for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => shutdown.abort());
    const { workInForeground } = await import("../../worker/foreground.js");
    const options = { roots: flags.root ?? [], drainMs, health, metrics, signal: shutdown.signal };
    // After a failure, Temporal's runtime can keep alive a process that serves nothing. By then the cause has been printed.
    await workInForeground(this.newSession(), options).finally(() => setTimeout(() => process.exit(), 1000).unref());
  }
}
