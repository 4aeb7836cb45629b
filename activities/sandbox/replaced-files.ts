// A mount goes with the file that it is on. So when an editor saves `.env`, or the user's git its configuration, by
// renaming a new file into place, a running command would find that file unprotected. This mounts over it again.

import { lstatSync, readlinkSync } from "node:fs";
import { OutlastError } from "#engine";
import type { MountLayer } from "./layers.js";
import { type Namespaces, systemProgram } from "./namespaces.js";
import { familyOf } from "./process-family.js";
import { unlessGone } from "./sockets.js";

/** Polled, since a user has few inotify instances, and each of many runners would take one. */
const POLL_MS = 50;

export class ReplacedFiles {
  /** Each layer's file, as it was when last mounted over. */
  private readonly files: Map<MountLayer, string | undefined>;
  private polls: NodeJS.Timeout | undefined;

  /** Call it before the command starts. */
  constructor(
    layers: readonly MountLayer[],
    private readonly namespaces: Namespaces,
    private readonly PATH: string,
  ) {
    const guarded = layers.filter((layer, index) => isGuardedFile(layer, layers.slice(0, index)));
    this.files = new Map(guarded.map((layer) => [layer, fileAt(layer.path)]));
  }

  /** `onExposed` must end the command. */
  watch(bubblewrap: number, onExposed: (error: unknown) => void): void {
    this.polls = setInterval(() => {
      try {
        for (const layer of this.files.keys()) this.protect(layer, bubblewrap);
      } catch (error) {
        this.close();
        onExposed(error);
      }
    }, POLL_MS);
  }

  close(): void {
    clearInterval(this.polls);
  }

  private protect(layer: MountLayer, bubblewrap: number): void {
    const { kind, path, source } = layer;
    const file = fileAt(path);
    const inside = file && file !== this.files.get(layer) && sandboxUnder(bubblewrap);
    if (!inside) return;
    const from = kind === "read" && source === path ? path : "/dev/null";
    const enter = [systemProgram("nsenter", this.PATH), `--mount=/proc/${inside}/ns/mnt`];
    const mount = [systemProgram("mount", this.PATH), "-n", "-i", "-o", "bind,ro,nosuid,nodev", from, path];
    const failure = this.namespaces.run(...enter, ...mount);
    if (!failure) this.files.set(layer, file);
    // Unless the command has ended, or the file has been replaced again.
    else if (fileAt(`/proc/${inside}/root${path}`) === file)
      throw new OutlastError(`The sandbox could not protect ${path} again: ${failure}`);
  }
}

/** A file that is protected by its own mount alone, in one of the machine's folders. */
function isGuardedFile({ kind, path, source }: MountLayer, above: readonly MountLayer[]): boolean {
  const holder = above.findLast((layer) => path.startsWith(`${layer.path}/`));
  const isShown = !holder || (holder.source === holder.path && holder.kind !== "empty");
  const isNeeded = kind === "mask" || (kind === "read" && (source !== path || holder?.kind === "write"));
  return isShown && isNeeded && fileAt(path) !== undefined;
}

function fileAt(path: string): string | undefined {
  const found = unlessGone(() => lstatSync(path, { throwIfNoEntry: false }));
  return found?.isFile() ? `${found.ino} ${found.birthtimeMs}` : undefined;
}

/** Bubblewrap's child, once that has made the mounts and forked the command. */
function sandboxUnder(bubblewrap: number): number | undefined {
  const namespaceOf = (pid: number): string | undefined => unlessGone(() => readlinkSync(`/proc/${pid}/ns/pid`));
  const outside = [undefined, namespaceOf(process.pid)];
  const [first, command] = familyOf(bubblewrap).filter((pid) => !outside.includes(namespaceOf(pid)));
  return command && first;
}
