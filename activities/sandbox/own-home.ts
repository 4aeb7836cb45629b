// Test runners and package managers write in the home folder in passing, and some cannot be told another place. So on
// Linux each command has an empty one under the toolchains. It is not kept, so it carries no settings to a later gate.

import { type Dirent, mkdtempSync } from "node:fs";
import { join, relative } from "node:path";
import { firstFew, isWithin, printable } from "#engine";
import { removeMade } from "./absent.js";
import type { Layout, MountLayer } from "./layers.js";
import { listFolder } from "./list-folder.js";

const MAX_NAMES = 5;
/** Many tools write there on every run, as Go does its counters. */
const ROUTINE = [".cache", ".config"];

export class OwnHome {
  private readonly source: string;
  private readonly mountPoints = new Set<string>();

  /** `parent` is a real path that no command can see. */
  constructor(
    private readonly home: string,
    parent: string,
  ) {
    this.source = mkdtempSync(join(parent, "home-"));
  }

  /** The folders on the way to a project stay read-only, so that a write beside it is refused and not lost. */
  mountIn({ layers, links }: Layout): Layout {
    const { home, source } = this;
    const at = layers.findIndex(({ path, kind }) => path === home && kind === "empty");
    if (at < 0) return { layers, links };
    for (const { path } of layers) this.mountPoints.add(path);
    const tops = layers.flatMap(({ path }) => {
      const top = isWithin(home, path) && /^[^./][^/]*(?=\/)/.exec(relative(home, path))?.[0];
      return top ? join(home, top) : [];
    });
    const above = [...new Set(tops)]
      .filter((top) => !layers.some(({ path }) => path === top))
      .map((path): MountLayer => ({ kind: "empty", path, source: path }));
    const own: MountLayer = { kind: "temp", path: home, source };
    return { layers: [...layers.slice(0, at), own, ...above, ...layers.slice(at + 1)], links };
  }

  /** Call it when the command has ended. It gives a note if that left files of its own. */
  discard(): string[] {
    const names = listFolder(this.source)
      .filter((entry) => !ROUTINE.includes(entry.name) && this.holdsFiles("", entry))
      .map(({ name }) => `~/${printable(name)}`);
    removeMade(this.source);
    if (names.length === 0) return [];
    const list = firstFew(names.sort(), MAX_NAMES, ", ");
    return [`The sandbox keeps nothing that a command writes in the home folder, and discarded its files in ${list}.`];
  }

  /** No link is followed. */
  private holdsFiles(folder: string, entry: Dirent): boolean {
    const name = join(folder, entry.name);
    if (entry.isFile()) return !this.mountPoints.has(join(this.home, name));
    return entry.isDirectory() && listFolder(join(this.source, name)).some((inner) => this.holdsFiles(name, inner));
  }
}
