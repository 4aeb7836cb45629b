import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { type Fields, OutlastError } from "#engine";
import { readJson } from "../system/home.js";
import { type Connection, JupyterChannels, type JupyterMessage } from "./channels.js";
import { isKernelAlive, type KernelInfo, reap, signalKernel } from "./processes.js";

const MIME = "application/vnd.outlast+json";
const POLL_MS = 200;

export class KernelDied extends OutlastError {
  constructor(name: string) {
    super(`The kernel ${name} has ended, and its variables are gone.`);
  }
}

export interface Variable {
  name: string;
  owner: "user" | "agent";
  type: string;
  value: string;
  /** It is the agent's, and hides one of the user's from the agent. */
  shadows: boolean;
}

export interface Output {
  text: string;
  error?: boolean;
  /** In base64. */
  png?: string;
}

interface CellOptions {
  onOutput?(output: Output): void;
  /** Ends the wait, and not the cell. */
  signal?: AbortSignal;
}

export interface AgentCell {
  how: "done" | "failed" | "interrupted" | "timed-out";
  output: string;
  /** The agent's new names that hide the user's. */
  shadows: string[];
  /** The user's names that the cell changed, and that were put back. */
  restored: string[];
}

/** A connection to a kernel, which runs one request at a time whoever sends them. Closing it leaves the kernel running. */
export class Kernel {
  private readonly closing = new AbortController();
  private readonly watch: NodeJS.Timeout;

  private constructor(
    readonly info: KernelInfo,
    private readonly wire: JupyterChannels,
  ) {
    this.watch = setInterval(() => isKernelAlive(info) || this.close(new KernelDied(info.name)), POLL_MS);
  }

  static async connect(info: KernelInfo, signal?: AbortSignal): Promise<Kernel> {
    const connection = readJson<Connection>(info.connection_file);
    if (!connection) throw new KernelDied(info.name);
    const kernel = new Kernel(info, await JupyterChannels.open(connection));
    // Messages published before the subscription is active are lost. The control channel answers even during a cell.
    const probing = setInterval(() => kernel.wire.send("control", "kernel_info_request"), POLL_MS / 4);
    const either = kernel.orClosed(signal);
    try {
      await once(kernel.wire, "published", { signal: either });
      return kernel;
    } catch {
      kernel.close();
      throw either.reason;
    } finally {
      clearInterval(probing);
    }
  }

  /** Fires when this connection is closed, with a `KernelDied` if that is why. */
  get closed(): AbortSignal {
    return this.closing.signal;
  }

  /** Runs a cell as the user, and gives whether it raised nothing. */
  async execute(code: string, options: CellOptions = {}): Promise<boolean> {
    return (await this.cell(code, false, options)).status === "ok";
  }

  /** Completions that replace the end of `code`, from the index `from`. */
  async complete(code: string, signal?: AbortSignal): Promise<{ from: number; matches: string[] }> {
    // The protocol counts code points.
    const points = [...code];
    const reply = await this.request("complete_request", { code, cursor_pos: points.length }, () => {}, signal);
    return { from: points.slice(0, Number(reply.cursor_start)).join("").length, matches: reply.matches as string[] };
  }

  /** Interrupts whichever cell is running. */
  interrupt(): void {
    signalKernel(this.info, "SIGINT");
  }

  variables(signal?: AbortSignal): Promise<Variable[]> {
    return this.overlay("variables", {}, { signal });
  }

  /** Moves one of the agent's values into the user's namespace. */
  promote(name: string, { replace = false, signal }: { replace?: boolean; signal?: AbortSignal } = {}): Promise<void> {
    return this.overlay("promote", { name, replace }, { signal });
  }

  /** Calls a method of `Overlay` in python/outlast_overlay.py. */
  async overlay<Value>(method: string, args: Fields, options: CellOptions = {}): Promise<Value> {
    // JSON's string is Python's too, once it holds no escape but of the quote and the backslash.
    const code = `__import__("outlast_overlay").serve(${JSON.stringify(JSON.stringify([method, args]))})`;
    const { answer } = await this.cell(code, true, options);
    if (!answer) throw new OutlastError("The kernel was interrupted before it answered.");
    const { value, error } = JSON.parse(answer) as { value: Value; error?: string };
    if (error !== undefined) throw new OutlastError(error);
    return value;
  }

  /** Interrupts the agent's cell with this key or, if that is still waiting its turn, keeps it from running. */
  withdraw(key: string): void {
    if (isKernelAlive(this.info)) writeFileSync(join(dirname(this.info.connection_file), key), "");
  }

  async stop(): Promise<void> {
    this.interrupt();
    this.wire.send("control", "shutdown_request", { restart: false });
    await reap(this.info);
    this.close(new KernelDied(this.info.name));
  }

  close(reason: Error = new OutlastError(`The connection to the kernel ${this.info.name} was closed.`)): void {
    clearInterval(this.watch);
    this.wire.close();
    this.closing.abort(reason);
  }

  private async cell(
    code: string,
    silent: boolean,
    options: CellOptions,
  ): Promise<{ status: unknown; answer?: string }> {
    const { onOutput = () => {}, signal } = options;
    let answer: string | undefined;
    const onMessage = (message: JupyterMessage): void => {
      const own = (message.content.data as Fields | undefined)?.[MIME];
      const output = own === undefined && outputOf(message);
      if (own !== undefined) answer = String(own);
      if (output) onOutput(output);
    };
    // One sender's error must not cancel the cells that others have waiting.
    const content = { code, silent, store_history: !silent, allow_stdin: false, stop_on_error: false };
    const { status, payload = [] } = await this.request("execute_request", content, onMessage, signal);
    // IPython returns the help for `name?` as a pager payload.
    for (const { data } of payload as Fields[]) onMessage({ type: "display_data", content: { data } });
    return { status, answer };
  }

  /** The reply, once all that the request published has arrived too. */
  private request(
    type: string,
    content: Fields,
    onMessage: (message: JupyterMessage) => void,
    signal?: AbortSignal,
  ): Promise<Fields> {
    const either = this.orClosed(signal);
    return new Promise((resolve, reject) => {
      either.throwIfAborted();
      const id = this.wire.send("shell", type, content);
      let [reply, isIdle]: [Fields | undefined, boolean] = [undefined, false];
      const settle = (): void => {
        this.wire.removeAllListeners(id);
        either.removeEventListener("abort", settle);
        if (reply) resolve(reply);
        else reject(either.reason);
      };
      either.addEventListener("abort", settle);
      this.wire.on(id, (message) => {
        if (message.type.endsWith("_reply")) reply = message.content;
        else if (message.type === "status") isIdle = message.content.execution_state === "idle";
        else onMessage(message);
        if (reply && isIdle) settle();
      });
    });
  }

  private orClosed(signal: AbortSignal | undefined): AbortSignal {
    return AbortSignal.any(signal ? [signal, this.closed] : [this.closed]);
  }
}

function outputOf({ type, content }: JupyterMessage): Output | undefined {
  const plain = (text: unknown): string => stripVTControlCharacters(String(text));
  const data = content.data as Record<string, string> | undefined;
  if (type === "stream") return { text: plain(content.text) };
  if (type === "error") {
    const trace = plain((content.traceback as string[]).join("\n")).replace(/^-+\n/, "");
    return { text: `${trace.trimEnd()}\n`, error: true };
  }
  if (!data || (type !== "execute_result" && type !== "display_data")) return undefined;
  return { text: `${plain(data["text/plain"] ?? `[${Object.keys(data)}]`)}\n`, png: data["image/png"] };
}
