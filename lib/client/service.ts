import { spawn } from "node:child_process";
import { closeSync, existsSync, openSync, renameSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OutlastError } from "#engine";
import { DiskReserve } from "../store/disk.js";
import { isPidAlive, signalProcess } from "../system/lock.js";
import { type ModelServerStatus, modelServers, stopModelServers } from "../system/model-server.js";
import { backgroundVariables } from "../system/programs.js";
import { type Build, ServiceFiles, type ServiceRecord, thisBuild } from "../system/service-record.js";
import type { Session } from "./session.js";

const POLL_MS = 25;
const START_TIMEOUT_MS = 60_000;
const STOP_TIMEOUT_MS = 15_000;
const MAX_LOG_BYTES = 5_000_000;

/** Keys and addresses come with each run. */
const INHERITED =
  /^(USER|LOGNAME|LC_\w+|TZ|(TEMPORAL|OTEL)_\w+|OUTLAST_(LOG_FORMAT|TEMPORAL_BIN|IDLE_SECONDS|SLOTS|DATABASE_URL|SIGNING_KEY))$/i;

export interface ServiceStatus extends Partial<Omit<ServiceRecord, "phase" | "build">> {
  running: boolean;
  version?: string;
  /** The `llama/` models that are being fetched or served. */
  models: ModelServerStatus[];
  log: string;
}

/** The background supervisor with its Temporal server and worker. */
export class Service {
  constructor(private readonly session: Session) {}

  status(): ServiceStatus {
    const files = new ServiceFiles(this.session.home);
    const record = files.read();
    const models = modelServers(this.session.home);
    if (!record) return { running: false, models, log: files.log };
    const { build, supervisor, temporal, worker, roots, problem } = record;
    return {
      running: Boolean(temporal && worker && !problem),
      version: build.version,
      supervisor,
      temporal,
      worker,
      roots,
      problem,
      models,
      log: files.log,
    };
  }

  /** Returns once a worker is serving. Starts the service if need be, or replaces one that is older or failing. */
  async start(): Promise<ServiceStatus> {
    const files = new ServiceFiles(this.session.home);
    let launch: Launch | undefined;
    let installing = false;
    try {
      // Polls are counted in place of time, which also passes while the machine sleeps.
      for (let left = START_TIMEOUT_MS; left > 0; left -= await sleep(POLL_MS, POLL_MS)) {
        if (launch?.failure) throw new OutlastError(launch.failure);
        const record = files.read();
        if (!record || !isPidAlive(record.supervisor.pid)) {
          if (!launch?.alive && !files.isHeld()) launch = this.launch(files);
        } else if (!record.roots && supersedes(thisBuild(), record.build)) await this.stopSupervisor();
        else if (record.problem) {
          // The cause may be in the environment that it was started with, and ours may have the fix.
          if (!launch?.alive) await this.stopSupervisor();
        } else if (record.phase === "ready") return this.status();
        else if (record.phase === "installing") {
          if (!installing) this.session.notice("Installing Temporal, once. This can take a minute.");
          installing = true;
          left = START_TIMEOUT_MS;
        }
      }
      throw new OutlastError(`The service did not start in ${START_TIMEOUT_MS / 1000} s. Its log is ${files.log}.`);
    } finally {
      launch?.release();
    }
  }

  /** Runs in progress carry on when the service next starts. */
  async stop(): Promise<ServiceStatus> {
    await this.stopSupervisor().finally(() => stopModelServers(this.session.home));
    return this.status();
  }

  private async stopSupervisor(): Promise<void> {
    const files = new ServiceFiles(this.session.home);
    let signalled: ServiceRecord | undefined;
    for (const deadline = Date.now() + STOP_TIMEOUT_MS; files.isHeld(); await sleep(POLL_MS)) {
      if (Date.now() > deadline) throw new OutlastError(`The service did not stop. Its log is ${files.log}.`);
      const record = files.read();
      if (!record) continue;
      if (signalled && record.supervisor.pid !== signalled.supervisor.pid) break;
      if (!signalled) signalProcess(record.supervisor.pid, "SIGTERM");
      signalled = record;
    }
  }

  private launch(files: ServiceFiles): Launch {
    const { home, cwd } = this.session;
    new DiskReserve(home).requireRoom();
    const env = { ...backgroundVariables(INHERITED, this.session.environment().settings) };
    if (env.OUTLAST_TEMPORAL_BIN?.includes("/")) env.OUTLAST_TEMPORAL_BIN = resolve(cwd, env.OUTLAST_TEMPORAL_BIN);
    for (const [name, path = ""] of Object.entries(env))
      if (/^TEMPORAL_.*(PATH|FILE)$/.test(name)) env[name] = resolve(cwd, path);
    if ((statSync(files.log, { throwIfNoEntry: false })?.size ?? 0) > MAX_LOG_BYTES)
      renameSync(files.log, `${files.log}.old`);

    const log = openSync(files.log, "a", 0o600);
    const child = spawn(process.execPath, [thisBuild().entry, JSON.stringify(home)], {
      cwd: home.state,
      env,
      detached: true,
      stdio: ["ignore", log, log, "ipc"],
    });
    closeSync(log);
    child.unref();

    const launch: Launch = { alive: true, release: () => child.connected && child.disconnect() };
    child.on("message", (cause) => {
      launch.failure = `${cause} The service's log is ${files.log}.`;
    });
    child.on("close", (code) => {
      launch.alive = false;
      if (code) launch.failure ??= `The service failed to start. Its log is ${files.log}.`;
    });
    return launch;
  }
}

interface Launch {
  alive: boolean;
  failure?: string;
  release(): void;
}

/** A newer version, or a later build of the same one, or any at all once the running one has been uninstalled. */
function supersedes(ours: Build, running: Build): boolean {
  const order =
    ours.version.localeCompare(running.version, "en", { numeric: true }) || ours.built_at - running.built_at;
  return order > 0 || !existsSync(running.entry);
}
