import { type Briefing, callsOf, endpointOf, type Message, type Part, type Reply, textOf } from "#engine";
import { closeCall } from "../runtime/model-calls.js";
import type { HarnessTurn } from "./harness.js";

/** A placeholder that no provider receives: these loops manage their own histories. */
const WINDOW = 128_000;

/**
 * A library's loop reaches its model through Outlast's own providers. So every loop has every backend, none holds a key,
 * each call is billed as it ends, and none can be made once the turn is over.
 */
export class Relay {
  /** The turn is over, or a model call has failed. Retries are Temporal's, so the loop is not left to make its own. */
  readonly signal: AbortSignal;
  private readonly failure = new AbortController();
  /** Full replies by `keyOf`, since the loops drop the thinking and signatures that a provider needs back. */
  private readonly replies = new Map<string, Part[][]>();
  private asked = 0;

  constructor(readonly turn: HarnessTurn) {
    this.signal = AbortSignal.any([turn.signal, this.failure.signal]);
  }

  async ask(briefing: Briefing, messages: readonly Message[]): Promise<Reply> {
    const { turn, signal, replies } = this;
    const variables = turn.environment.settings;
    try {
      const reply = await turn.callModel({
        endpoint: endpointOf(turn.model, variables),
        home: turn.home,
        variables,
        briefing,
        signal,
        messages: this.restoreReplies(messages),
        window: WINDOW,
        settings: turn.settings,
        position: this.asked++,
        onText: () => undefined,
      });
      closeCall(turn.home, reply);
      const key = keyOf(reply.parts);
      replies.set(key, [...(replies.get(key) ?? []), reply.parts]);
      await turn.report({ type: "usage", tokens: reply.tokens, cost_usd: reply.cost_usd });
      await turn.report({ type: "text", text: textOf(reply.parts) });
      return reply;
    } catch (error) {
      this.failure.abort(error);
      throw error;
    }
  }

  /** A loop may catch a model's error, or wrap it in one of its own. The provider's is the one that decides on a retry. */
  throwIfFailed(): void {
    this.failure.signal.throwIfAborted();
  }

  private restoreReplies(messages: readonly Message[]): Message[] {
    const left = new Map([...this.replies].map(([key, replies]) => [key, [...replies]]));
    return messages.map((message) => {
      const original = message.role === "assistant" && left.get(keyOf(message.parts))?.shift();
      if (!original) return message;
      // Some loops give calls ids of their own, which their results then have too.
      const ids = callsOf(message.parts).map(({ id }) => id);
      const parts = original.map((part) => (part.type === "call" ? { ...part, id: String(ids.shift()) } : part));
      return { role: "assistant", parts };
    });
  }
}

function keyOf(parts: readonly Part[]): string {
  const calls = callsOf(parts).map(({ name, args }) => [name, args]);
  // Hermes sorts the keys of arguments.
  const sorted = (_: string, value: unknown): unknown =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return JSON.stringify(calls.length > 0 ? calls : textOf(parts).trim(), sorted);
}
