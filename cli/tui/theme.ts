import { styleText } from "node:util";
import { UsageError } from "../../lib/engine/errors.js";
import type { Paint, Tone } from "../render/style.js";
import { colour } from "./colour.js";
import { Highlighter, type SchemeName } from "./highlighter.js";

/** Each theme's name in Shiki. `auto` takes only its code colours from there, and the rest from the terminal. */
const SCHEMES: Record<string, SchemeName> = {
  auto: "github-dark",
  "github-dark": "github-dark",
  dark: "dark-plus",
  light: "light-plus",
  gruvbox: "gruvbox-dark-medium",
  "gruvbox-light": "gruvbox-light-medium",
  nord: "nord",
  tokyonight: "tokyo-night",
  catppuccin: "catppuccin-mocha",
  latte: "catppuccin-latte",
  everforest: "everforest-dark",
  dracula: "dracula",
  kanagawa: "kanagawa-wave",
  solarized: "solarized-dark",
  "solarized-light": "solarized-light",
};

export const THEME_NAMES = Object.keys(SCHEMES);

type Style = Tone | "italic" | "underline" | "strikethrough" | "inverse";

/** A screen's colours. No theme paints a background, and under `NO_COLOR` only bold, dim and the like remain. */
export class Theme {
  name = "auto";
  /** Changes whenever the same text would be drawn differently. */
  version = 0;
  onChange: () => void = () => {};
  private colours: Record<string, string> = {};
  private highlighter = new Highlighter("github-dark", () => this.changed());

  static async named(name = "auto"): Promise<Theme> {
    const theme = new Theme();
    await theme.use(name);
    return theme;
  }

  async use(name: string): Promise<void> {
    const scheme = Object.hasOwn(SCHEMES, name) && SCHEMES[name];
    if (!scheme) throw new UsageError(`There is no theme "${name}". The themes are ${THEME_NAMES.join(", ")}.`);
    const source = name === "auto" ? undefined : await (await import("shiki/themes")).bundledThemes[scheme]();
    this.name = name;
    this.colours = source?.default.colors ?? {};
    this.highlighter = new Highlighter(scheme, () => this.changed());
    this.changed();
  }

  readonly paint = ((style: Style, text: string): string => {
    if (process.env.NO_COLOR && /^(red|green|yellow|blue|magenta|cyan)$/.test(style)) return text;
    const hex = this.colours[`terminal.ansi${style.charAt(0).toUpperCase()}${style.slice(1)}`];
    return hex ? colour(hex, text) : styleText(style, text, { validateStream: false });
  }) satisfies Paint;

  /** Plain until the language has loaded, and then `onChange` is called. `code` must already be safe. */
  highlight(code: string, language = ""): string[] {
    return process.env.NO_COLOR ? code.split("\n") : this.highlighter.lines(code, language);
  }

  private changed(): void {
    this.version += 1;
    this.onChange();
  }
}
