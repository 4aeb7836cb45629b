const OPEN = "<think>";
const CLOSE = "</think>";

/** Takes the answer from streamed text that may open with thinking in tags. A tag anywhere else is part of the answer. */
export class ThinkTags {
  private state: "start" | "thinking" | "answer" = "start";
  private held = "";
  private shown = "";
  private hasThought = false;

  /** Gives what is now known to belong to the answer. */
  add(piece: string): string {
    const searched = Math.max(0, this.held.length - CLOSE.length);
    this.held += piece;
    if (this.state === "thinking") {
      const end = this.held.indexOf(CLOSE, searched);
      if (end < 0) return "";
      this.hasThought = true;
      return this.enter("start", this.held.slice(end + CLOSE.length));
    }
    if (this.state === "start") {
      const text = this.held.trimStart();
      if (text.startsWith(OPEN)) return this.enter("thinking", text);
      return OPEN.startsWith(text) ? "" : this.enter("answer", this.hasThought ? text : this.held);
    }
    this.held = "";
    this.shown += piece;
    return piece;
  }

  /** `isFinished`: the model ended of its own accord, with no call. */
  answer(isFinished: boolean): string {
    const { state, held, shown, hasThought } = this;
    if (state === "start") return held.trim();
    // A sentence about the tag goes on after a space, and never closes it.
    if (state === "thinking") return isFinished && held.startsWith(`${OPEN} `) ? held : "";
    // Some chat templates put the opening tag in the prompt.
    const [before = "", ...after] = shown.split(`\n${CLOSE}\n`);
    const wasOpen = !hasThought && after.length === 1 && !before.includes(OPEN) && !before.includes("```");
    return wasOpen ? after.join("").trimStart() : shown;
  }

  private enter(state: ThinkTags["state"], text: string): string {
    this.state = state;
    this.held = "";
    return this.add(text);
  }
}
