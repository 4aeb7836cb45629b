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
