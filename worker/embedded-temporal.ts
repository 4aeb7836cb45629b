import type { ChildProcess } from "node:child_process";
import { existsSync } from "node:fs";
import { oneLine } from "#engine";
import type { Home } from "../lib/system/home.js";
import type { ServiceRecord } from "../lib/system/service-record.js";
import { log, logFailure } from "./log.js";
import { sleepUnlessAborted } from "./sleep.js";
import { SupervisedProcess } from "./supervised-process.js";
import { findTemporal, installTemporal } from "./temporal-program.js";
import {
  areFree,
  choosePorts,
  damageIn,
  databaseOf,
  findDamage,
  type Ports,
  serverIsUp,
  setAside,
  startServer,
  testStartProblem,
} from "./temporal-server.js";

const SLOW_START_MS = 15_000;
/** Prevents a restart loop if the server reports damage even in a new database. */
const NEW_DATABASE_GRACE_MS = 10_000;

interface Supervision {
  publish(change: Partial<ServiceRecord>): void;
  report(problem?: string): void;
  /** The server has another address or a new database, so the worker must restart. */
  onReplaced(): void;
}

/** The service's Temporal server. It is kept up through its own death, a taken port and a damaged database. */
export class EmbeddedTemporal {
  private readonly server: SupervisedProcess;
  private ports: Ports | undefined;
  private damage: string | undefined;
  private lastError: string | undefined;
  private replacedAt = 0;
  private failedToStart = false;
  private passedTest = false;
  private isUp = false;
  private waiting: Array<(address: string) => void> = [];

  constructor(
    private readonly home: Home,
    private readonly supervision: Supervision,
  ) {
    this.damage = findDamage(home);
    this.server = new SupervisedProcess({
      name: "Temporal",
      start: (signal) => this.start(signal),
      lastError: () => this.lastError,
      report: supervision.report,
    });
  }

  addressOnceUp(): Promise<string> {
    return new Promise((resolve) => (this.isUp ? resolve(this.address) : this.waiting.push(resolve)));
  }

  stop(): Promise<void> {
    return this.server.stop();
  }

  private get address(): string {
    return `127.0.0.1:${this.ports?.grpc}`;
  }

  private async start(signal: AbortSignal): Promise<ChildProcess> {
    const { home, supervision, ports: previous } = this;
    const program = findTemporal(home, process.env) ?? (await this.install(signal));
    const ports = previous && (await areFree(previous)) ? previous : await choosePorts();
    // The cause may be gone by the time of the test, so blame the database only for a failure between two tests.
    const hasFailed = ports === previous && this.failedToStart;
    const passedTest = hasFailed && (await this.startsOnNewDatabase(program, signal));
    if (passedTest && this.passedTest) this.damage ??= this.lastError ?? "the server starts only without it";
    this.passedTest = passedTest;

    const { damage } = this;
    if (damage) {
      log(
        `Temporal's database cannot be used (${damage}), so it is now ${setAside(home)}. Runs carry on in a new one.`,
      );
      this.replacedAt = Date.now();
    }
    this.ports = ports;
    this.damage = this.lastError = undefined;
    if (previous && (damage || ports !== previous)) supervision.onReplaced();

    const child = startServer(program, home, ports, (line) => this.onLogLine(line));
    const ui_url = `http://127.0.0.1:${ports.ui}`;
    supervision.publish({ temporal: { pid: child.pid ?? 0, address: this.address, ui_url } });
    this.watchStart(child, program, ports);
    return child;
  }

  private async install(signal: AbortSignal): Promise<string> {
    this.supervision.publish({ phase: "installing" });
    const program = await installTemporal(this.home, signal);
    this.supervision.publish({ phase: "starting" });
    return program;
  }

  private watchStart(child: ChildProcess, program: string, ports: Ports): void {
    const starting = new AbortController();
    child.on("exit", (code) => {
      this.failedToStart = Boolean(code) && !this.isUp;
      this.isUp = false;
      starting.abort();
    });
    const onUp = (): void => {
      if (starting.signal.aborted) return;
      starting.abort();
      this.isUp = true;
      this.server.markUp();
      for (const resolve of this.waiting.splice(0)) resolve(this.address);
    };
    serverIsUp(ports, starting.signal).then(onUp, () => undefined);
    this.replaceIfHung(program, starting.signal).catch(logFailure("Could not try Temporal on a new database"));
  }

  private async replaceIfHung(program: string, starting: AbortSignal): Promise<void> {
    // The second wait is for a server that was only frozen or starved, and has as good a chance as the test had.
    const isHung =
      (await sleepUnlessAborted(SLOW_START_MS, starting)) &&
      (await this.startsOnNewDatabase(program, starting)) &&
      (await sleepUnlessAborted(SLOW_START_MS, starting));
    if (isHung) this.replaceDatabase("the server starts only without it");
  }

  /** Whatever else keeps the server from starting, such as its program or a full disk, fails the test too. */
  private async startsOnNewDatabase(program: string, signal: AbortSignal): Promise<boolean> {
    return existsSync(databaseOf(this.home)) && !(await testStartProblem(program, this.home, signal));
  }

  private onLogLine(line: string): void {
    if (this.damage) return;
    process.stderr.write(`${line}\n`);
    this.lastError = oneLine(line, 300);
    const damage = damageIn(line);
    if (damage && Date.now() - this.replacedAt > NEW_DATABASE_GRACE_MS) this.replaceDatabase(damage);
  }

  private replaceDatabase(damage: string): void {
    this.damage = damage;
    this.server.restart();
  }
}
