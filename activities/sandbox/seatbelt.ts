// The sandbox on macOS, which has no mounts and no second network: a profile of rules for each command.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { shellWord, WILDCARD } from "#engine";
import type { Confinement } from "./job.js";
import { layoutOf } from "./layers.js";
import type { ProxyAddress } from "./proxy.js";

const DEVICES = ["stdout", "stderr", "null", "tty", "dtracehelper", "autofs_nowait"].map((name) => `/dev/${name}`);
/** In the library's profile, this follows the network's rules. Of two rules that match, the later wins. */
const AFTER_NETWORK = "\n; File read\n";

/** The loopback's ports that a command may not connect to. */
type ClosedPorts = number[] | "all";

/** The words that run `argv` confined, which may begin with variables, as for `env`. What a mount would have replaced is hidden. */
export function seatbelt(
  argv: string[],
  confinement: Confinement,
  proxy: Omit<ProxyAddress, "socket"> & { id: string },
  ports: ClosedPorts,
): string[] {
  const { writable, readOnly, hidden, closed = [], mounts = [], temp } = confinement;
  const { layers, links } = layoutOf({ ...confinement, temp: undefined }, "read");
  const replaced = mounts.filter(({ path, source }) => path !== source).map(({ path }) => path);
  const shown = layers.filter(({ kind, path, source }) => (kind === "read" || kind === "write") && path === source);
  const script = wrapCommandWithSandboxMacOS({
    // The library sets a TMPDIR of its own.
    command: ["exec", "/usr/bin/env", `TMPDIR=${temp?.folder ?? ""}`, ...argv].map(shellWord).join(" "),
    commandId: proxy.id,
    binShell: "/bin/bash",
    needsNetworkRestriction: true,
    httpProxyPort: proxy.port,
    socksProxyPort: proxy.port,
    proxyAuthToken: proxy.token,
    javaAgentJarPath: proxy.javaAgent,
    allowLocalBinding: true,
    // Only the run's own commands bind sockets there.
    allowUnixSockets: temp ? [temp.folder] : [],
    readConfig: {
      denyOnly: [...closed, ...hidden, ...replaced].map((path) => path.split(WILDCARD).join("?")),
      allowWithinDeny: [...[...shown, ...links].map(({ path }) => path), ...(proxy.javaAgent ? [proxy.javaAgent] : [])],
    },
    writeConfig: { allowOnly: [...DEVICES, ...writable], denyWithinAllow: readOnly },
  });
  if (!script.includes(AFTER_NETWORK)) throw new Error("The sandbox's library gave a profile of an unknown form.");
  const rules = [
    ...(ports === "all" ? ["*"] : ports).map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
    `(allow network-outbound (remote ip "localhost:${proxy.port}"))`,
  ];
  return ["/bin/bash", "-c", `exec /usr/bin/${script.replace(AFTER_NETWORK, `\n${rules.join("\n")}${AFTER_NETWORK}`)}`];
}

/** Every port that is in use, except by the process `groups` of the run's open commands. */
export async function closedPorts(proxyPort: number, groups: number[]): Promise<ClosedPorts> {
  const output = (file: string, args: string[]): Promise<string> =>
    promisify(execFile)(file, args, { env: {}, maxBuffer: 100_000_000 }).then(
      ({ stdout }) => stdout,
      () => "",
    );
  const [netstat, lsof] = await Promise.all([
    output("/usr/sbin/netstat", ["-an"]),
    groups.length > 0 ? output("/usr/sbin/lsof", ["-nP", "-a", "-g", groups.join(), "-i", "-Fn"]) : "",
  ]);
  return portsToClose(netstat, lsof, proxyPort);
}

/** The proxy is known to listen, so a list without it cannot be trusted. */
export function portsToClose(netstat: string, lsof: string, proxyPort: number): ClosedPorts {
  const portsIn = (text: string, line: RegExp): number[] => [...text.matchAll(line)].map(([, port]) => Number(port));
  const listening = portsIn(netstat, /^(?:tcp|udp)\d* +\d+ +\d+ +\S+\.(\d+) +\*\.\*/gm);
  if (!listening.includes(proxyPort)) return "all";
  const own = portsIn(lsof, /^n[^>\n]*:(\d+)$/gm);
  // Two programs can listen on one port, at different addresses.
  const count = (ports: number[], port: number): number => ports.filter((other) => other === port).length;
  return [...new Set(listening)].filter((port) => port !== proxyPort && count(listening, port) > count(own, port));
}
