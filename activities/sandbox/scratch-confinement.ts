// A fleet's members fetch any address unasked, so their Python must read none of the user's files, wherever those are.

import { lstatSync } from "node:fs";
import { isWithin, isWithinAny } from "#engine";
import { findCheckoutTop } from "../../lib/system/git.js";
import { resolveLinks } from "../tools/files/links.js";
import type { ToolContext } from "../tools/tool.js";
import {
  closedFolders,
  hiddenWith,
  homeToolchains,
  pathsExcept,
  scratchFor,
  tempOf,
  withoutServices,
} from "./confinement.js";
import type { Confinement } from "./job.js";
import { neighboursSecrets, secretsIn } from "./secret-files.js";
import { type Toolchains, toolchainsOf } from "./toolchains.js";

/** How deep to search a fleet's starting folder for secrets. It may be the whole home folder. */
const SHALLOW_DEPTH = 2;
/** Where the system keeps its programs and libraries. A fleet that starts in one, or above one, has no project. */
const SYSTEM_FOLDERS = [
  "/bin /sbin /lib /lib32 /lib64 /etc /dev /proc /sys /nix /gnu /snap /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/share",
  "/usr/local/bin /usr/local/lib /System /Library /Applications",
].flatMap((line) => line.split(" "));
/** Opened inside a closed folder, since /home may hold thousands of others, and may not be listable. */
const PACKAGE_FOLDERS = ["/opt/homebrew", "/opt/local", "/home/linuxbrew"];
/** Besides those. The sandbox closes /tmp and /run in its own way, and macOS keeps /etc in /private. */
const LEFT_OPEN = ["/usr", "/tmp", "/run", "/private"];
const ALSO_CLOSED = ["/usr/src", "/usr/local/src", "/run/media"];

/** For a command that needs none of the user's files: it can write only in its run's scratch folder. */
export async function scratchConfinement(context: ToolContext): Promise<Confinement> {
  const { cwd, read_outside } = context.run.spec;
  const scratch = scratchFor(context);
  const writable = [scratch];
  const home = closedFolders(context);
  const { readable, hidden } = await homeToolchains(home, writable, context);
  const rest = read_outside ? { closed: [], readable: [], hidden: [] } : await outsideHome(home, writable, context);
  const secrets = isWithinAny([...home, ...rest.closed], cwd)
    ? []
    : await Promise.all([secretsIn(cwd, context, SHALLOW_DEPTH), neighboursSecrets(cwd, context)]);
  const confinement: Confinement = {
    writable,
    closed: [...home, ...rest.closed],
    readable: [...readable, ...rest.readable],
    hidden: hiddenWith([...secrets.flat(), ...hidden, ...rest.hidden], context),
    readOnly: [],
    absent: [],
    hosts: [],
    alone: true,
    temp: tempOf(scratch, [], context),
  };
  return withoutServices(confinement, context);
}

/** Closes all but the system's folders. A Python that is installed in a closed one stays open. */
async function outsideHome(
  home: string[],
  writable: string[],
  { run, env }: ToolContext,
): Promise<Toolchains & { closed: string[] }> {
  const cwd = resolveLinks(run.spec.cwd);
  const isSystem = (path: string): boolean =>
    [...SYSTEM_FOLDERS, ...PACKAGE_FOLDERS].some((folder) => isWithin(folder, path) || isWithin(path, folder));
  const project = [findCheckoutTop(cwd), cwd].find((path) => path && !isSystem(path));
  const others = [...pathsExcept("/", [...LEFT_OPEN, ...SYSTEM_FOLDERS]), ...ALSO_CLOSED];
  const entries = others.map((path) => ({ path, entry: lstatSync(path, { throwIfNoEntry: false }) }));
  const closed = entries.flatMap(({ path, entry }) => (entry?.isDirectory() ? path : []));
  if (project && !isWithinAny(home, project)) closed.push(project);

  const { readable, hidden } = await toolchainsOf("/", env, writable);
  const isClosed = (path: string): boolean => isWithinAny(closed, path) && !isWithinAny(home, path);
  return {
    closed,
    readable: [...readable, ...PACKAGE_FOLDERS].filter((path) => isClosed(path) || isClosed(resolveLinks(path))),
    hidden: [...hidden, ...entries.flatMap(({ path, entry }) => (entry?.isFile() ? path : []))],
  };
}
