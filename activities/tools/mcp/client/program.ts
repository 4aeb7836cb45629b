import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { deserializeMessage, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import { codeOf, type McpServer, oneLine, type Variables } from "#engine";
import { WATCHED } from "../../../sandbox/process-group.js";

const MAX_MESSAGE_CHARACTERS = 16_000_000;
const MAX_STDERR_CHARACTERS = 400;
/** How long a server has to exit once its stdin is closed. */
const GRACE_MS = 1000;

/** A server on stdio. Unlike the SDK's own, it and all that it started end with the worker, however that dies. */
export class ProgramTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Why it is no longer running. */
  ending: string | undefined;
  private child: ChildProcess | undefined;
  private unread = "";

  constructor(
    private readonly server: McpServer,
    private readonly env: Variables,
  ) {}

  async start(): Promise<void> {
    const { command = "", args = [], env, cwd = "." } = this.server;
    // Not the project's folder, where `npx` or `python -m` would run the repository's code, and dotenv read its keys.
    const folder = resolve(this.env.HOME ?? homedir(), cwd);
    const child = spawn("/bin/sh", ["-c", WATCHED, "sh", command, ...args], {
      cwd: folder,
      env: { ...this.env, ...env },
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    this.child = child;
    let stderr = "";
    child.stdin.on("error", () => undefined);
    child.stdout.setEncoding("utf8").on("data", (text: string) => this.read(text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-MAX_STDERR_CHARACTERS);
    });
    child.on("exit", async (code, signal) => {
      this.kill();
      await Promise.race([once(child, "close"), sleep(GRACE_MS)]);
      this.ending ??= `It ended with ${signal ?? `status ${code}`}. ${oneLine(stderr, Infinity)}`.trim();
      this.onclose?.();
    });
    await once(child, "spawn").catch((error: unknown) => {
      throw codeOf(error) === "ENOENT" ? new Error(`Its folder ${folder} does not exist.`) : error;
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin?.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.child?.stdin?.end();
    await sleep(GRACE_MS);
    this.kill();
  }

  /** The watcher in the server's process group kills the group when this pipe closes. */
  private kill(): void {
    this.child?.stdio[3]?.destroy();
  }

  private read(text: string): void {
    const [first, ...more] = text.split("\n");
    const lines = [this.unread + first, ...more];
    this.unread = lines.pop() ?? "";
    for (const line of lines) {
      try {
        this.onmessage?.(deserializeMessage(line));
      } catch {
        // Many servers also print a banner or a log here.
      }
    }
    if (this.unread.length <= MAX_MESSAGE_CHARACTERS) return;
    this.ending = "It sent a message of over 16 MB.";
    this.unread = "";
    this.kill();
  }
}
