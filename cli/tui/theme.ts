import { styleText } from "node:util";
import { UsageError } from "#engine";
import type { Paint, Tone } from "../render/text.js";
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

const HAS_ALL_COLOURS = /^(truecolor|24bit)$/.test(process.env.COLORTERM ?? "");

/** Paints in `#rrggbb`, or in the nearest of the 256-colour cube where the terminal claims no more. */
export function colour(hex: string, text: string): string {
  const [r = 0, g = 0, b = 0] = [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16) || 0);
  const code = HAS_ALL_COLOURS ? `2;${r};${g};${b}` : `5;${16 + 36 * level(r) + 6 * level(g) + level(b)}`;
  return `\x1b[38;${code}m${text}\x1b[39m`;
}

/** The cube's levels are 0, and then 95 to 255 in steps of 40. */
function level(value: number): number {
  return value < 48 ? 0 : Math.max(1, Math.round((value - 55) / 40));
}
