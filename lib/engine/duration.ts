const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const TERM = /(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*/g;

/** Milliseconds in `90` (seconds), `45s` or `1h30m`; undefined for anything else. */
export function parseDuration(text: string): number | undefined {
  const spelled = text
    .trim()
    .toLowerCase()
    .replace(/^[\d.]+$/, "$&s");
  if (!spelled || spelled.replace(TERM, "")) return undefined;
  const terms = [...spelled.matchAll(TERM)];
  return terms.reduce((sum, [, count, unit = "s"]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
}

export function formatDuration(ms: number): string {
  if (ms < 9950) return `${Number((ms / 1000).toFixed(1))}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m${seconds % 60}s`;
  return hours < 24 ? `${hours}h${minutes % 60}m` : `${Math.floor(hours / 24)}d${hours % 24}h`;
}
