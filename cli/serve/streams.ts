// Server-sent events.
import type { Context } from "hono";
import { type SSEMessage, streamSSE } from "hono/streaming";
import { messageOf } from "#engine";
import type { TokenSource } from "./token.js";

const KEEP_ALIVE_MS = 15_000;
const RETRY_MS = 1000;

export interface EventSource {
  messages(signal: AbortSignal): AsyncIterable<SSEMessage>;
  /** Sent as it is, so that no proxy takes the connection for dead. */
  keepAlive: string;
}

/** The open streams of one server. */
export class Streams {
  private readonly open = new Set<AbortController>();

  constructor(
    private readonly token: TokenSource,
    private readonly notice: (text: string) => void,
  ) {}

  /** Each write is awaited, so the source is read no faster than the client reads. A new token ends it. */
  respond(c: Context, { messages, keepAlive }: EventSource): Response {
    // Hono would answer a HEAD by starting the stream and never reading it.
    if (c.req.method === "HEAD") return c.body(null, 200, { "Content-Type": "text/event-stream" });
    // Or nginx would hold the events back.
    c.header("X-Accel-Buffering", "no");
    const admittedWith = this.token();
    return streamSSE(c, async (stream) => {
      const ended = new AbortController();
      const signal = AbortSignal.any([ended.signal, c.req.raw.signal]);
      stream.onAbort(() => ended.abort());
      this.open.add(ended);
      const timer = setInterval(() => stream.write(keepAlive), KEEP_ALIVE_MS);
      try {
        await stream.write(`retry: ${RETRY_MS}\n\n`);
        for await (const message of messages(signal)) {
          if (signal.aborted || this.token() !== admittedWith) break;
          await stream.writeSSE(message);
        }
      } catch (error) {
        if (!signal.aborted) this.notice(`A stream of events ended early: ${messageOf(error)}`);
      } finally {
        clearInterval(timer);
        this.open.delete(ended);
      }
    });
  }

  endAll(): void {
    for (const stream of this.open) stream.abort();
  }
}
