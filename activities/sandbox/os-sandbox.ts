import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type FilesystemConfig, getDefaultWritePaths, SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { rgPath } from "@vscode/ripgrep";
import { isWithinAny, messageOf, shellWord, type Variables, WILDCARD } from "#engine";
import { pathOutside } from "../../lib/system/programs.js";
import type { Confinement, RunnerJob } from "./job.js";
import { bubblewrapMounts, layoutOf } from "./layers.js";

const LOOPBACK = ["localhost", "127.0.0.1", "::1"];
const MAX_TRIES = 10;
/** Its seccomp helper runs inside the sandbox, and may be installed in the home folder. */
const LIBRARY = fileURLToPath(new URL("..", import.meta.resolve("@anthropic-ai/sandbox-runtime")));
/** What the library gives bubblewrap when it is told to leave the files alone. */
const NO_MOUNTS = " --bind / / --dev /dev ";
/** On Linux the library starts its two relays to the proxy beside the command, which could otherwise connect first. */
const AWAIT_RELAYS = `for port in 3128 1080; do
  for ((try = 0; try < 3000; try++)); do { : </dev/tcp/127.0.0.1/$port; } 2>/dev/null && break; sleep 0.005; done
done; `;

interface Sandbox {
  argv: string[];
  /** For the programs that build the sandbox. The command has its own PATH back. */
  env: Variables;
  /** Takes the proxy down, and gives the hosts that it refused. */
  close(): Promise<string[]>;
}

/** Runs in the runner, whose process the proxy then lives in. */
export async function openSandbox({ argv, env, proxies }: RunnerJob, asked: Confinement): Promise<Sandbox> {
  const { hosts } = asked;
  // A socket's path must be short, and the library finds its programs and any outer proxy through these.
  const sockets = mkdtempSync("/tmp/outlast-proxy-");
  process.on("exit", () => rmSync(sockets, { recursive: true, force: true }));
  const PATH = pathOutside(asked.writable, env);
  Object.assign(process.env, env, proxies, { PATH, TMPDIR: sockets, CLAUDE_CODE_TMPDIR: env.TMPDIR });
  const confinement = { ...asked, readable: [...(asked.readable ?? []), sockets, LIBRARY] };

  const blocked = new Set<string>();
  const isLinux = process.platform === "linux";
  await initialize(
    {
      network: { allowedDomains: hosts, deniedDomains: [], allowLocalBinding: true },
      filesystem: isLinux ? { disabled: true, allowWrite: [], denyWrite: [], denyRead: [] } : rulesOf(confinement),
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
  const words = ["env", `PATH=${env.PATH ?? ""}`, `NO_PROXY=${direct}`, `no_proxy=${direct}`, ...argv];
  const command = words.map(shellWord).join(" ");
  const wrapped = await SandboxManager.wrapWithSandboxArgv(isLinux ? AWAIT_RELAYS + command : command);
  return {
    argv: isLinux ? withMounts(wrapped.argv, confinement) : wrapped.argv,
    env: { ...env, PATH },
    async close() {
      await SandboxManager.reset();
      return [...blocked];
    },
  };
}

/** The library's own mounts take a name with brackets for a pattern, and cannot put one file in another's place. */
function withMounts([shell = "", flag = "", script = ""]: string[], confinement: Confinement): string[] {
  const at = script.indexOf(NO_MOUNTS);
  if (at < 0 || at > script.indexOf(" -- "))
    throw new Error("The sandbox's library gave a command of an unknown form.");
  return [shell, flag, script.replace(NO_MOUNTS, () => ' "$@" --dev /dev '), shell, ...bubblewrapMounts(confinement)];
}

/** For macOS, which has no mounts: what would have been replaced is hidden. */
function rulesOf(confinement: Confinement): FilesystemConfig {
  const { writable, readOnly, hidden, closed = [], mounts = [] } = confinement;
  const { layers, links } = layoutOf(confinement, "read");
  const replaced = mounts.filter(({ path, source }) => path !== source);
  const shown = layers.filter(({ kind, path, source }) => (kind === "read" || kind === "write") && path === source);
  // The library makes a few folders writable by default, such as ~/.npm/_logs.
  const defaultWritable = getDefaultWritePaths().filter(
    (path) => !path.startsWith("/dev/") && existsSync(path) && !isWithinAny(writable, path),
  );
  return {
    allowWrite: writable,
    denyWrite: [...readOnly, ...defaultWritable],
    denyRead: [...closed, ...hidden, ...replaced.map(({ path }) => path)].map((path) => path.split(WILDCARD).join("?")),
    allowRead: [...shown, ...links].map(({ path }) => path),
  };
}

/** The library gives its socat bridges 0.6 s to start, which a busy machine can miss. */
async function initialize(...settings: Parameters<typeof SandboxManager.initialize>): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await SandboxManager.initialize(...settings);
    } catch (error) {
      if (tries === MAX_TRIES || !messageOf(error).includes("bridge sockets")) throw error;
      await SandboxManager.reset();
    }
  }
}
