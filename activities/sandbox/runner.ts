// How a worker finds its run's runner, or starts one, and gives it a job.

import { spawn } from "node:child_process";
import { existsSync, lstatSync, statSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { OutlastError, oneLine } from "#engine";
import { readJson } from "../../lib/system/home.js";
import { programPath } from "../../lib/system/installation.js";
import { requireInstallation } from "../../lib/system/reinstall.js";
import { RUNNER_RECORD, type RunnerJob, type RunnerRecord, type RunnerReply, type RunnerRequest } from "./job.js";

/** By run's folder, so that commands which begin together get one runner, and so one loopback. */
const starting = new Map<string, Promise<unknown>>();
/** By command's folder. Each settles when the runner has written the outcome, or has died. */
const endings = new Map<string, Promise<void>>();

/** Undefined unless the command is open and this process gave the job. */
export function endingOf(command: string): Promise<void> | undefined {
  return endings.get(command);
}

/** Returns once the command in this folder is no longer `startable`. Two runners may get the job, and one claims it. */
export async function submit(command: string, job: RunnerJob, isStartable: () => boolean): Promise<void> {
  const [folder, name] = [dirname(command), basename(command)];
  const build = runnerBuild();
  let tried: string | undefined;
  while (isStartable()) {
    const other = starting.get(folder);
    if (other) {
      await other;
      continue;
    }
    const record = readJson<RunnerRecord>(join(folder, RUNNER_RECORD));
    const isNew = !record || record.build !== build || record.token === tried || !isOwn(dirname(record.socket));
    tried = record?.token;
    const failure = isNew
      ? await startRunner(command, build, { name, job }, isStartable)
      : await send(connect(record.socket), command, { name, job, token: record.token });
    if (failure && isStartable())
      throw new OutlastError(`A command's runner could not start: ${oneLine(failure, 500)}.`);
  }
}

/** Starts the runner of the run with this folder, so that its first command does not wait for that. */
export function startAhead(folder: string): void {
  if (starting.has(folder) || existsSync(join(folder, RUNNER_RECORD))) return;
  const start = async (): Promise<unknown> =>
    startRunner(join(folder, "ahead"), runnerBuild(), { name: "ahead" }, () => false);
  // A failure is met again, and reported, by the command.
  start().catch(() => undefined);
}

function runnerBuild(): string {
  requireInstallation();
  return String(statSync(programPath("runner")).mtimeMs);
}

/** Once a runner has gone, another user could make a folder of that name, and would be sent the job's variables. */
function isOwn(folder: string): boolean {
  return lstatSync(folder, { throwIfNoEntry: false })?.uid === process.getuid?.();
}

/** Gives the reason, unless the job has been claimed. */
async function startRunner(
  command: string,
  build: string,
  request: RunnerRequest,
  isStartable: () => boolean,
): Promise<string | undefined> {
  const folder = dirname(command);
  const runner = spawn(process.execPath, [programPath("runner"), folder, build], {
    cwd: folder,
    env: { PATH: process.env.PATH },
    detached: true,
    stdio: ["ignore", "ignore", "pipe", "pipe"],
  });
  const died = new Promise<string | undefined>((resolve) => {
    runner.on("error", ({ message }) => resolve(message));
    const stderr = runner.stderr && text(runner.stderr).catch(() => "");
    // One that is killed has not refused the job, so the next may take it.
    runner.on("exit", async (code, signal) =>
      resolve(signal === "SIGKILL" ? undefined : (await stderr) || (signal ?? `status ${code}`)),
    );
  });
  if (!runner.pid) return died;
  const sent = send(runner.stdio[3] as Socket, command, request);
  starting.set(folder, sent);
  const failure = await sent.finally(() => starting.delete(folder));
  const result = failure ?? (isStartable() ? await died : undefined);
  (runner.stderr as Socket).unref();
  runner.unref();
  return result;
}

/** Settles at the runner's first reply, with its failure if it has one, or when the connection closes. */
function send(connection: Socket, command: string, request: RunnerRequest): Promise<string | undefined> {
  const closed = new Promise<void>((resolve) => connection.on("error", () => undefined).on("close", () => resolve()));
  connection.write(`${JSON.stringify(request)}\n`);
  return new Promise((resolve) => {
    closed.then(() => resolve(undefined));
    const replies = createInterface({ input: connection }).on("error", () => undefined);
    replies.once("line", (line) => {
      const reply = JSON.parse(line) as RunnerReply;
      if ("failure" in reply) return resolve(reply.failure);
      endings.set(command, closed);
      closed.then(() => endings.delete(command));
      // It stays open, since its end tells the runner that this worker has died.
      connection.unref();
      resolve(undefined);
    });
  });
}
