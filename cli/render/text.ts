import { styleText } from "node:util";
import { type CallPart, formatCost, formatDuration, oneLine, printable } from "#engine";

export type Tone = "dim" | "bold" | "red" | "green" | "yellow" | "cyan" | "magenta" | "blue";

/** Colours text that has already been made printable. */
export type Paint = (tone: Tone, text: string) => string;

export const plain: Paint = (_, text) => text;

/** Whether a full screen can be drawn and typed at. */
export function hasTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY) && process.env.TERM !== "dumb";
}

export function isFancy(stream: NodeJS.WriteStream): boolean {
  return Boolean(stream.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb";
}

export function paintFor(stream: NodeJS.WriteStream): Paint {
  return isFancy(stream) ? (tone, text) => styleText(tone, text, { validateStream: false }) : plain;
}

/** Untrusted text, made printable, on one line of at most `limit` characters. */
export function label(text: string, limit = 80): string {
  return oneLine(printable(text), limit);
}

export function count(value: number): string {
  return Math.round(value).toLocaleString("en-US");
}

export function costOr(unknown: string, usd: number | null): string {
  return usd === null ? unknown : formatCost(usd);
}

/** An age or a wait, in whole seconds and never as zero. */
export function span(ms: number): string {
  return formatDuration(Math.max(1, Math.round(ms / 1000)) * 1000);
}

/** Aligns the cells in columns. The last column is left ragged. */
export function columns(rows: ReadonlyArray<readonly string[]>): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function indent(text: string, margin = "  "): string {
  return text.replace(/^(?=.)/gm, margin);
}

/** The tool and what it acts on, which by convention is its first text argument. */
export function callLabel({ name, args }: Pick<CallPart, "name" | "args">): string {
  const subject = [args.command, args.pattern, args.path, ...Object.values(args).flat()].find(
    (value) => typeof value === "string",
  );
  return label(`${name} ${subject ?? ""}`, 90);
}

/** One argument to a line, not yet made printable. */
export function argumentsText(args: CallPart["args"]): string {
  return Object.entries(args)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}

export interface Column<Row> {
  name: string;
  of(row: Row): string;
  numeric?: boolean;
}
