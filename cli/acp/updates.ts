import { resolve } from "node:path";
import type { PlanEntry, SessionUpdate, ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import type { Bookkeeping, CallPart, KindEvent, Plan } from "#engine";
import { callId, callsOf, fence, isRoot, printable, textOf } from "#engine";
import type { PendingApproval, RunEvent, RunView } from "../../lib/client/index.js";
import { questionText } from "../render/approval.js";
import { EventLines } from "../render/events.js";
import { callLabel, plain } from "../render/text.js";

const KINDS: Array<[RegExp, ToolKind]> = [
  [/^(view_file|view_cell|notebook_cells|inspect_python|ls|git_(status|diff|log|divergence)|shell_output)$/, "read"],
  [/^(replace_text|edit_file|create_file|edit_cell|add_cell)$/, "edit"],
  [/^(web_search|fetch_page|read_url)$/, "fetch"],
  [/^(grep$|search_|query_|find_)/, "search"],
  [/^(run_|git_|shell_)/, "execute"],
  [/^(delegate_|(set|list)_plan$|(add|update)_todo$)/, "think"],
];
const PLAN_STATUSES = { pending: "pending", active: "in_progress", done: "completed" } as const;

/** Folds one turn's events, and its sub-agents' calls, into what an editor shows. A replay is the same fold. */
export class Updates {
  private readonly lines = new EventLines(plain);
  /** The text of the reply in progress that the editor already has. */
  private streamed = "";
  private readonly announced = new Set<string>();
  private readonly terminals = new Map<string, string>();

  /** `folder` is where the turn's relative paths start. */
  constructor(private readonly folder: string) {}

  of(event: RunEvent): SessionUpdate[] {
    const isOwn = isRoot(event.run);
    switch (event.type) {
      case "message":
        return isOwn && event.from === "user" ? [chunk("user_message_chunk", asTyped(event))] : [];
      case "reply": {
        const said = isOwn ? this.finish(textOf(event.parts)) : [];
        const calls = callsOf(event.parts);
        return [...said, ...calls.flatMap((call, index) => this.announce(event.run, callId(event.step, index), call))];
      }
      case "question_asked":
        return [chunk("agent_message_chunk", `\n\n${questionText(event)}\n\n`)];
      case "question_answered":
        return [chunk("user_message_chunk", event.answer)];
      case "call_started":
        return [{ sessionUpdate: "tool_call_update", toolCallId: idOf(event), status: "in_progress" }];
      case "result":
        return [this.result(event)];
      case "planned":
        return isOwn ? [{ sessionUpdate: "plan", entries: entriesOf(event.plan) }] : [];
      // ACP has no update for these, so they are sent as the terminal's transcript lines.
      case "notice":
      case "retrying":
      case "configured":
      case "compacted":
      case "halted": {
        const line = isOwn && this.lines.of(event);
        return line ? [chunk("agent_message_chunk", `\n\n> ${line.replace(/^[·!] /, "")}\n\n`)] : [];
      }
      default:
        event.type satisfies
          | Bookkeeping
          | KindEvent
          | "fault_fired"
          | "started"
          | "approval_requested"
          | "approval_decided"
          | "spawned"
          | "recovered"
          | "resumed";
        return [];
    }
  }

  /** `text` is the whole of a reply so far. Text cannot be taken back, so a retry that differs starts a paragraph. */
  draft(text: string): SessionUpdate[] {
    if (this.streamed.startsWith(text)) return [];
    const news = text.startsWith(this.streamed) ? text.slice(this.streamed.length) : `\n\n${text}`;
    this.streamed = text;
    return [chunk("agent_message_chunk", news)];
  }

  /** A terminal can be created before its call's event has been folded. */
  terminal(call: { run: string; call: string }, terminalId: string): SessionUpdate[] {
    this.terminals.set(idOf(call), terminalId);
    return this.terminalOf(idOf(call));
  }

  /** The call as a permission request shows it. */
  question(top: RunView, pending: PendingApproval): ToolCall {
    const { call, tool, args, preview } = pending;
    const described = this.describe(`${top.id}/${call}`, { name: tool, args });
    const diffs = described.kind === "edit" ? this.diffs(args.path, preview) : [];
    return { ...described, content: diffs.length > 0 ? diffs : [asText(preview)] };
  }

  private finish(text: string): SessionUpdate[] {
    const rest = this.draft(text);
    this.streamed = "";
    return rest;
  }

  private announce(run: string, call: string, part: CallPart): SessionUpdate[] {
    const id = idOf({ run, call });
    const described = this.describe(id, part);
    const title = isRoot(run) ? described.title : `${run}: ${described.title}`;
    this.announced.add(id);
    return [{ sessionUpdate: "tool_call", ...described, title }, ...this.terminalOf(id)];
  }

  private describe(toolCallId: string, call: Pick<CallPart, "name" | "args">): ToolCall {
    const kind = KINDS.find(([names]) => names.test(call.name))?.[1] ?? "other";
    const { path } = call.args;
    const isFile = typeof path === "string" && (kind === "edit" || call.name === "view_file");
    const locations = isFile ? [{ path: resolve(this.folder, path) }] : undefined;
    return { toolCallId, title: callLabel(call), kind, status: "pending", locations, rawInput: call.args };
  }

  private terminalOf(toolCallId: string): SessionUpdate[] {
    const terminalId = this.announced.has(toolCallId) && this.terminals.get(toolCallId);
    if (!terminalId) return [];
    return [{ sessionUpdate: "tool_call_update", toolCallId, content: [{ type: "terminal", terminalId }] }];
  }

  private result(event: Extract<RunEvent, { type: "result" }>): SessionUpdate {
    const { text, error, details } = event;
    const toolCallId = idOf(event);
    const diffs = this.diffs(details?.path, details?.diff);
    // A terminal goes on showing its own output.
    const content = this.terminals.has(toolCallId) ? undefined : diffs.length > 0 ? diffs : [asText(text)];
    return { sessionUpdate: "tool_call_update", toolCallId, status: error ? "failed" : "completed", content };
  }

  /** One for each hunk, since the journal holds an edit's patch and not both files. A patch that was cut says so. */
  private diffs(path: unknown, patch: unknown): ToolCallContent[] {
    if (typeof path !== "string" || typeof patch !== "string") return [];
    const [header = "", ...hunks] = patch.split(/^@@.*\n/m);
    const side = (hunk: string, other: string): string =>
      hunk
        .replace(/(^.*)\n\\ No newline at end of file$/gm, "$1\0")
        .split(/(?<=\n)/)
        .filter((line) => !line.startsWith(other))
        .map((line) => line.replace(/^[-+ ]/, "").replace(/\0\n?/, ""))
        .join("");
    return hunks.map((hunk) => ({
      type: "diff",
      path: resolve(this.folder, path),
      oldText: header.startsWith("--- /dev/null") ? null : side(hunk, "+"),
      newText: side(hunk, "-"),
    }));
  }
}

/** How full the window is, and what the conversation has cost. `earlier` is the cost of the turns before this one. */
export function usageOf({ context, usage }: RunView, earlier: number | null): SessionUpdate[] {
  if (!context.window) return [];
  const cost =
    earlier === null || usage.cost_usd === null ? null : { amount: earlier + usage.cost_usd, currency: "USD" };
  return [{ sessionUpdate: "usage_update", used: context.tokens, size: context.window, cost }];
}

function idOf({ run, call }: { run: string; call: string }): string {
  return `${run}/${call}`;
}

function chunk(sessionUpdate: "user_message_chunk" | "agent_message_chunk", text: string): SessionUpdate {
  return { sessionUpdate, content: { type: "text", text } };
}

function asTyped({ text, attachments = [] }: Extract<RunEvent, { type: "message" }>): string {
  return [text, ...attachments.map(({ name }) => `[${name}]`)].join("\n");
}

/** Editors read content as Markdown, and a tool's output must stay text. */
function asText(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text: fence(printable(text)) } };
}

function entriesOf({ items }: Plan): PlanEntry[] {
  return items.flatMap(({ text, status }) =>
    status === "cancelled" ? [] : { content: text, priority: "medium", status: PLAN_STATUSES[status] },
  );
}
