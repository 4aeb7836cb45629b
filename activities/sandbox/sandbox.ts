import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { pathOutside } from "../../lib/system/programs.js";
import { Bubblewrap } from "./bubblewrap.js";
import type { Confinement, RunnerJob } from "./job.js";
import type { LoginProxy } from "./login-proxy.js";
import { type ProcessGroup, startGroup } from "./process-group.js";
import type { HostProxy } from "./proxy.js";

const LOOPBACK = ["localhost", "127.0.0.1", "::1"];

/** What a run's confined commands share, in the runner: the proxy, and on Linux a network. The rest is each one's own. */
export class Sandbox {
  private proxy: HostProxy | undefined;
  private bubblewrap: Bubblewrap | undefined;
  private readonly groups = new Set<ProcessGroup>();
  /** Commands are started one at a time, since each may first have to set up what they share. */
  private queue: Promise<unknown> = Promise.resolve();

  /** `sockets` is the runner's private folder. */
  constructor(private readonly sockets: string) {}

  start(job: RunnerJob, asked: Confinement, onOutput: (chunk: Buffer) => void): Promise<ProcessGroup> {
    const started = this.queue.then(async (): Promise<ProcessGroup> => {
      const id = randomUUID();
      const logins = await this.signIn(id, job);
      const mounts = [...(asked.mounts ?? []), ...(logins ? [{ path: logins.bundle, source: logins.bundle }] : [])];
      const confinement = { ...asked, mounts, hidden: [...asked.hidden, this.sockets] };
      const group = await this.confine(
        id,
        { ...job, env: { ...job.env, ...logins?.variables } },
        confinement,
        onOutput,
        logins,
      ).catch(async (error: unknown) => {
        await logins?.close();
        throw error;
      });
      const blocked = this.proxy?.follow(id);
      this.groups.add(group);
      return {
        pid: group.pid,
        exited: group.exited,
        end: async () => {
          this.groups.delete(group);
          const ended = await group.end().finally(() => logins?.close());
          return { ...ended, blocked: blocked?.() ?? [] };
        },
      };
    });
    this.queue = started.catch(() => undefined);
    return started;
  }

  private async signIn(id: string, { registries, env, proxies }: RunnerJob): Promise<LoginProxy | undefined> {
    if (!registries) return undefined;
    const { startLoginProxy } = await import("./login-proxy.js");
    return startLoginProxy(join(this.sockets, id.slice(0, 8)), registries, { ...env, ...proxies });
  }

  private async confine(
    id: string,
    job: RunnerJob,
    confinement: Confinement,
    onOutput: (chunk: Buffer) => void,
    logins?: LoginProxy,
  ): Promise<ProcessGroup> {
    // For the programs that build the sandbox. The command keeps its own.
    const PATH = pathOutside(confinement.writable, job.env);
    if (process.platform === "linux") this.bubblewrap ??= await Bubblewrap.create(PATH, this.sockets);
    const { bubblewrap } = this;
    if (bubblewrap && confinement.alone) return bubblewrap.start(job, confinement, PATH, onOutput);

    const { HostProxy } = await import("./proxy.js");
    this.proxy ??= new HostProxy(this.sockets);
    const address = await this.proxy.allow(confinement.hosts, { ...job.env, ...job.proxies, PATH }, logins);
    const direct = directHosts(confinement.hosts);
    if (!bubblewrap) {
      const { closedPorts, seatbelt } = await import("./seatbelt.js");
      const own = [...this.groups].flatMap(({ pid }) => pid ?? []);
      const closed = await closedPorts(address.port, own);
      const argv = [`NO_PROXY=${direct}`, `no_proxy=${direct}`, ...job.argv];
      return startGroup({ ...job, argv: seatbelt(argv, confinement, { id, ...address }, closed) }, onOutput);
    }
    await bubblewrap.namespaces.relayTo(address.socket, PATH);
    const env = { ...job.env, ...this.proxy.variables(id, job.env), NO_PROXY: direct, no_proxy: direct };
    const readable = [...(confinement.readable ?? []), ...(address.javaAgent ? [address.javaAgent] : [])];
    return bubblewrap.start({ ...job, env }, { ...confinement, readable }, PATH, onOutput);
  }
}

/** The machine's loopback is reached like any other host: by the proxy, if it is allowed. */
function directHosts(hosts: string[]): string {
  return LOOPBACK.filter((name) => !hosts.some((host) => host.split(":")[0] === name)).join(",");
}
