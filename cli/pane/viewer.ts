import { stripVTControlCharacters } from "node:util";
import { messageOf } from "#engine";
import { type Input, PolledScreen, type PolledView } from "../tui/polled.js";
import { clamp } from "../tui/text.js";
import { Theme } from "../tui/theme.js";
import { type PaneRow, paneRows, rowKey } from "./rows.js";
import { emptySnapshot, type PaneSnapshot, type PaneSource } from "./snapshot.js";
import { followLog } from "./split.js";

const HINT = "j/k move · ⏎ open · p log · q quit";
const SHORT_HINT = "j/k · ⏎ open · q quit";

/** The last good snapshot, with the rows that are open, the cursor and the scroll. */
class Viewer implements PolledView {
  private snapshot: PaneSnapshot = emptySnapshot(Date.now());
  /** The rows that the user has opened or closed. */
  private readonly chosen = new Map<string, boolean>();
  private cursor: string | undefined;
  private top = 0;
  private size = { width: 40, height: 1 };
  /** Why the last read failed, until one succeeds. */
  private unread: string | undefined;
  /** Why the last key did nothing, until the next. */
  private refused: string | undefined;

  constructor(
    private readonly source: PaneSource,
    private readonly theme: Theme,
    private readonly quit: () => void,
  ) {}

  async refresh(): Promise<void> {
    try {
      const next = await this.source.read();
      if (next.run?.id !== this.snapshot.run?.id) this.top = 0;
      this.snapshot = next;
      this.unread = undefined;
    } catch (error) {
      this.unread = messageOf(error);
    }
  }

  fail(message: string): void {
    this.refused = message;
    this.top = 0;
  }

  render(width: number, height: number): string[] {
    this.size = { width, height: Math.max(1, height - 1) };
    const rows = this.rows();
    this.scroll(0, rows);
    const lines = Array.from({ length: this.size.height }, (_, index) => rows[this.top + index]?.text ?? "");
    return [...lines, this.theme.paint("dim", width < HINT.length ? SHORT_HINT : HINT)];
  }

  async handle(input: Input): Promise<void> {
    const rows = this.rows();
    this.refused = undefined;
    if (input.kind === "wheel") return this.scroll(input.rows, rows);
    if (input.kind === "click")
      return this.toggle(input.row < this.size.height ? rows[this.top + input.row] : undefined);
    const { key } = input;
    const { height } = this.size;
    const jumps = { pageDown: height, pageUp: -height, g: -Infinity, home: -Infinity, G: Infinity, end: Infinity };
    const jump = new Map(Object.entries(jumps)).get(key);
    if (jump) return this.scroll(jump, rows);
    if (key === "q" || key === "ctrl+c") return this.quit();
    if (key === "j" || key === "down") return this.move(1, rows);
    if (key === "k" || key === "up") return this.move(-1, rows);
    if (key === "enter" || key === "space") return this.toggle(rows.find((row) => row.key && row.key === this.cursor));
    if (key !== "p") return;
    const log = this.snapshot.background.find(({ id }) => rowKey("bg", id) === this.cursor)?.log;
    return log ? followLog(log) : this.fail("p follows a background command. Move to one first.");
  }

  private rows(): PaneRow[] {
    const { snapshot, chosen, cursor, theme } = this;
    const errors = [this.unread, this.refused].filter((error) => error !== undefined);
    return paneRows(snapshot, { width: this.size.width, now: Date.now(), chosen, cursor, errors, theme });
  }

  private toggle(row: PaneRow | undefined): void {
    if (!row?.key) return;
    this.chosen.set(row.key, !row.isOpen);
    this.cursor = row.key;
  }

  private scroll(by: number, rows: readonly PaneRow[]): void {
    this.top = clamp(this.top + by, 0, rows.length - this.size.height);
  }

  /** To the next row that opens, starting from the screen if the cursor is off it. With none in sight, it scrolls. */
  private move(step: 1 | -1, rows: readonly PaneRow[]): void {
    const [first, last] = [this.top, this.top + this.size.height - 1];
    const at = rows.findIndex(({ key }) => key && key === this.cursor);
    const from = at >= first && at <= last ? at : step > 0 ? first - 1 : last + 1;
    const isNext = ({ key }: PaneRow, index: number): boolean => Boolean(key) && (index - from) * step > 0;
    const next = step > 0 ? rows.findIndex(isNext) : rows.findLastIndex(isNext);
    const isInSight = next >= 0 && next >= first - 1 && next <= last + 1;
    if (isInSight) this.cursor = rows[next]?.key;
    if (!isInSight || next < first || next > last) this.scroll(step, rows);
  }
}

/** Until the user quits. */
export async function showPane(source: PaneSource, themeName: string | undefined, everyMs: number): Promise<void> {
  const theme = await Theme.named(themeName);
  const screen: PolledScreen = new PolledScreen(new Viewer(source, theme, () => screen.close()));
  theme.onChange = screen.draw;
  return screen.show(everyMs);
}

/** One frame with no colour, for a pipe. */
export function paneText(snapshot: PaneSnapshot, width: number): string {
  const rows = paneRows(snapshot, { width, now: Date.now(), theme: new Theme() });
  return rows.map(({ text }) => stripVTControlCharacters(text).trimEnd()).join("\n");
}
