import type { Fields } from "#engine";
import { programPath } from "../../lib/system/installation.js";
import { type CliReport, cliHarness } from "./cli.js";
import { contentText } from "./harness.js";

interface Message {
  role: string;
  content: Array<{ text?: string }>;
  stopReason: string;
  errorMessage?: string;
  usage: { input: number; output: number; cacheRead: number; cacheWrite: number; cost: { total: number } };
}

type Event =
  | { type: "message_end"; message: Message }
  | { type: "auto_retry_start"; errorMessage: string; delayMs: number }
  | { type: "tool_execution_start"; toolCallId: string; toolName: string; args: Fields }
  | { type: "tool_execution_end"; toolCallId: string; result: Pick<Message, "content">; isError: boolean };

export const pi = cliHarness<Event>({
  name: "pi",
  summary: "pi coding agent",
  install: "npm install -g @earendil-works/pi-coding-agent",
  metered: true,
  topEffort: "xhigh",

  invoke({ model, effort, access, tools, url, file }) {
    const extension = programPath("piExtension");
    // A project's extensions are code.
    const rights = {
      write: [],
      read: ["--no-extensions", "--tools", "read,grep,find,ls"],
      lent: ["--no-extensions", "--no-skills", "--no-context-files", "--no-builtin-tools", "--extension", extension],
    };
    // Older versions know no `max`, and would only warn.
    const thinking = effort && ["--thinking", effort === "max" ? "xhigh" : effort];
    return {
      args: [
        ["--print", "--mode", "json", "--no-session"],
        model !== undefined && ["--model", model],
        thinking,
        rights[access],
      ],
      env: access === "lent" ? { OUTLAST_LENT: file("lent.json", JSON.stringify({ url, tools })) } : {},
    };
  },

  reader: () => ({
    read(event): CliReport[] {
      if (event.type === "tool_execution_start")
        return [{ type: "call", id: event.toolCallId, name: event.toolName, args: event.args }];
      if (event.type === "tool_execution_end")
        return [
          { type: "result", id: event.toolCallId, text: contentText(event.result.content), error: event.isError },
        ];
      if (event.type === "auto_retry_start")
        return [{ type: "retrying", failure: { message: event.errorMessage }, delay_ms: event.delayMs }];
      if (event.type !== "message_end" || event.message.role !== "assistant") return [];

      const { content, stopReason, errorMessage = stopReason, usage } = event.message;
      const tokens = {
        input_tokens: usage.input + usage.cacheRead + usage.cacheWrite,
        output_tokens: usage.output,
        cached_tokens: usage.cacheRead,
        cache_write_tokens: usage.cacheWrite,
      };
      // In this mode it exits with 0 even when its model has failed.
      const hasFailed = stopReason === "error" || stopReason === "aborted";
      return [
        { type: "text", text: hasFailed ? "" : contentText(content) },
        { type: "usage", tokens, cost_usd: usage.cost.total },
        { type: "failure", failure: hasFailed ? { message: errorMessage } : undefined },
      ];
    },
  }),
});
