import { withResultsCleared } from "./clearing.js";
import { type Message, sizeOf } from "./messages.js";
import { tokensIn } from "./usage.js";

/** The messages that the model has been given, with a running size estimate. */
export class History {
  messages: Message[] = [];
  private characters = 0;
  /** The provider's last count of a whole request and its reply, and our own measure at that time. */
  private counted: { tokens: number; characters: number } | undefined;

  push(...messages: Message[]): void {
    this.messages.push(...messages);
    for (const message of messages) this.characters += sizeOf(message);
  }

  count(tokens: number): void {
    this.counted = { tokens, characters: this.characters };
  }

  /** The size of the next request, of which `briefing` and `unread` are the characters that are not held here. */
  tokens(briefing: number, unread: number): number {
    const { counted, characters } = this;
    const fromCount = counted ? counted.tokens + tokensIn(characters - counted.characters + unread) : 0;
    return Math.max(fromCount, tokensIn(briefing + characters + unread));
  }

  /** Puts a summary in place of the first `dropped` messages. */
  compact(dropped: number, text: string): void {
    this.rewrite([{ role: "user", text, summary: true }, ...this.messages.slice(dropped)], { extras: true });
  }

  clear(results: number): void {
    this.rewrite(withResultsCleared(this.messages, results), { extras: true });
  }

  /** For a new system prompt, tool list or model. Only the same model gets back the extra fields that it sent. */
  rebrief({ sameModel }: { sameModel: boolean }): void {
    this.rewrite(this.messages, { extras: sameModel });
  }

  /** Reasoning is signed over all that precedes it, so it is dropped whole whenever that changes. */
  private rewrite(messages: readonly Message[], keep: { extras: boolean }): void {
    this.messages = [];
    this.characters = 0;
    this.counted = undefined;
    for (const message of messages) {
      if (message.role !== "assistant") this.push(message);
      else {
        const parts = message.parts.filter((part) => part.type !== "reasoning");
        this.push({ role: "assistant", parts: keep.extras ? parts : parts.map(({ extra: _, ...part }) => part) });
      }
    }
  }
}
