import { existsSync, lstatSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { MountSettings } from "dockerode";
import { isWithin, isWithinAny } from "#engine";
import { traceLinks } from "../tools/files/links.js";
import type { Confinement } from "./job.js";

/** In a user namespace its files seem to belong to nobody, for which ssh refuses to start. */
const SSH_SETTINGS = "/etc/ssh/ssh_config.d";
/** The machine's services keep their sockets there, and may bind one while a command runs. */
const SERVICES = ["/run", "/mnt/wsl", "/mnt/wslg"];
/** Exceptions: NixOS's programs, and removable disks. */
const IN_SERVICES = ["current-system", "booted-system", "opengl-driver", "media"].map((name) => `/run/${name}`);

/** One mount. `empty` is a read-only folder that holds only the layers under it, `mask` covers a file, and `temp` is /tmp or a home. */
export interface MountLayer {
  path: string;
  kind: "write" | "read" | "empty" | "mask" | "temp";
  source: string;
}

export interface Layout {
  /** Outermost first, which is the order to mount them in. */
  layers: MountLayer[];
  /** The links on the way to what is readable, where an `empty` layer would cover them. */
  links: Array<{ path: string; target: string }>;
}

/** What a command sees, as mounts over a `base` that is the whole machine (`read`) or nothing of it (`empty`). */
export function layoutOf(confinement: Confinement, base: "read" | "empty"): Layout {
  const { writable, readOnly, closed = [], readable = [], mounts = [], temp } = confinement;
  const hidden = confinement.hidden.map((path) => traceLinks(path).real);
  // A command could point such a link at any folder.
  const isWritable = ({ path }: { path: string }): boolean => isWithinAny(writable, path);
  const routes = [...readable, ...(temp?.shown ?? []).filter((path) => isWithinAny(SERVICES, path))]
    .map(traceLinks)
    .filter(
      ({ real, links }) => !isWithinAny(hidden, real) && ![...closed, "/tmp"].includes(real) && !links.some(isWritable),
    );

  // Each applies only over the kinds that it names. Of two at one path, the later wins.
  const wanted: Array<MountLayer & { over?: MountLayer["kind"][] }> = [];
  const want = (kind: MountLayer["kind"], paths: string[], over?: MountLayer["kind"][]): void => {
    for (const path of paths) wanted.push({ kind, path, source: path, over });
  };
  if (temp && !isWithinAny(writable, "/tmp")) {
    // Each of the machine's folders in /tmp is one mount, so that no mount point below it is for a command to replace.
    const tops = (paths: string[]): string[] => paths.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []);
    const along = ({ real, links }: ReturnType<typeof traceLinks>): string[] => [
      real,
      ...links.map(({ path }) => path),
    ];
    const shown = temp.shown.map(traceLinks).filter(({ links }) => !links.some(isWritable));
    const isFolder = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
    wanted.push({ kind: "temp", path: "/tmp", source: temp.folder });
    want("empty", tops([...routes.flatMap(along), ...writable, ...mounts.map(({ path }) => path)]).filter(isFolder));
    want("read", tops(shown.flatMap(along)).filter(isFolder));
  }
  want("empty", closed, ["read"]);
  for (const { real } of routes) want("read", [real], ["empty", "temp"]);
  want("write", writable);
  for (const { path, source, writes } of mounts) wanted.push({ kind: writes ? "write" : "read", path, source });
  for (const path of readOnly) want("read", [traceLinks(path).real], ["write"]);
  want("mask", hidden, ["read", "write"]);

  const layers = new Map<string, MountLayer>();
  const kindSoFar = (path: string): MountLayer["kind"] =>
    layers.get(path)?.kind ?? (path === "/" ? base : kindSoFar(dirname(path)));
  for (const { over, ...layer } of wanted.sort((a, b) => a.path.length - b.path.length)) {
    const entry = (over?.includes(kindSoFar(layer.path)) ?? true) && statSync(layer.source, { throwIfNoEntry: false });
    if (entry)
      layers.set(layer.path, layer.kind === "mask" && entry.isDirectory() ? { ...layer, kind: "empty" } : layer);
  }
  const covered = routes
    .flatMap(({ links }) => links)
    .filter(({ path }) => kindSoFar(path) === "empty" && !isWithinAny(hidden, path));
  return { layers: [...layers.values()], links: [...new Map(covered.map((link) => [link.path, link])).values()] };
}

/** How a command under bubblewrap sees `path`. */
export function kindAt(layers: readonly MountLayer[], path: string): MountLayer["kind"] {
  return layers.findLast((layer) => isWithin(layer.path, path))?.kind ?? "read";
}

/** The writable folders above the `guarded` kinds of layer. Each must be a mount, or a command could rename and replace it. */
function foldersAbove(layers: readonly MountLayer[], guarded: Array<MountLayer["kind"]>): string[] {
  const above = new Set<string>();
  for (const { path } of layers.filter(({ kind }) => guarded.includes(kind))) {
    const holder = layers.findLast((layer) => layer.path !== path && isWithin(layer.path, path));
    if (holder?.kind !== "write" || holder.source !== holder.path) continue;
    for (let folder = dirname(path); folder !== holder.path; folder = dirname(folder)) above.add(folder);
  }
  return [...above].sort();
}

/** For Docker: the open folders at their own paths, with what is protected in them mounted over. Nothing else is there. */
export function mountsOf(confinement: Confinement, socket: string): MountSettings[] {
  const { layers } = layoutOf(
    { ...confinement, readable: [], temp: undefined, hidden: [...confinement.hidden, socket] },
    "empty",
  );
  const pins = foldersAbove(layers, ["read"]);
  return [...pins.map((path): MountLayer => ({ kind: "write", path, source: path })), ...layers].map(
    ({ kind, path, source }) =>
      kind === "empty"
        ? { Type: "tmpfs", Source: "", Target: path, ReadOnly: true }
        : { Type: "bind", Source: kind === "mask" ? "/dev/null" : source, Target: path, ReadOnly: kind !== "write" },
  );
}

/** For bubblewrap: the whole machine read-only, with the layers over it. */
export function bubblewrapLayout(confinement: Confinement): Layout {
  const { hidden, closed = [], readable = [] } = confinement;
  return layoutOf(
    {
      ...confinement,
      hidden: [...hidden, SSH_SETTINGS],
      closed: [...closed, ...SERVICES],
      readable: [...readable, ...IN_SERVICES.filter((path) => existsSync(path))],
    },
    "read",
  );
}

/** Bubblewrap's arguments. The `sockets` are covered already, and must only stay where they can be found again. */
export function bubblewrapMounts({ layers, links }: Layout, sockets: string[]): string[] {
  const mount = ({ kind, path, source }: MountLayer): string[] =>
    kind === "empty"
      ? ["--tmpfs", path]
      : [kind === "write" || kind === "temp" ? "--bind" : "--ro-bind", kind === "mask" ? "/dev/null" : source, path];
  const covers = sockets.map((path): MountLayer => ({ kind: "mask", path, source: path }));
  const pins = foldersAbove([...layers, ...covers], ["read", "empty", "mask"]);
  return [
    ...["--ro-bind", "/", "/"],
    // A mount pins its folder even when it is covered, and then a file can still be renamed into and out of it.
    ...pins.flatMap((path) => ["--ro-bind-try", path, path]),
    ...layers.flatMap(mount),
    ...links.flatMap(({ path, target }) => ["--symlink", target, path]),
    ...layers.flatMap(({ kind, path }) => (kind === "empty" ? ["--remount-ro", path] : [])),
  ];
}
