import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serverIsUp, startServer } from "../../dist/worker/temporal-server.js";
import { temporalPorts } from "./ports.js";
import { Postgres } from "./postgres.js";

/** A Temporal server and a PostgreSQL server that no Outlast service owns. */
export class Cluster {
  static async start(program = process.env.OUTLAST_TEMPORAL_BIN) {
    const cluster = Object.assign(new Cluster(), { program, ports: await temporalPorts() });
    cluster.folder = mkdtempSync(join(tmpdir(), "outlast-cluster-"));
    mkdirSync(join(cluster.folder, "data"));
    [cluster.postgres] = await Promise.all([Postgres.start(), cluster.temporalUp()]);
    return cluster;
  }

  /** The variables of a machine that uses a new, empty store. */
  async variables() {
    return { TEMPORAL_ADDRESS: `127.0.0.1:${this.ports.grpc}`, OUTLAST_DATABASE_URL: await this.postgres.database() };
  }

  temporalUp() {
    this.temporal = startServer(this.program, { data: join(this.folder, "data") }, this.ports);
    return serverIsUp(this.ports, AbortSignal.timeout(60_000));
  }

  async temporalDown() {
    if (this.temporal.kill("SIGKILL")) await once(this.temporal, "exit");
    this.temporal.stdio[3].destroy();
  }

  async stop() {
    await Promise.all([this.temporalDown(), this.postgres.stop()]);
    rmSync(this.folder, { recursive: true, force: true });
  }
}
