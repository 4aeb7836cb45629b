import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Container, HostConfig } from "dockerode";
import { OutlastError } from "#engine";
import { COMMAND_FILES } from "../../lib/system/command-files.js";
import { writePrivate } from "../../lib/system/home.js";
import { type ContainerRecord, connect, removeContainer, requestTimeout, socketOf, toDockerError } from "./docker.js";
import type { DockerEngine, RunnerJob } from "./job.js";
import { mountsOf } from "./layers.js";
import type { ProcessGroup } from "./process-group.js";

const MEMORY_BYTES = 512 * 1024 * 1024;
const POLL_MS = 20;
const NOBODY = "65534:65534";
/** Not the command's user, so the command can neither signal the main process nor hold its input open. */
const MAIN_PROCESS_USER = "65533:65533";

const ISOLATION: HostConfig = {
  NetworkMode: "none",
  ReadonlyRootfs: true,
  CapDrop: ["ALL"],
  SecurityOpt: ["no-new-privileges"],
  Tmpfs: { "/tmp": "rw,exec,nosuid,nodev,mode=1777,size=256m" },
  LogConfig: { Type: "none", Config: {} },
  AutoRemove: true,
  Init: true,
};
const RESOURCE_LIMITS = { Memory: MEMORY_BYTES, NanoCpus: 1e9, PidsLimit: 256 };

/**
 * Runs in the runner. The container's own process only reads from the runner, and the command runs beside it: if we
 * die, its input ends, the container ends with it and the engine removes it.
 */
export async function startContainer(
  job: RunnerJob,
  engine: DockerEngine,
  folder: string,
  onOutput: (chunk: Buffer) => void,
): Promise<ProcessGroup> {
  const { confinement } = job;
  const docker = await connect(engine.host);
  const record: ContainerRecord = { host: engine.host, name: `outlast-${randomUUID()}` };
  writePrivate(join(folder, COMMAND_FILES.container), JSON.stringify(record));

  const limitsOrMounts = confinement
    ? { Mounts: mountsOf(confinement, socketOf(engine.host)) }
    : { ...RESOURCE_LIMITS, MemorySwap: MEMORY_BYTES };
  const container = await docker
    .createContainer({
      name: record.name,
      Image: engine.image,
      Entrypoint: ["cat"],
      Cmd: [],
      User: MAIN_PROCESS_USER,
      WorkingDir: "/",
      OpenStdin: true,
      StdinOnce: true,
      HostConfig: { ...ISOLATION, ...limitsOrMounts },
      abortSignal: requestTimeout(),
    })
    .catch((error) => Promise.reject(toDockerError(error, engine)));

  try {
    if (!confinement) await requireLimits(container);
    const lifeline = await container.attach({ stream: true, stdin: true, stdout: true, hijack: true });
    lifeline.on("error", () => undefined).resume();
    await container.start({ abortSignal: requestTimeout() });
    const { exited } = await runIn(container, job, onOutput);
    return { exited, end: () => removeContainer(record).then(() => undefined) };
  } catch (error) {
    await removeContainer(record);
    throw error;
  }
}

/** Docker ignores a limit that the kernel does not support, and starts the container anyway. */
async function requireLimits(container: Container): Promise<void> {
  const { HostConfig: granted } = await container.inspect();
  const dropped = Object.entries(RESOURCE_LIMITS).filter(
    ([name, value]) => granted[name as keyof typeof RESOURCE_LIMITS] !== value,
  );
  const names = dropped.map(([name]) => name).join(", ");
  if (names) throw new OutlastError(`Docker cannot enforce ${names} here. Enable the kernel's cgroups for it.`);
}

async function runIn(
  container: Container,
  { argv, cwd, env, stdin, confinement }: RunnerJob,
  onOutput: (chunk: Buffer) => void,
): Promise<Pick<ProcessGroup, "exited">> {
  const exec = await container.exec({
    // One stream for both keeps their order.
    Cmd: ["/bin/sh", "-c", 'exec "$@" 2>&1', "sh", ...argv],
    WorkingDir: cwd,
    Env: Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`)),
    // What a command writes in the roots must belong to the user.
    User: confinement ? `${process.getuid?.()}:${process.getgid?.()}` : NOBODY,
    AttachStdin: true,
    AttachStdout: true,
    AttachStderr: true,
  });
  // The engine may have started the command though its answer never came, so a failure here is no failure to start.
  const status = async (): Promise<number> => {
    const stream = await exec.start({ hijack: true, stdin: true });
    const sink = new Writable({
      write(chunk, _, done) {
        onOutput(chunk);
        done();
      },
    });
    container.modem.demuxStream(stream, sink, sink);
    stream.end(stdin ?? "");
    await finished(stream, { writable: false }).catch(() => undefined);
    for (;;) {
      const { ExitCode } = await exec.inspect();
      if (ExitCode !== null) return ExitCode;
      await sleep(POLL_MS);
    }
  };
  return { exited: status() };
}
