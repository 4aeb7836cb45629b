import { type Block, Blocks } from "../tui/blocks.js";
import { Composer } from "../tui/composer.js";
import { pad, safe, visibleWidth, wrap } from "../tui/text.js";
import { TranscriptView } from "../tui/transcript-view.js";
import type { App } from "./app.js";
import { List } from "./list.js";

export interface Choice {
  value: string;
  about?: string;
}

type Done = (value: string) => void | Promise<void>;

export function pick(app: App, title: string, choices: readonly Choice[], current: string, done: Done): void {
  const { paint } = app.theme;
  const list = new List(app.theme);
  const widest = Math.max(...choices.map(({ value }) => visibleWidth(safe(value))));
  const rows = choices.map(({ value, about = "" }) => `${pad(safe(value), widest)}  ${paint("dim", safe(about))}`);
  list.moveTo(choices, ({ value }) => value === current);
  app.setDialog({
    hints: () => ["↑↓ move", "⏎ choose", "esc cancel"],
    render: (width, height) => [` ${paint("bold", title)}`, "", ...list.render(rows, width, height - 2, 2)],
    async handle(input) {
      const key = list.handle(input, choices.length);
      if (key === "enter" || key === "escape") app.setDialog();
      if (key === "enter") await done(String(choices[list.index]?.value));
    },
  });
}

/** Shows blocks from their top. With `confirm`, y does that and closes it. */
export function read(
  app: App,
  title: string,
  content: readonly Block[],
  confirm?: { name: string; act(): Promise<void> },
): void {
  const { paint } = app.theme;
  const blocks = new Blocks();
  for (const block of content) blocks.add(block);
  const view = new TranscriptView(blocks, app.theme);
  view.toBlock(0);
  const rows = new Map(Object.entries({ up: -1, k: -1, down: 1, j: 1 }));
  app.setDialog({
    hints: () => [...(confirm ? [`y ${confirm.name}`, "esc cancel"] : ["esc back"]), "↑↓ scroll", "space page"],
    render(width, height) {
      const heading = wrap(paint("bold", safe(title)), width - 1, " ");
      const body = view.render(width, Math.max(1, height - heading.length - 1));
      return [...heading, "", ...body];
    },
    async handle(input) {
      if (input.kind === "wheel") view.scroll(input.rows);
      if (input.kind !== "key") return;
      const { key } = input;
      if (rows.has(key)) view.scroll(Number(rows.get(key)));
      else if (["pageUp", "pageDown", "space"].includes(key)) view.page(key === "pageUp" ? -1 : 1);
      else if (key === "home" || key === "g") view.toBlock(0);
      else if (key === "end" || key === "G") view.toEnd();
      else if (["escape", "q", "n"].includes(key) || (confirm && key === "y")) app.setDialog();
      if (key === "y") await confirm?.act();
    },
  });
}

/** The dialog stays for as long as `done` refuses what was typed. */
export function prompt(app: App, title: string, about: string, current: string, done: Done): void {
  const { paint } = app.theme;
  const box = new Composer(app.screen.tui, app.theme);
  box.set(current);
  app.setDialog({
    hints: () => ["⏎ set", "ctrl+u clear", "esc cancel"],
    render: (width) => [
      ` ${paint("bold", safe(title))}`,
      ...box.render(width, paint("cyan", "❯"), ""),
      ...wrap(paint("dim", safe(about)), width - 1, " "),
    ],
    async handle(input) {
      if (input.kind !== "key") return;
      if (input.key === "enter") await done(box.text.trim());
      if (input.key === "enter" || input.key === "escape") app.setDialog();
      else box.onKey(input.data);
    },
  });
}
