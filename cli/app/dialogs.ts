import { Composer } from "../tui/composer.js";
import { pad, safe, visibleWidth, wrap } from "../tui/text.js";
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
