import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { getDefaultWritePaths, SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { rgPath } from "@vscode/ripgrep";
import { messageOf } from "../../core/errors.js";
import { shellWord } from "../../core/shell.js";
import { type Confinement, type Job, WILDCARD } from "./job.js";

const LOOPBACK = ["localhost", "127.0.0.1", "::1"];
const MOST_TRIES = 10;

export interface Sandbox {
  argv: string[];
  /** Takes the proxy down, and gives the hosts that it refused. */
  close(): Promise<string[]>;
}

/**
 * Runs in the runner, whose process the proxy then lives in. The runner's folder is not the command's: the library
 * guards a list of dotfiles in the current folder by mounting placeholders, which `git status` would show.
 */
export async function openSandbox({ argv, env }: Job, confinement: Confinement): Promise<Sandbox> {
  const { writable, hidden, readOnly, hosts } = confinement;
  // A socket's path must be short, and the library finds its programs and any outer proxy through these.
  const sockets = mkdtempSync("/tmp/outlast-proxy-");
  process.on("exit", () => rmSync(sockets, { recursive: true, force: true }));
  Object.assign(process.env, env, { TMPDIR: sockets, CLAUDE_CODE_TMPDIR: env.TMPDIR });

  const blocked = new Set<string>();
  const reopened = writable.filter((path) => hidden.some((closed) => path.startsWith(`${closed}/`)));
  // The library opens a few folders of its own accord, such as ~/.npm/_logs.
  const unasked = getDefaultWritePaths().filter(
    (path) => !path.startsWith("/dev/") && existsSync(path) && !writable.some((open) => path.startsWith(`${open}/`)),
  );
  const denyRead = hidden.map((path) => path.split(WILDCARD).join("?"));
  await initialize(
    {
      network: { allowedDomains: hosts, deniedDomains: [], allowLocalBinding: true },
      filesystem: { allowWrite: writable, denyWrite: [...readOnly, ...unasked], denyRead, allowRead: reopened },
      ripgrep: { command: rgPath },
    },
    // The library asks this about each host that is not allowed.
    async ({ host }) => {
      blocked.add(host);
      return false;
    },
  );
  // The sandbox has a loopback of its own. The machine's is reached like any other host: by the proxy, if allowed.
  const direct = LOOPBACK.filter((name) => !hosts.some((host) => host.split(":")[0] === name)).join(",");
  const words = ["env", `NO_PROXY=${direct}`, `no_proxy=${direct}`, ...argv];
  const wrapped = await SandboxManager.wrapWithSandboxArgv(words.map(shellWord).join(" "));
  return {
    argv: wrapped.argv,
    async close() {
      await SandboxManager.reset();
      return [...blocked];
    },
  };
}

/** The library gives its socat bridges 0.6 s to start, which a busy machine can miss. */
async function initialize(...settings: Parameters<typeof SandboxManager.initialize>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await SandboxManager.initialize(...settings);
    } catch (error) {
      if (tries === MOST_TRIES || !messageOf(error).includes("bridge sockets")) throw error;
      await SandboxManager.reset();
    }
  }
}
