import type { PendingApproval } from "../../client/index.js";
import { isRoot } from "../../core/run.js";
import { previewOf } from "../render/approval.js";
import { callLabel } from "../render/events.js";
import type { Paint } from "../render/style.js";
import type { Block } from "./blocks.js";
import { diffLines, isDiff } from "./diff.js";
import { hang, safe, wrap } from "./text.js";

/** The diff or the command that a waiting call asks about, and the sub-agent that asks, if one does. */
export function previewBlock(approval: PendingApproval): Block {
  const text = previewOf(approval);
  const { run, args } = approval;
  return {
    kind: "custom",
    text,
    draw(width, theme) {
      const title = [isRoot(run) ? "" : `${run} asks:`, isDiff(text) ? String(args.path ?? "") : ""].join(" ").trim();
      const body = isDiff(text) ? diffLines(text, width - 2, theme) : wrap(safe(text).trimEnd(), width - 2);
      const head = title ? wrap(theme.paint("bold", safe(title)), width - 2) : [];
      return hang([...head, ...body], theme.paint("yellow", "┃ "));
    },
  };
}

export function approvalQuestion({ tool, args }: PendingApproval, paint: Paint): string {
  return `${paint("yellow", "? Allow")} ${paint("bold", safe(callLabel({ name: tool, args })))}`;
}
