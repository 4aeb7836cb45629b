import { statSync } from "node:fs";
import { dirname } from "node:path";
import { isWithin } from "../../lib/engine/paths.js";
import { traceLinks } from "../tools/files/links.js";
import type { Confinement } from "./job.js";

/** One mount. `empty` is a read-only folder that holds only the layers under it, and `mask` covers a file. */
export interface Layer {
  path: string;
  kind: "write" | "read" | "empty" | "mask";
  source: string;
}

export interface Layout {
  /** Outermost first, which is the order to mount them in. */
  layers: Layer[];
  /** The links on the way to what is readable, where an `empty` layer would cover them. */
  links: Array<{ path: string; target: string }>;
}

/** What a command sees, as mounts over a `base` that is the whole machine (`read`) or nothing of it (`empty`). */
export function layoutOf(confinement: Confinement, base: "read" | "empty"): Layout {
  const { writable, readOnly, closed = [], readable = [], mounts = [] } = confinement;
  const hidden = confinement.hidden.map((path) => traceLinks(path).real);
  const isHidden = (path: string): boolean => hidden.some((outer) => isWithin(outer, path));
  // A command could point such a link at any folder.
  const isCommands = ({ path }: { path: string }): boolean => writable.some((open) => isWithin(open, path));
  const routes = readable
    .map(traceLinks)
    .filter(({ real, links }) => !isHidden(real) && !closed.includes(real) && !links.some(isCommands));

  // Each applies only over the kinds that it names. Of two at one path, the later wins.
  const wanted: Array<Layer & { over?: Layer["kind"][] }> = [];
  const want = (kind: Layer["kind"], paths: string[], over?: Layer["kind"][]): void => {
    for (const path of paths) wanted.push({ kind, path, source: path, over });
  };
  want("empty", closed, ["read"]);
  want(
    "read",
    routes.map(({ real }) => real),
    ["empty"],
  );
  want("write", writable);
  for (const { path, source, writes } of mounts) wanted.push({ kind: writes ? "write" : "read", path, source });
  want(
    "read",
    readOnly.map((path) => traceLinks(path).real),
    ["write"],
  );
  want("mask", hidden, ["read", "write"]);

  const layers = new Map<string, Layer>();
  const kindAt = (path: string): Layer["kind"] =>
    layers.get(path)?.kind ?? (path === "/" ? base : kindAt(dirname(path)));
  for (const { over, ...layer } of wanted.sort((a, b) => a.path.length - b.path.length)) {
    const entry = (over?.includes(kindAt(layer.path)) ?? true) && statSync(layer.source, { throwIfNoEntry: false });
    if (entry)
      layers.set(layer.path, layer.kind === "mask" && entry.isDirectory() ? { ...layer, kind: "empty" } : layer);
  }
  const covered = routes
    .flatMap(({ links }) => links)
    .filter(({ path }) => kindAt(path) === "empty" && !isHidden(path));
  return { layers: [...layers.values()], links: [...new Map(covered.map((link) => [link.path, link])).values()] };
}

/** The writable folders above `guarded`. Unless each is a mount, it could be moved aside with what it guards, and made anew. */
export function foldersAbove(guarded: readonly Layer[], layers: readonly Layer[]): string[] {
  const above = new Set<string>();
  for (const { path } of guarded) {
    const holder = layers.findLast((layer) => layer.path !== path && isWithin(layer.path, path));
    if (holder?.kind !== "write" || holder.source !== holder.path) continue;
    for (let folder = dirname(path); folder !== holder.path; folder = dirname(folder)) above.add(folder);
  }
  return [...above].sort();
}
