import type Docker from "dockerode";
import { awakeTimeout, codeOf, messageOf, OutlastError, oneLine, shellWord, type Variables } from "#engine";
import { packagePath } from "../../lib/system/installation.js";
import type { DockerEngine } from "./job.js";

const DOCKERFILE = packagePath("docker/sandbox.Dockerfile");
const TIMEOUT_MS = 60_000;

/** Enough to remove a container whose runner has died. */
export interface ContainerRecord {
  host: string;
  name: string;
}

export function engineOf(settings: Variables): DockerEngine {
  return {
    host: settings.DOCKER_HOST ?? "unix:///var/run/docker.sock",
    image: settings.OUTLAST_SANDBOX_IMAGE ?? "outlast-sandbox",
  };
}

/** Only a local engine will do: another machine's would mount its own folders in place of the roots. */
export function socketOf(host: string): string {
  const path = /^unix:\/\/(\/.+)$/.exec(host)?.[1];
  if (path) return path;
  throw new OutlastError("DOCKER_HOST does not name a socket on this machine. Set it to a unix:///path address.");
}

export async function connect(host: string): Promise<Docker> {
  const { default: Client } = await import("dockerode");
  // Without the last two, the library takes them from this process's own DOCKER_HOST.
  return new Client({ socketPath: socketOf(host), host: undefined, protocol: "http" });
}

export function requestTimeout(): AbortSignal {
  return awakeTimeout(TIMEOUT_MS);
}

function statusOf(error: unknown): number | undefined {
  return (error as { statusCode?: number }).statusCode;
}

/** Explains a failure to create a container, and how to fix it. */
export function toDockerError(error: unknown, { host, image }: DockerEngine): OutlastError {
  const status = statusOf(error);
  const build = `docker build -t ${shellWord(image)} - < ${shellWord(DOCKERFILE)}`;
  if (status === 404) return new OutlastError(`Docker has no image named ${image}. Build it with \`${build}\`.`);
  if (status) return new OutlastError(`Docker refused a container of ${image}: ${oneLine(messageOf(error), 300)}`);
  if (codeOf(error) === "EACCES")
    return new OutlastError(`Docker's socket ${host} is closed to you. Join the docker group, or set DOCKER_HOST.`);
  return new OutlastError(`Docker does not answer at ${host}. Start it, or set DOCKER_HOST to its socket.`);
}

/** Kills the container if it runs, and returns once it is gone. */
export async function removeContainer({ host, name }: ContainerRecord): Promise<void> {
  const container = (await connect(host)).getContainer(name);
  await container
    .remove({ force: true, v: true, abortSignal: requestTimeout() })
    // A conflict means that the engine is removing it already.
    .catch(
      (error) => statusOf(error) === 409 && container.wait({ condition: "removed", abortSignal: requestTimeout() }),
    )
    .catch(() => undefined);
}
