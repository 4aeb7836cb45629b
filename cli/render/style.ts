import { styleText } from "node:util";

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
