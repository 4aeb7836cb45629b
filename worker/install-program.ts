// Finds a program that Outlast depends on, or installs a copy of it in the data folder.
import { rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Response } from "undici";
import { messageOf, OutlastError, oneLine, proxiesOf, type Variables } from "#engine";
import { type Home, privateFolder } from "../lib/system/home.js";
import { isProgram, onPath } from "../lib/system/programs.js";

const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];

export interface Program {
  /** Its product's name, which in lower case is that of its folder. */
  title: string;
  name: string;
  /** The variable that gives its path. */
  variable: string;
  condaPackage: string;
  /** conda-forge is tried first, unless its build is the worse one. */
  prefersDownload?: boolean;
  /** Puts its maker's own build in `prefix`/bin. */
  download(prefix: string, signal?: AbortSignal): Promise<void>;
  /** How a person installs it. */
  advice: string;
}

function installedIn(home: Home, { title, name }: Program): string {
  return join(home.data, title.toLowerCase(), "bin", name);
}

export function findProgram(program: Program, home: Home, variables: Variables): string | undefined {
  const named = variables[program.variable];
  if (!named) return onPath(program.name, variables) ?? [installedIn(home, program)].find(isProgram);
  const path = named.includes("/") ? [resolve(named)].find(isProgram) : onPath(named, variables);
  if (!path) throw new OutlastError(`${program.variable} is ${named}, which is not a program. Correct it or unset it.`);
  return path;
}

/** Installs into a folder beside the final one and then renames it, so that half an install is never found. */
export async function installProgram(program: Program, home: Home, signal?: AbortSignal): Promise<string> {
  const { title, variable, condaPackage, advice } = program;
  const folder = join(privateFolder(home.data), title.toLowerCase());
  const staging = `${folder}-${process.pid}`;
  const conda = CONDA_CLIENTS.map((name) => onPath(name, process.env)).find(Boolean);
  const ways = [
    ...(conda ? [() => fromCondaForge(conda, condaPackage, staging, signal)] : []),
    () => program.download(staging, signal),
  ];
  const failures: string[] = [];
  for (const install of program.prefersDownload ? ways.reverse() : ways) {
    try {
      await install();
      await rename(staging, folder);
    } catch (error) {
      failures.push(oneLine(messageOf(error), 160));
      await rm(staging, { recursive: true, force: true });
    }
    if (isProgram(installedIn(home, program))) return installedIn(home, program);
  }
  throw new OutlastError(
    `Could not install ${title} (${failures.join("; ")}). ${advice}, then put it on PATH or set ${variable}.`,
  );
}

async function fromCondaForge(client: string, name: string, prefix: string, cancelSignal?: AbortSignal): Promise<void> {
  const { execa } = await import("execa");
  const channel = ["--override-channels", "--channel", "conda-forge"];
  await execa(client, ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, name], { cancelSignal });
}

/** Gives `work` a way to download through the user's proxy, whose errors name the host. */
export async function withDownloads(
  signal: AbortSignal | undefined,
  work: (get: (url: string) => Promise<Response>) => Promise<void>,
): Promise<void> {
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const dispatcher = new EnvHttpProxyAgent(proxiesOf(process.env));
  await work(async (url) => {
    const { host } = new URL(url);
    const response = await fetch(url, { signal, dispatcher }).catch((error: Error) => {
      throw new Error(`${host} cannot be reached: ${messageOf(error.cause ?? error)}`);
    });
    if (!response.ok) throw new Error(`${host} answered ${response.status}`);
    return response;
  }).finally(() => dispatcher.destroy());
}
