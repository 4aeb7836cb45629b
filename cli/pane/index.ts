import { stripVTControlCharacters } from "node:util";
import { PolledScreen } from "../tui/polled.js";
import { Theme } from "../tui/theme.js";
import { paneRows } from "./rows.js";
import type { Snapshot, Source } from "./snapshot.js";
import { Viewer } from "./viewer.js";

/** Until the user quits. */
export async function showPane(source: Source, themeName: string | undefined, everyMs: number): Promise<void> {
  const theme = await Theme.named(themeName);
  const screen: PolledScreen = new PolledScreen(new Viewer(source, theme, () => screen.close()));
  theme.onChange = screen.draw;
  return screen.show(everyMs);
}

/** One frame with no colour, for a pipe. */
export function paneText(snapshot: Snapshot, width: number): string {
  const rows = paneRows(snapshot, { width, now: Date.now(), theme: new Theme() });
  return rows.map(({ text }) => stripVTControlCharacters(text).trimEnd()).join("\n");
}
