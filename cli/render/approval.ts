import type { PendingApproval, PendingQuestion } from "../../lib/client/index.js";
import { printable } from "../../lib/engine/text.js";
import type { Paint } from "./style.js";
import { indent } from "./text.js";

/** A call whose preview has changed is a new question. */
export function approvalKey(pending: PendingApproval | PendingQuestion): string {
  return "preview" in pending ? `${pending.call}\n${pending.preview}` : pending.call;
}

/** A preview is clipped, and what is cut from a command could be the part that matters. */
export function previewOf({ args: { command }, preview }: PendingApproval): string {
  return typeof command === "string" && !preview.includes(command) && command.length > preview.length
    ? command
    : preview;
}

export function approvalBlock(approval: PendingApproval, paint: Paint): string {
  const { call, tool } = approval;
  const body = colouredDiff(previewOf(approval), paint);
  return `${paint("yellow", `? ${printable(tool)} needs approval`)} ${paint("dim", `(call ${call})`)}\n${indent(body.trimEnd(), "    ")}`;
}

export function approvalHint(run: string, { call }: PendingApproval): string {
  return `Answer with \`outlast approve ${run} ${call}\` or \`outlast deny ${run} ${call}\`.`;
}

/** Text that is not a unified diff is only made printable. */
export function colouredDiff(text: string, paint: Paint): string {
  const safe = printable(text);
  if (!/^@@ /m.test(safe)) return safe;
  return safe.replace(/^[-+@].*/gm, (line) => paint(line[0] === "+" ? "green" : line[0] === "-" ? "red" : "dim", line));
}
