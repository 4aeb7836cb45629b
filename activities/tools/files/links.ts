import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { ToolError } from "#engine";

const MAX_LINKS = 40;

/** Follows the symbolic links in an absolute path. Unlike with `realpath`, the path need not exist. */
export function resolveLinks(path: string): string {
  return traceLinks(path).real;
}

/** As `resolveLinks`, and also returns the links that it followed. */
export function traceLinks(path: string): { real: string; links: Array<{ path: string; target: string }> } {
  const pending = path.split("/");
  const links: Array<{ path: string; target: string }> = [];
  let real = "/";
  for (let name = pending.shift(); name !== undefined; name = pending.shift()) {
    real = join(real, name);
    if (!lstatSync(real, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    const target = readlinkSync(real);
    if (links.push({ path: real, target }) > MAX_LINKS) throw new ToolError(`${path} is a loop of links.`);
    pending.unshift(...target.split("/"));
    real = isAbsolute(target) ? "/" : dirname(real);
  }
  return { real: asSpelledOnDisk(real), links };
}

/** A file system that ignores case finds a name in any spelling, and only the system's own `realpath` gives the stored one. */
function asSpelledOnDisk(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : join(asSpelledOnDisk(dirname(path)), basename(path));
}
