// The sandbox on Linux. Each command has its own mounts and processes, inside its run's namespaces.

import { lstatSync, realpathSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isWithinAny, messageOf } from "#engine";
import type { Confinement, RunnerJob } from "./job.js";
import { bubblewrapLayout, bubblewrapMounts, type MountLayer } from "./layers.js";
import { Namespaces, program, systemProgram } from "./namespaces.js";
import { OwnHome } from "./own-home.js";
import { type ProcessGroup, startGroup } from "./process-group.js";
import { ReplacedFiles } from "./replaced-files.js";
import { SocketCovers, type View } from "./socket-covers.js";
import { foreignSockets } from "./sockets.js";

const ISOLATION = [
  ...["--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"],
  ...["--unshare-user", "--uid", String(process.getuid?.()), "--gid", String(process.getgid?.())],
];

export class Bubblewrap {
  private constructor(
    readonly namespaces: Namespaces,
    private readonly covers: SocketCovers,
    private readonly folder: string,
  ) {}

  /** `folder` is the runner's private one. */
  static async create(PATH: string, folder: string): Promise<Bubblewrap> {
    const namespaces = await Namespaces.create(PATH, folder);
    return new Bubblewrap(namespaces, new SocketCovers(namespaces, PATH), realpathSync(folder));
  }

  /** `PATH` is for the programs that build the sandbox. */
  async start(
    job: RunnerJob,
    confinement: Confinement,
    PATH: string,
    onOutput: (chunk: Buffer) => void,
  ): Promise<ProcessGroup> {
    const { writable, temp, sockets: inRoots = [] } = confinement;
    const { sockets, locked } = foreignSockets(this.namespaces.network, inRoots);
    const hidden = [...confinement.hidden, ...locked.filter((folder) => isWithinAny(writable, folder))];
    const machine = bubblewrapLayout({ ...confinement, hidden });
    const home = confinement.home ? new OwnHome(confinement.home, this.folder) : undefined;
    const layout = home?.mountIn(machine) ?? machine;
    if (temp) clearMountPoints(temp.folder, layout.layers);

    const view: View = { layers: layout.layers, inRoots, temp: temp?.folder, onExposed: () => undefined };
    const replaced = new ReplacedFiles(layout.layers, this.namespaces, PATH);
    const stopWatching = (): void => {
      replaced.close();
      this.covers.remove(view);
    };
    try {
      const argv = [
        ...this.namespaces.enter,
        ...[program("bwrap", PATH), ...ISOLATION, ...(confinement.alone ? ["--unshare-net"] : [])],
        ...bubblewrapMounts(layout, this.covers.add(view, sockets)),
        ...["--dev", "/dev", "--proc", "/proc", "--chdir", job.cwd, "--"],
        // With --new-session the sandbox's first process would leave the group too, and could miss the signal that ends it.
        ...[systemProgram("setsid", PATH), ...job.argv],
      ];
      const group = await startGroup({ ...job, argv }, onOutput);
      const exposed = new Promise<never>((_, reject) => {
        view.onExposed = (error) => {
          onOutput(Buffer.from(`\n${messageOf(error)}\n`));
          reject(error);
        };
      });
      replaced.watch(Number(group.pid), view.onExposed);
      return {
        pid: group.pid,
        exited: Promise.race([group.exited, exposed]),
        end: async () => {
          await group.end().finally(stopWatching);
          return { notes: home?.discard() };
        },
      };
    } catch (error) {
      stopWatching();
      home?.discard();
      throw error;
    }
  }
}

/** Bubblewrap makes its mount points in the run's /tmp, where a command may have left a link of the same name. */
function clearMountPoints(temp: string, layers: MountLayer[]): void {
  for (const { path, source } of layers.filter(({ path }) => dirname(path) === "/tmp")) {
    const point = join(temp, basename(path));
    const left = lstatSync(point, { throwIfNoEntry: false });
    const isFile = statSync(source, { throwIfNoEntry: false })?.isFile();
    if (left && !(isFile ? left.isFile() : left.isDirectory())) rmSync(point, { recursive: true, force: true });
  }
}
