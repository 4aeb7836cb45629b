import type { Message, Tokens } from "#engine";
import { AwakeTimer, formatDuration, NO_TOKENS, ProviderError, sizeOf, sumBy, tokensIn } from "#engine";
import type { ModelRequest, WireRequest } from "./provider.js";

/** A local model that reads a long prompt can be silent for minutes. */
const DEFAULT_STALL_SECONDS = 300;
/** A model may think for an hour behind pings, but a gateway can also ping for ever for a model that has gone. */
const PINGS_FACTOR = 12;
const ESTIMATE_EVERY_MS = 1000;

/** Every request is estimated, and late in a long turn it has thousands of messages. */
const sizes = new WeakMap<Message, number>();

function knownSize(message: Message): number {
  const size = sizes.get(message) ?? sizeOf(message);
  sizes.set(message, size);
  return size;
}

/** Watches one reply as it arrives: ends it if it stalls, and knows roughly what it has cost if it breaks off. */
export class Progress {
  isSent = false;
  hasBytes = false;
  hasBegun = false;
  stall: ProviderError | undefined;
  readonly listeners: Pick<WireRequest, "signal" | "onSent" | "onProgress" | "onBytes" | "onCounted">;
  private readonly over = new AbortController();
  private readonly abort = (): void => this.over.abort();
  private readonly timers: AwakeTimer[];
  private reportedAt = 0;
  private written = 0;
  private counted: Tokens | undefined;

  constructor(private readonly request: ModelRequest) {
    const stallMs = (Number(request.variables.OUTLAST_STALL_SECONDS) || DEFAULT_STALL_SECONDS) * 1000;
    const silence = this.timer(stallMs, "nothing");
    this.timers = [silence, this.timer(stallMs * PINGS_FACTOR, "only pings")];
    request.signal.addEventListener("abort", this.abort);
    this.listeners = {
      signal: this.over.signal,
      onSent: () => {
        this.isSent = true;
        this.report();
      },
      onBytes: () => {
        this.hasBytes = true;
        silence.restart();
      },
      onCounted: (tokens) => {
        if (tokens.input_tokens > 0) this.counted = tokens;
        this.report();
      },
      onProgress: (characters, text) => {
        for (const timer of this.timers) timer.restart();
        this.hasBegun = true;
        this.written += characters;
        if (performance.now() - this.reportedAt > ESTIMATE_EVERY_MS) this.report();
        if (text) request.onText(text);
      },
    };
  }

  /** Without the provider's count, the previous request is taken to have been cached. */
  estimate(): Tokens {
    const output_tokens = tokensIn(this.written);
    if (this.counted) return { ...this.counted, output_tokens };
    const { briefing, messages } = this.request;
    const fixed = briefing.system.length + JSON.stringify(briefing.tools).length;
    const upTo = (end: number): number => tokensIn(fixed + sumBy(messages.slice(0, end), knownSize));
    const replied = messages.findLastIndex(({ role }) => role === "assistant");
    const cached_tokens = replied > 0 ? upTo(replied) : 0;
    return { ...NO_TOKENS, input_tokens: upTo(messages.length), cached_tokens, output_tokens };
  }

  report(): void {
    this.reportedAt = performance.now();
    if (this.isSent) this.request.onEstimate?.(this.estimate());
  }

  end(): void {
    for (const timer of this.timers) timer.clear();
    this.request.signal.removeEventListener("abort", this.abort);
  }

  private timer(ms: number, sent: string): AwakeTimer {
    return new AwakeTimer(ms, () => {
      this.stall ??= new ProviderError(
        "transient",
        `${this.request.endpoint.name} sent ${sent} for ${formatDuration(ms)}.`,
      );
      // A model that was thinking behind pings is billed like one that had begun to write.
      this.hasBegun ||= this.hasBytes;
      this.abort();
    });
  }
}
