import { FRAME_MS } from "../render/screen.js";
import type { Theme } from "../tui/theme.js";

const WORDMARK = ["╭─╮╷ ╷╶┬╴╷  ╭─╮╭─╮╶┬╴", "│ ││ │ │ │  ├─┤╰─╮ │ ", "╰─╯╰─╯ ╵ ╰─╴╵ ╵╰─╯ ╵ "];
const PULSE = ["          ╭╮            ", "──────────╯│╭───────────", "           ╰╯           "];
const LOW_PULSE = "──────────╱╲────────────";
const ROWS_FOR_WORDMARK = 30;

/** The name and a pulse, which moves only while a run is at work: an idle screen writes nothing. */
export function banner(width: number, rows: number, isAtWork: boolean, { paint }: Theme): string[] {
  const [names, traces] = rows < ROWS_FOR_WORDMARK ? [["outlast"], [LOW_PULSE]] : [WORDMARK, PULSE];
  return names.map((name, index) => {
    const trace = String(traces[index]);
    const room = Math.max(0, width - name.length - 4);
    const from = isAtWork ? Math.floor(Date.now() / FRAME_MS) % trace.length : 0;
    const line = trace.repeat(Math.ceil(room / trace.length) + 1).slice(from, from + room);
    return ` ${paint("cyan", paint("bold", name))}  ${paint(isAtWork ? "cyan" : "dim", line)}`;
  });
}
