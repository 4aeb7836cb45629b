import { commandEnvironment, oneLine, UsageError } from "#engine";
import type { Kernel } from "../kernel/kernel.js";
import { findKernel, type KernelInfo, listKernels, reap, startKernel } from "../kernel/processes.js";
import { loadConfig } from "../system/settings.js";
import type { Session } from "./session.js";

const CONNECT_TIMEOUT_MS = 10_000;

/** The user's Jupyter kernels. They need no service, and a run is given one by the option `kernel`. */
export class Kernels {
  constructor(private readonly session: Session) {}

  list(): KernelInfo[] {
    return listKernels(this.session.home);
  }

  /** It runs until it is stopped, or has had no cell for a day. An agent can run cells, so it has only the credentials in `passEnv`. */
  start(cwd: string = this.session.cwd, { passEnv }: { passEnv?: readonly string[] } = {}): Promise<KernelInfo> {
    const { home } = this.session;
    const environment = this.session.environment();
    const shell = commandEnvironment(environment, passEnv ?? loadConfig(home).passEnv);
    return startKernel(home, cwd, { ...environment, shell });
  }

  /** The connection keeps the process alive until it is closed. */
  async connect(name: string): Promise<Kernel> {
    const info = requireKernel(this.session, name);
    const { Kernel } = await import("../kernel/kernel.js");
    const timeout = AbortSignal.timeout(CONNECT_TIMEOUT_MS);
    return Kernel.connect(info, timeout).catch((error: unknown) => {
      throw timeout.aborted ? new UsageError(`The kernel ${name} does not answer. Try again, or stop it.`) : error;
    });
  }

  async stop(name: string): Promise<void> {
    const info = requireKernel(this.session, name);
    const kernel = await this.connect(name).catch(() => undefined);
    await (kernel ? kernel.stop() : reap(info));
  }
}

export function requireKernel({ home }: Session, name: string): KernelInfo {
  const found = findKernel(home, name);
  if (found) return found;
  const live = listKernels(home).map((kernel) => kernel.name);
  const advice = live.length > 0 ? `These are running: ${live.join(", ")}.` : "`outlast --python` starts one.";
  throw new UsageError(`No kernel named ${oneLine(name, 80)} is running. ${advice}`);
}
