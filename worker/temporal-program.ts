import { chmod, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Response } from "undici";
import { messageOf, OutlastError, oneLine, proxiesOf, type Variables } from "#engine";
import { type Home, privateFolder, readJson } from "../lib/system/home.js";
import { packagePath } from "../lib/system/installation.js";
import { isProgram, onPath } from "../lib/system/programs.js";

const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];
const DOWNLOADS = "https://temporal.download";

interface Download {
  archiveUrl?: string;
  fileToExtract?: string;
}

interface Manifest {
  dependencies: Record<string, string>;
}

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
  const ways = [
    ...(conda ? [() => fromCondaForge(conda, staging, signal)] : []),
    () => downloadTemporal(staging, signal),
  ];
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

/** Asks as the Temporal SDK's own downloader does, and so gets the server that this version of the SDK is meant for. */
export async function downloadTemporal(prefix: string, signal?: AbortSignal, origin = DOWNLOADS): Promise<void> {
  const [{ EnvHttpProxyAgent, fetch }, { execa }] = await Promise.all([import("undici"), import("execa")]);
  const dispatcher = new EnvHttpProxyAgent(proxiesOf(process.env));
  const get = async (url: string): Promise<Response> => {
    const { host } = new URL(url);
    const response = await fetch(url, { signal, dispatcher }).catch((error: Error) => {
      throw new Error(`${host} cannot be reached: ${messageOf(error.cause ?? error)}`);
    });
    if (!response.ok) throw new Error(`${host} answered ${response.status}`);
    return response;
  };
  const query = new URLSearchParams({
    arch: process.arch === "x64" ? "amd64" : process.arch,
    platform: process.platform,
    format: "tar.gz",
    "sdk-name": "sdk-typescript",
    "sdk-version": String(readJson<Manifest>(packagePath("package.json"))?.dependencies["@temporalio/worker"]),
  });
  const [archive, program] = [join(prefix, "temporal.tar.gz"), join(prefix, "bin", "temporal")];
  try {
    const { archiveUrl, fileToExtract } = (await (await get(`${origin}/cli/default?${query}`)).json()) as Download;
    if (!fileToExtract || !/^https:.*\.tar\.gz$/.test(archiveUrl ?? ""))
      throw new Error(`${new URL(origin).host} named no .tar.gz archive at an https address`);
    await mkdir(dirname(program), { recursive: true });
    await writeFile(archive, (await get(String(archiveUrl))).body ?? "");
    // To standard output, so that no name in the archive decides where a file is written.
    await execa("tar", ["-xzOf", archive, "--", fileToExtract], {
      stdout: { file: program },
      buffer: { stdout: false },
    });
    await chmod(program, 0o755);
    await rm(archive);
  } finally {
    await dispatcher.destroy();
  }
}
