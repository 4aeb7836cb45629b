import type { Input } from "../tui/polled.js";
import { clamp, cut } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";

/** A cursor over rows, and the window that keeps it in sight. */
export class List {
  index = 0;
  private top = 0;
  private shown = { height: 1, offset: 0 };

  constructor(private readonly theme: Theme) {}

  /** To the first item that matches, or else to the top. */
  moveTo<Item>(items: readonly Item[], matches: (item: Item) => boolean): void {
    this.index = Math.max(0, items.findIndex(matches));
  }

  /** Exactly `height` lines. `offset` is how many lines of the page are above them. */
  render(rows: readonly string[], width: number, height: number, offset: number): string[] {
    this.shown = { height: Math.max(1, height), offset };
    this.index = clamp(this.index, 0, rows.length - 1);
    const room = this.shown.height;
    this.top = clamp(clamp(this.top, this.index - room + 1, this.index), 0, rows.length - room);
    const { paint } = this.theme;
    return Array.from({ length: room }, (_, line) => {
      const at = this.top + line;
      const more = line === 0 && at > 0 ? "↑" : line === room - 1 && at < rows.length - 1 ? "↓" : " ";
      if (at >= rows.length) return "";
      return cut(`${at === this.index ? paint("cyan", "❯") : paint("dim", more)} ${rows[at]}`, width);
    });
  }

  /** Moves the cursor, and returns the key that is left for the page. A click on the cursor's own row is `enter`. */
  handle(input: Input, count: number): string | undefined {
    const { height, offset } = this.shown;
    if (input.kind === "click") {
      const at = this.top + input.row - offset;
      if (input.row < offset || input.row >= offset + height || at >= count) return undefined;
      const isAgain = at === this.index;
      this.index = at;
      return isAgain ? "enter" : undefined;
    }
    const steps = { up: -1, k: -1, down: 1, j: 1, pageUp: -height, pageDown: height, home: -count, end: count };
    const step = input.kind === "wheel" ? input.rows : new Map(Object.entries(steps)).get(input.key);
    this.index = clamp(this.index + (step ?? 0), 0, count - 1);
    return step === undefined && input.kind === "key" ? input.key : undefined;
  }
}
