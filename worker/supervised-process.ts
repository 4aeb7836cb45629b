import { type ChildProcess, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { MAX_TIMER_MS, messageOf, type Variables } from "#engine";
import { log } from "./log.js";
import { sleepUnlessAborted } from "./sleep.js";

const STEADY_MS = 10_000;
const MAX_EARLY_EXITS = 4;
const MAX_BACKOFF_MS = 10_000;
const GRACE_MS = 3000;
/** Execs the program, and leaves a shell that kills its group when descriptor 3 closes. */
const WATCHDOG = '(read -r _ <&3; kill -9 0) & exec "$@" 3<&-';

interface Program {
  name: string;
  start(signal: AbortSignal): ChildProcess | Promise<ChildProcess>;
  /** The last process's error message, if it gave one. */
  lastError(): string | undefined;
  /** Called after each failed start once it keeps failing, and with no `problem` when it has recovered. */
  report(problem?: string): void;
}

/** A child process that is restarted whenever it dies, without limit. */
export class SupervisedProcess {
  private readonly stopping = new AbortController();
  private readonly supervising: Promise<void>;
  private child: ChildProcess | undefined;
  private isUp = false;

  constructor(private readonly program: Program) {
    this.supervising = this.supervise();
  }

  /** The process has begun to serve. */
  markUp(): void {
    this.isUp = true;
    this.program.report();
  }

  restart(): void {
    this.child?.kill("SIGKILL");
  }

  /** `drainMs` is how long the process has been told that it may take to finish its work. */
  async stop(drainMs = 0): Promise<void> {
    this.stopping.abort();
    this.child?.kill("SIGTERM");
    const force = setTimeout(() => this.child?.kill("SIGKILL"), Math.min(drainMs + GRACE_MS, MAX_TIMER_MS));
    await this.supervising;
    clearTimeout(force);
  }

  private async supervise(): Promise<void> {
    const { name, report, lastError } = this.program;
    const { signal } = this.stopping;
    for (let earlyExits = 0; !signal.aborted; await sleepUnlessAborted(backoffMs(earlyExits), signal)) {
      try {
        this.isUp = false;
        this.child = await this.program.start(signal);
      } catch (error) {
        earlyExits = Math.max(earlyExits + 1, MAX_EARLY_EXITS);
        if (!signal.aborted) report(messageOf(error));
        continue;
      }
      if (signal.aborted) this.child.kill("SIGKILL");
      const started = Date.now();
      const ending = await waitForExit(this.child);
      if (signal.aborted) return;

      // Being killed or told to stop says nothing about the program, so only its own failures count against it.
      const wasStopped = ["SIGKILL", "SIGTERM"].includes(ending) || (this.isUp && ending === "status 0");
      earlyExits = !wasStopped && Date.now() - started < STEADY_MS ? earlyExits + 1 : 0;
      if (earlyExits < MAX_EARLY_EXITS) log(`${name} ended (${ending}). Starting it again.`);
      else report(`${name} keeps failing as it starts (${ending}). ${lastError() ?? ""}`.trim());
    }
  }
}

function backoffMs(earlyExits: number): number {
  return earlyExits && Math.min(125 * 2 ** earlyExits, MAX_BACKOFF_MS);
}

/** Starts a program that ends with this process, even if that is killed outright. `onLog` is given its stderr. */
export function spawnWithWatchdog(
  program: string,
  args: string[],
  { env, onLog }: { env?: Variables; onLog(line: string): void },
): ChildProcess {
  const child = spawn("/bin/sh", ["-c", WATCHDOG, "sh", program, ...args], {
    env,
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  createInterface({ input: child.stderr as Readable }).on("line", onLog);
  return child;
}

/** Resolves once the process has ended and its last output has been read. */
export function waitForExit(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.on("error", (error) => resolve(error.message));
    // A watchdog's shell holds the other pipes open until this one closes.
    child.on("exit", () => child.stdio[3]?.destroy());
    child.on("close", (code, signal) => resolve(signal ?? `status ${code}`));
  });
}
