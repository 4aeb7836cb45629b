// The proxy through which confined commands reach the allowed hosts. It lives in the runner's process.

import { existsSync } from "node:fs";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import {
  buildJavaToolOptions,
  getJavaProxyAgentJarPathAsync,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/java-proxy-agent.js";
import {
  encodeSandboxedCommand,
  generateProxyEnvVars,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-utils.js";
import { rgPath } from "@vscode/ripgrep";
import { messageOf, type Variables, variablesNamed } from "#engine";
import type { LoginProxy } from "./login-proxy.js";
import { RELAY_PORT } from "./namespaces.js";

const MAX_TRIES = 10;
const READ_BY_LIBRARY = /^((https?|no)_proxy|JAVA_TOOL_OPTIONS|PATH)$/i;
const REFUSAL = /^deny network-outbound (.+):\d+ \(host is not on the allow list\)$/;

type Settings = Parameters<typeof SandboxManager.initialize>[0];

export interface ProxyAddress {
  /** On the machine's loopback. */
  port: number;
  /** On Linux, a Unix socket that leads to the port. */
  socket: string;
  token: string | undefined;
  /** Java ignores the variables that name a proxy, unless it loads this. */
  javaAgent: string | undefined;
}

export class HostProxy {
  private address: ProxyAddress | undefined;

  /** `sockets` is a private folder with a short path. */
  constructor(private readonly sockets: string) {}

  /** From now on only `hosts` are let through, for all the run's commands. `env` has PATH and any outer proxy. */
  async allow(hosts: string[], env: Variables, logins?: LoginProxy): Promise<ProxyAddress> {
    for (const name of Object.keys(variablesNamed(READ_BY_LIBRARY, process.env))) delete process.env[name];
    Object.assign(process.env, variablesNamed(READ_BY_LIBRARY, env), { TMPDIR: this.sockets });
    const settings: Settings = {
      network: {
        allowedDomains: hosts,
        deniedDomains: [],
        mitmProxy: logins && { socketPath: logins.socket, domains: logins.hosts },
      },
      filesystem: { disabled: true, allowWrite: [], denyWrite: [], denyRead: [] },
      ripgrep: { command: rgPath },
    };
    // Someone has ended the relay behind the socket.
    if (this.address?.socket && !existsSync(this.address.socket)) {
      this.address = undefined;
      await SandboxManager.reset();
    }
    this.address ??= await initialize(settings);
    SandboxManager.updateConfig(settings);
    return this.address;
  }

  /** What points a command in the run's network at the proxy. Its `id` is in the login. */
  variables(id: string, env: Variables): Variables {
    const { token, javaAgent } = this.address ?? {};
    const pairs = generateProxyEnvVars(RELAY_PORT, RELAY_PORT, undefined, token, true, encodeSandboxedCommand(id));
    return {
      ...Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2))),
      JAVA_TOOL_OPTIONS: buildJavaToolOptions({ agentJarPath: javaAgent, inherited: env.JAVA_TOOL_OPTIONS }),
    };
  }

  /** Gathers the hosts that a command is refused, until the returned function is called for them. */
  follow(id: string): () => string[] {
    const blocked = new Set<string>();
    const unsubscribe = SandboxManager.getSandboxViolationStore().subscribe((violations) => {
      const last = violations.at(-1);
      const host = last?.encodedCommand === encodeSandboxedCommand(id) && REFUSAL.exec(last.line)?.[1];
      if (host) blocked.add(host);
    });
    return () => {
      unsubscribe();
      return [...blocked];
    };
  }
}

/** The library gives its socat bridge 0.6 s to start and `which` 1 s to answer, which a busy machine can miss. */
async function initialize(settings: Settings): Promise<ProxyAddress> {
  for (let tries = 1; ; tries++) {
    try {
      await SandboxManager.initialize(settings);
      return {
        port: Number(SandboxManager.getProxyPort()),
        socket: SandboxManager.getLinuxHttpSocketPath() ?? "",
        token: SandboxManager.getProxyAuthToken(),
        javaAgent: (await getJavaProxyAgentJarPathAsync()) ?? undefined,
      };
    } catch (error) {
      if (tries === MAX_TRIES || !/bridge sockets|dependencies not available/.test(messageOf(error))) throw error;
      await SandboxManager.reset();
    }
  }
}
