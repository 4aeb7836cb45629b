import { printable } from "../../lib/engine/text.js";
import type { Paint } from "./style.js";

const TONES = { ok: "green", warning: "yellow", problem: "red" } as const;
const STATUS_WIDTH = 7;

interface Check {
  name: string;
  status: keyof typeof TONES;
  detail: string;
  mend?: string;
}

/** A line for each of `doctor`'s checks, with its mend beneath. */
export function checkList(checks: readonly Check[], paint: Paint): string {
  const width = Math.max(...checks.map(({ name }) => name.length));
  const margin = " ".repeat(STATUS_WIDTH + width + 4);
  const lines = checks.flatMap(({ name, status, detail, mend }) => [
    `${paint(TONES[status], status.padEnd(STATUS_WIDTH))}  ${name.padEnd(width)}  ${printable(detail)}`,
    ...(mend ? [margin + paint("bold", printable(mend))] : []),
  ]);
  return lines.join("\n");
}
