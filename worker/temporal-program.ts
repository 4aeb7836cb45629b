import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Variables } from "#engine";
import { type Home, readJson } from "../lib/system/home.js";
import { packagePath } from "../lib/system/installation.js";
import { findProgram, installProgram, type Program, withDownloads } from "./install-program.js";

const DOWNLOADS = "https://temporal.download";

interface Download {
  archiveUrl?: string;
  fileToExtract?: string;
}

interface Manifest {
  dependencies: Record<string, string>;
}

const TEMPORAL: Program = {
  title: "Temporal",
  name: "temporal",
  variable: "OUTLAST_TEMPORAL_BIN",
  condaPackage: "temporalio-cli",
  download: downloadTemporal,
  advice: "Run `brew install temporal` or `curl -sSf https://temporal.download/cli.sh | sh`",
};

export function findTemporal(home: Home, variables: Variables): string | undefined {
  return findProgram(TEMPORAL, home, variables);
}

export function installTemporal(home: Home, signal?: AbortSignal): Promise<string> {
  return installProgram(TEMPORAL, home, signal);
}

/** Asks as the Temporal SDK's own downloader does, and so gets the server that this version of the SDK is meant for. */
export async function downloadTemporal(prefix: string, signal?: AbortSignal, origin = DOWNLOADS): Promise<void> {
  const { execa } = await import("execa");
  const query = new URLSearchParams({
    arch: process.arch === "x64" ? "amd64" : process.arch,
    platform: process.platform,
    format: "tar.gz",
    "sdk-name": "sdk-typescript",
    "sdk-version": String(readJson<Manifest>(packagePath("package.json"))?.dependencies["@temporalio/worker"]),
  });
  const [archive, program] = [join(prefix, "temporal.tar.gz"), join(prefix, "bin", "temporal")];
  await withDownloads(signal, async (get) => {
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
  });
}
