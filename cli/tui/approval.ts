import { isRoot } from "#engine";
import { type Pending, questionText } from "../render/approval.js";
import { callLabel, type Paint } from "../render/text.js";
import type { Block } from "./blocks.js";
import { diffLines, isDiff } from "./diff.js";
import { hang, safe, wrap } from "./text.js";

/** The question, diff or command that a waiting call asks about, and the sub-agent that asks, if one does. */
export function previewBlock(pending: Pending): Block {
  const text = "tool" in pending ? pending.preview : questionText(pending);
  const { run } = pending;
  const path = "tool" in pending && isDiff(text) ? String(pending.args.path ?? "") : undefined;
  return {
    kind: "custom",
    text,
    draw(width, theme) {
      const title = [isRoot(run) ? "" : `${run} asks:`, path].join(" ").trim();
      const body = path !== undefined ? diffLines(text, width - 2, theme) : wrap(safe(text).trimEnd(), width - 2);
      const head = title ? wrap(theme.paint("bold", safe(title)), width - 2) : [];
      return hang([...head, ...body], theme.paint("yellow", "┃ "));
    },
  };
}

export function approvalQuestion(pending: Pending, paint: Paint): string {
  if (!("tool" in pending)) return paint("yellow", "? The agent waits for your answer");
  const { tool, args } = pending;
  return `${paint("yellow", "? Allow")} ${paint("bold", safe(callLabel({ name: tool, args })))}`;
}
