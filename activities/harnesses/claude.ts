import type { Fields } from "#engine";
import { type CliReport, cliHarness, MCP_SERVER, TOKEN_VARIABLE } from "./cli.js";
import { contentText } from "./harness.js";

interface Usage {
  input_tokens?: number | null;
  output_tokens?: number;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
}

type Block =
  | { type: "text"; text: string }
  | { type: "tool_use"; id: string; name: string; input: Fields }
  | { type: "tool_result"; tool_use_id: string; content?: string | Array<{ text?: string }>; is_error?: boolean };

type Event =
  /** With `error`, the message is Claude Code's description of a failed call. */
  | {
      type: "assistant" | "user";
      message: { content: string | Block[] };
      parent_tool_use_id?: string | null;
      error?: string;
    }
  | { type: "system"; subtype: string; error?: string; error_status?: number | null; retry_delay_ms?: number }
  | { type: "rate_limit_event"; rate_limit_info: { status: string; resetsAt?: number } }
  | { type: "stream_event"; event: { type: string; message?: { model: string; usage: Usage }; usage?: Usage } }
  | {
      type: "result";
      is_error: boolean;
      subtype: string;
      result?: string;
      errors?: string[];
      total_cost_usd?: number;
      api_error?: string;
      api_error_status?: number | null;
    };

export const claude = cliHarness<Event>({
  name: "claude",
  summary: "Claude Code",
  install: "npm install -g @anthropic-ai/claude-code",
  metered: true,
  topEffort: "max",
  hasAgents: true,
  ending: "kill",

  invoke({ model, effort, agent, access, roots, url }) {
    const server = { type: "http", url, headers: { Authorization: `Bearer \${${TOKEN_VARIABLE}}` } };
    // A project's settings can hold hooks, which are commands. Sub-agents are left out, since their usage is not streamed.
    const guarded = ["--permission-mode=dontAsk", "--strict-mcp-config", "--setting-sources=user"];
    const rights = {
      write: ["--permission-mode=acceptEdits", "--allowedTools=Bash,WebFetch,WebSearch", "--disallowedTools=Agent"],
      read: [...guarded, "--tools=Read,Glob,Grep"],
      lent: [
        ...guarded,
        "--tools=",
        `--allowedTools=mcp__${MCP_SERVER}`,
        "--disable-slash-commands",
        `--mcp-config=${JSON.stringify({ mcpServers: { [MCP_SERVER]: server } })}`,
      ],
    };
    return {
      args: [
        [
          "--print",
          "--output-format=stream-json",
          "--verbose",
          "--include-partial-messages",
          "--no-session-persistence",
        ],
        model && `--model=${model}`,
        effort && `--effort=${effort}`,
        agent && `--agent=${agent}`,
        roots.slice(1).map((root) => `--add-dir=${root}`),
        rights[access],
      ],
    };
  },

  reader() {
    let reply: { model: string; usage: Usage } | undefined;
    let kind: string | undefined;
    /** When a subscription's usage limit resets. */
    let resets_at: number | undefined;
    return {
      read(event): CliReport[] {
        if (event.type === "rate_limit_event")
          resets_at = event.rate_limit_info.status === "rejected" ? event.rate_limit_info.resetsAt : undefined;
        if (event.type === "system" && event.subtype === "api_retry") {
          const status = event.error_status ?? undefined;
          const message = status ? `${status} ${event.error}` : "no response";
          return [
            { type: "retrying", failure: { message, status, isUnreachable: !status }, delay_ms: event.retry_delay_ms },
          ];
        }
        if (event.type === "result") {
          const message = event.result || event.errors?.join(" ") || event.subtype;
          const failure = {
            message,
            status: kind === "billing_error" ? 402 : (event.api_error_status ?? undefined),
            isUnreachable: event.api_error === "connection_failed",
            isRetryable: kind === "server_error" || kind === "rate_limit",
            error: { resets_at },
          };
          return [
            { type: "total", cost_usd: event.total_cost_usd ?? 0 },
            { type: "failure", failure: event.is_error ? failure : undefined },
          ];
        }
        if (event.type === "stream_event") {
          const { type, message, usage } = event.event;
          reply = message ?? reply;
          if (type === "message_start") return [{ type: "replying" }, { type: "total_follows" }];
          return type === "message_delta" && reply ? [usageReport(reply.model, reply.usage, usage)] : [];
        }
        if (event.type !== "assistant" && event.type !== "user") return [];
        kind = event.error;
        if (kind) return [];
        const { content } = event.message;
        const blocks = event.parent_tool_use_id || typeof content === "string" ? [] : content;
        return blocks.flatMap((block) => (block.type === "text" && event.type === "user" ? [] : reportsOf(block)));
      },
    };
  },
});

function reportsOf(block: Block): CliReport[] {
  if (block.type === "text") return [{ type: "text", text: block.text }];
  if (block.type === "tool_use") return [{ type: "call", id: block.id, name: block.name, args: block.input }];
  if (block.type !== "tool_result") return [];
  return [{ type: "result", id: block.tool_use_id, text: contentText(block.content), error: Boolean(block.is_error) }];
}

function usageReport(model: string, first: Usage, last: Usage = {}): CliReport {
  const count = (name: keyof Usage): number => last[name] ?? first[name] ?? 0;
  const cached_tokens = count("cache_read_input_tokens");
  const cache_write_tokens = count("cache_creation_input_tokens");
  const input_tokens = count("input_tokens") + cached_tokens + cache_write_tokens;
  const tokens = { input_tokens, output_tokens: count("output_tokens"), cached_tokens, cache_write_tokens };
  return { type: "usage", model, tokens };
}
