// Keeps the machine's sockets covered for a run's open commands. The covers are mounts in the run's namespaces, not in
// a command's, so one can be added while commands run, and a socket that vanishes meanwhile fails nothing.

import { isWithin, OutlastError } from "#engine";
import { stampOf } from "../../lib/system/stat-key.js";

import { kindAt, type MountLayer } from "./layers.js";
import { type Namespaces, systemProgram } from "./namespaces.js";
import { foreignSockets, socketAt } from "./sockets.js";

const SCAN_MS = 250;

/** What one command can see. */
export interface View {
  layers: MountLayer[];
  /** The socket files that were in its roots when it started. */
  inRoots: readonly string[];
  /** The run's temporary folder, in which only its own commands bind sockets. */
  temp: string | undefined;
  /** A socket that it sees could not be covered, so it must be ended. */
  onExposed(error: unknown): void;
}

export class SocketCovers {
  private readonly views = new Set<View>();
  private readonly covered = new Set<string>();
  private scans: NodeJS.Timeout | undefined;

  constructor(
    private readonly namespaces: Namespaces,
    private readonly PATH: string,
  ) {}

  /** Covers those of `foreign` that a command will see, and gives them. Later ones are covered until `remove`. */
  add(view: View, foreign: string[]): string[] {
    if (this.views.size === 0) this.uncoverExcept(foreign);
    const seen = foreign.filter((path) => sees(view, path));
    for (const path of seen) this.cover(path);
    this.views.add(view);
    this.scans ??= setInterval(() => this.scan(), SCAN_MS);
    return seen;
  }

  remove(view: View): void {
    this.views.delete(view);
    if (this.views.size > 0) return;
    clearInterval(this.scans);
    this.scans = undefined;
  }

  private scan(): void {
    const views = [...this.views];
    try {
      const inRoots = views.flatMap((view) => view.inRoots);
      for (const path of foreignSockets(this.namespaces.network, inRoots).sockets)
        if (views.some((view) => sees(view, path))) this.cover(path);
    } catch (error) {
      for (const view of views) view.onExposed(error);
    }
  }

  /** A cover goes with its file, so a socket that is bound again needs another. */
  private cover(path: string): void {
    const { namespaces } = this;
    const uncovered = (): string | undefined => {
      const found = socketAt(namespaces.root + path);
      return found && stampOf(found);
    };
    const before = uncovered();
    if (!before) return;
    const failure = namespaces.run(systemProgram("mount", this.PATH), "-n", "-o", "bind", namespaces.cover, path);
    if (!failure) this.covered.add(path);
    else if (uncovered() === before) throw new OutlastError(`The sandbox could not close ${path}: ${failure}`);
  }

  /** The file that a dead server has left is a command's to remove. With none running, no link can be put in its way. */
  private uncoverExcept(foreign: string[]): void {
    for (const path of [...this.covered].filter((each) => !foreign.includes(each))) {
      this.covered.delete(path);
      if (socketAt(path)) this.namespaces.run(systemProgram("umount", this.PATH), "-n", path);
    }
  }
}

function sees({ layers, temp }: View, path: string): boolean {
  return ["read", "write"].includes(kindAt(layers, path)) && !(temp && isWithin(temp, path));
}
