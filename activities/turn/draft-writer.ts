import { randomUUID } from "node:crypto";
import type { Drafts } from "../../lib/store/drafts.js";

const COALESCE_MS = 40;

/** Passes streamed text on to viewers in batches. A reply that ends within the first batch costs no write. */
export class DraftWriter {
  private readonly attempt = randomUUID();
  private unwritten = "";
  /** In code points. */
  private offset = 0;
  private writing: Promise<void> = Promise.resolve();
  private closed = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly drafts: Drafts,
    private readonly place: { run: string; step: number },
  ) {}

  write(text: string): void {
    this.unwritten += text;
    this.timer ??= setTimeout(() => this.flush(), COALESCE_MS);
  }

  close(): void {
    clearTimeout(this.timer);
    this.closed = true;
  }

  private flush(): void {
    // Half of a surrogate pair waits for its other half.
    const text = this.unwritten.replace(/[\ud800-\udbff]$/, "");
    const draft = { ...this.place, attempt: this.attempt, text };
    const { drafts, offset } = this;
    // Serialized, since a connection pool keeps no order. The reply carries the same text, so a failed write loses nothing.
    this.writing = this.writing
      .then(() => (this.closed ? undefined : offset > 0 ? drafts.extend(draft, offset) : drafts.begin(draft)))
      .catch(() => undefined);
    this.unwritten = this.unwritten.slice(text.length);
    this.offset += [...text].length;
    this.timer = undefined;
  }
}
