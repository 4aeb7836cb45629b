import { createWriteStream } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf, OutlastError, oneLine, type Variables } from "#engine";
import { type Home, privateFolder } from "../lib/system/home.js";
import { isProgram, onPath } from "../lib/system/programs.js";

const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];

function installedIn(home: Home): string {
  return join(home.data, "temporal", "bin", "temporal");
}

export function findTemporal(home: Home, variables: Variables): string | undefined {
  const named = variables.OUTLAST_TEMPORAL_BIN;
  if (!named) return onPath("temporal", variables) ?? [installedIn(home)].find(isProgram);
  const program = named.includes("/") ? [resolve(named)].find(isProgram) : onPath(named, variables);
  if (!program)
    throw new OutlastError(`OUTLAST_TEMPORAL_BIN is ${named}, which is not a program. Correct it or unset it.`);
  return program;
}

/** Installs into a folder beside the final one and then renames it, so that half an install is never found. */
export async function installTemporal(home: Home, signal?: AbortSignal): Promise<string> {
  const staging = join(privateFolder(home.data), `temporal-${process.pid}`);
  const conda = CONDA_CLIENTS.map((name) => onPath(name, process.env)).find(Boolean);
  const ways = [...(conda ? [() => fromCondaForge(conda, staging, signal)] : []), () => fromTemporal(staging, signal)];
  const failures: string[] = [];
  for (const install of ways) {
    try {
      await install();
      await rename(staging, join(home.data, "temporal"));
    } catch (error) {
      failures.push(oneLine(messageOf(error), 160));
      await rm(staging, { recursive: true, force: true });
    }
    if (isProgram(installedIn(home))) return installedIn(home);
  }
  throw new OutlastError(
    `Could not install Temporal (${failures.join("; ")}). Run \`brew install temporal\` or \`curl -sSf https://temporal.download/cli.sh | sh\`, then put it on PATH or set OUTLAST_TEMPORAL_BIN.`,
  );
}

async function fromCondaForge(client: string, prefix: string, cancelSignal?: AbortSignal): Promise<void> {
  const { execa } = await import("execa");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await execa(client, ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, "temporalio-cli"], {
    cancelSignal,
  });
}

async function fromTemporal(prefix: string, signal?: AbortSignal): Promise<void> {
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  const url = `https://temporal.download/cli/archive/latest?platform=${process.platform}&arch=${arch}`;
  const response = await fetch(url, { signal }).catch(() => undefined);
  if (!response?.ok || !response.body)
    throw new Error(`temporal.download ${response ? `answered ${response.status}` : "cannot be reached"}`);

  const bin = join(prefix, "bin");
  const archive = join(prefix, "temporal.tar.gz");
  await mkdir(bin, { recursive: true });
  await pipeline(response.body, createWriteStream(archive));
  const { execa } = await import("execa");
  await execa("tar", ["-xzf", archive, "-C", bin, "temporal"]);
  await rm(archive);
}
