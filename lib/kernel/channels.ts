// Jupyter's messaging protocol, version 5.3, as far as a client with no stdin channel needs it.
import { createHmac, randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Dealer, Subscriber } from "zeromq";
import type { Fields } from "#engine";

const DELIMITER = "<IDS|MSG>";

/** Jupyter's connection file. Over ipc, `ip` begins each socket's path and a port ends it. */
export type Connection = { ip: string; key: string } & Record<`${"shell" | "iopub" | "control"}_port`, number>;

export interface JupyterMessage {
  type: string;
  content: Fields;
}

/** Emits each message under the id of the request that caused it, and `published` for any broadcast. */
export class JupyterChannels extends EventEmitter<Record<string, [JupyterMessage]>> {
  private readonly session = randomUUID();
  /** A socket takes one send at a time. */
  private sending: Promise<void> = Promise.resolve();

  private constructor(
    private readonly key: string,
    private readonly sockets: { shell: Dealer; control: Dealer; iopub: Subscriber },
  ) {
    super();
    for (const socket of Object.values(sockets)) void this.listen(socket);
  }

  static async open(connection: Connection): Promise<JupyterChannels> {
    const { Dealer, Subscriber } = await import("zeromq");
    const sockets = {
      shell: new Dealer({ linger: 0 }),
      control: new Dealer({ linger: 0 }),
      iopub: new Subscriber({ linger: 0, receiveHighWaterMark: 0 }),
    };
    sockets.iopub.subscribe();
    for (const channel of ["shell", "control", "iopub"] as const)
      sockets[channel].connect(`ipc://${connection.ip}-${connection[`${channel}_port`]}`);
    return new JupyterChannels(connection.key, sockets);
  }

  /** Returns the request's id. */
  send(channel: "shell" | "control", type: string, content: Fields = {}): string {
    const id = randomUUID();
    const header = { msg_id: id, msg_type: type, session: this.session, username: "outlast", version: "5.3" };
    const parts = [{ ...header, date: new Date().toISOString() }, {}, {}, content].map((part) => JSON.stringify(part));
    const frames = [DELIMITER, this.signature(parts), ...parts];
    // A send fails only once the sockets are closed, and then nobody waits for its reply.
    this.sending = this.sending.then(() => this.sockets[channel].send(frames)).catch(() => {});
    return id;
  }

  close(): void {
    for (const socket of Object.values(this.sockets)) socket.close();
  }

  private async listen(socket: Dealer | Subscriber): Promise<void> {
    for await (const frames of socket) {
      const [signature, ...rest] = frames.slice(frames.findIndex((frame) => String(frame) === DELIMITER) + 1);
      const parts = rest.slice(0, 4);
      if (String(signature) !== this.signature(parts)) continue;
      const [header, parent, , content = {}] = parts.map((part) => JSON.parse(String(part)) as Fields);
      const message = { type: String(header?.msg_type), content };
      if (socket === this.sockets.iopub) this.emit("published", message);
      this.emit(String(parent?.msg_id), message);
    }
  }

  private signature(parts: ReadonlyArray<string | Buffer>): string {
    return parts.reduce((hmac, part) => hmac.update(part), createHmac("sha256", this.key)).digest("hex");
  }
}
