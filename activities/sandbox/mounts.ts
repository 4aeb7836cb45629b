import type { MountSettings } from "dockerode";
import type { Confinement } from "./job.js";
import { foldersAbove, layoutOf, type MountLayer } from "./layers.js";

/** In a user namespace its files seem to belong to nobody, for which ssh refuses to start. */
const SSH_SETTINGS = "/etc/ssh/ssh_config.d";

/** For Docker: the open folders at their own paths, with what is protected in them mounted over. Nothing else is there. */
export function mountsOf(confinement: Confinement, socket: string): MountSettings[] {
  const { layers } = layoutOf({ ...confinement, readable: [], hidden: [...confinement.hidden, socket] }, "empty");
  const pins = foldersAbove(layers, ["read"]);
  return [...pins.map((path): MountLayer => ({ kind: "write", path, source: path })), ...layers].map(
    ({ kind, path, source }) =>
      kind === "empty"
        ? { Type: "tmpfs", Source: "", Target: path, ReadOnly: true }
        : { Type: "bind", Source: kind === "mask" ? "/dev/null" : source, Target: path, ReadOnly: kind !== "write" },
  );
}

/** For bubblewrap: the whole machine read-only, with the layers over it. */
export function bubblewrapMounts(confinement: Confinement): string[] {
  const { layers, links } = layoutOf({ ...confinement, hidden: [...confinement.hidden, SSH_SETTINGS] }, "read");
  const mount = ({ kind, path, source }: MountLayer): string[] =>
    kind === "empty"
      ? ["--tmpfs", path]
      : [kind === "write" ? "--bind" : "--ro-bind", kind === "mask" ? "/dev/null" : source, path];
  const pins = foldersAbove(layers, ["read", "empty", "mask"]);
  return [
    ...["--ro-bind", "/", "/"],
    // A mount pins its folder even when it is covered, and then a file can still be renamed into and out of it.
    ...pins.flatMap((path) => ["--ro-bind", path, path]),
    ...layers.flatMap(mount),
    ...links.flatMap(({ path, target }) => ["--symlink", target, path]),
    ...layers.flatMap(({ kind, path }) => (kind === "empty" ? ["--remount-ro", path] : [])),
  ];
}
