import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { COMMAND_FILES, type CommandOutcome, readOutcome, readOutput } from "../../lib/system/command-files.js";
import { fileNameOf, type Home, namesInFolder, privateFolder, readJson } from "../../lib/system/home.js";
import { commandsFolder, gitCopiesFolder, scratchFolder } from "../../lib/system/leftovers.js";
import { type ContainerRecord, removeContainer } from "./docker.js";
import { removeGitCopies } from "./git-guard.js";
import { RUNNER_RECORD, type RunnerJob } from "./job.js";
import { endingOf, startAhead, submit } from "./runner.js";

const POLL_MS = 20;
/** While the runner is connected, it says when the command has ended. */
const CONNECTED_POLL_MS = 1000;

/** A handle on one command of a run. It holds no state, so any attempt in any worker can make one from the key. */
export class Command {
  private readonly folder: string;

  constructor(
    home: Home,
    run: string,
    readonly key: string,
  ) {
    this.folder = join(commandsFolder(home, run), fileNameOf(key));
  }

  /** Only this makes a command's folder, so a command whose folder is gone can never be started again. */
  static reserve(home: Home, run: string): Command {
    const command = new Command(home, run, randomUUID());
    privateFolder(command.folder);
    return command;
  }

  /** Every command of the run, ended or not. */
  static all(home: Home, run: string): Command[] {
    const folder = commandsFolder(home, run);
    const keys = namesInFolder(folder).filter((name) => !name.startsWith(RUNNER_RECORD));
    return keys.map((key) => new Command(home, run, key));
  }

  /** For a file of the caller's own, which is removed with the command's. */
  path(name: string): string {
    return join(this.folder, name);
  }

  get isStartable(): boolean {
    return existsSync(this.folder) && !existsSync(join(this.folder, COMMAND_FILES.claim));
  }

  /** Returns once some runner has claimed the command. However many call this, it runs once. */
  start(job: RunnerJob): Promise<void> {
    return submit(this.folder, job, () => this.isStartable);
  }

  /** How a started command ended, or undefined while it runs. */
  outcome(): CommandOutcome | undefined {
    return readOutcome(this.folder);
  }

  /** What it has printed so far, on both streams. */
  output(): string {
    return readOutput(this.folder);
  }

  /** If `signal` aborts, this rejects and the command runs on. */
  async wait(signal?: AbortSignal): Promise<CommandOutcome> {
    for (;;) {
      const outcome = this.outcome();
      if (outcome) return outcome;
      const ending = endingOf(this.folder);
      if (!ending) {
        await sleep(POLL_MS, undefined, { signal });
        continue;
      }
      // The connection does not keep this process alive, so the timer must, but no longer than the command runs.
      const ended = new AbortController();
      const either = AbortSignal.any([ended.signal, ...(signal ? [signal] : [])]);
      await Promise.race([ending, sleep(CONNECTED_POLL_MS, undefined, { signal: either })]);
      ended.abort();
    }
  }

  /** Ends the command and all that it started. */
  stop(): Promise<CommandOutcome> {
    if (existsSync(this.folder)) writeFileSync(join(this.folder, COMMAND_FILES.stop), "");
    return this.wait();
  }

  /** Removes the container of a runner that died. A started container removes itself, but an unstarted one does not. */
  async removeLostContainer(): Promise<void> {
    const record = readJson<ContainerRecord>(join(this.folder, COMMAND_FILES.container));
    if (record && this.outcome()?.how === "lost") await removeContainer(record);
  }
}

/** Call it when the run is about to have a command. */
export function expectCommand(home: Home, run: string): void {
  startAhead(privateFolder(commandsFolder(home, run)));
}

export async function stopCommands(home: Home, run: string): Promise<void> {
  const running = Command.all(home, run).filter((command) => !command.outcome());
  await Promise.all(running.map((command) => command.stop()));
}

/** Ends whatever commands the run still has and removes their files, which ends its runner. Called when a run has ended. */
export async function endCommands(home: Home, run: string): Promise<void> {
  const folder = commandsFolder(home, run);
  if (!existsSync(folder)) return;
  await stopCommands(home, run);
  await Promise.all(Command.all(home, run).map((command) => command.removeLostContainer()));
  // A command may have left something that cannot be repaired or removed, which is no reason for its run not to end.
  await removeGitCopies(gitCopiesFolder(home, run)).catch(() => undefined);
  await rm(scratchFolder(home, run), { recursive: true, force: true }).catch(() => undefined);
  await rm(folder, { recursive: true, force: true });
}
