import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A loopback proxy in front of PostgreSQL that delays what clients send, and counts their round trips. */
export class DatabaseProxy {
  sockets = new Set();

  static async start(databaseUrl) {
    const proxy = new DatabaseProxy();
    const url = new URL(databaseUrl);
    const port = Number(url.port);
    proxy.reset();
    proxy.server = createServer({ noDelay: true }, (client) => proxy.relay(client, port));
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    url.port = proxy.server.address().port;
    proxy.url = url.href;
    return proxy;
  }

  reset(delayMs = 0) {
    Object.assign(this, { delayMs, roundTrips: 0, statements: new Map() });
  }

  relay(client, port) {
    const server = connect({ port, host: "127.0.0.1", noDelay: true });
    // All that a client sends before it hears from the server again is one round trip.
    let isAnswered = true;
    let sent = Promise.resolve();
    const later = (send) => {
      const due = this.delayMs > 0 && new Promise((resolve) => setTimeout(resolve, this.delayMs));
      sent = Promise.all([sent, due]).then(send);
    };
    server.on("data", () => (isAnswered = true)).pipe(client);
    client.on("data", (data) => {
      this.roundTrips += Number(isAnswered);
      isAnswered = false;
      for (const [text] of data.toString("latin1").matchAll(/\0(select|insert|update|delete)\b[^\0]{0,400}/g))
        this.statements.set(text.slice(1), (this.statements.get(text.slice(1)) ?? 0) + 1);
      later(() => server.write(data));
    });
    client.on("close", () => later(() => server.end())).on("error", () => {});
    server.on("error", () => client.destroy());
    this.sockets.add(client);
  }

  close() {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }
}
