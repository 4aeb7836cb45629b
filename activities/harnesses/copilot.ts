import type { Fields } from "#engine";
import { readJson } from "../../lib/system/home.js";
import { CALL_TIMEOUT_MS, type CliReport, cliHarness, MCP_SERVER, TOKEN_VARIABLE } from "./cli.js";
import type { CliFailure } from "./failures.js";

interface Event {
  type: string;
  /** Set on the events of a sub-agent. */
  agentId?: string;
  data: {
    content?: string;
    message?: string;
    toolCallId: string;
    toolName: string;
    /** Text, for a tool that takes a patch. */
    arguments?: Fields | string;
    success?: boolean;
    result?: { content?: string };
    error?: { message?: string };
    statusCode?: number;
    errorType?: string;
    errorCode?: string;
    errorMessage?: string;
    failureKind?: string;
  };
}

interface Totals {
  modelMetrics: Record<string, { usage: Record<string, number> }>;
}

const USAGE = "usage.json";

export const copilot = cliHarness<Event>({
  name: "copilot",
  summary: "GitHub Copilot CLI",
  install: "npm install -g @github/copilot",
  metered: false,
  topEffort: "max",
  hasAgents: true,

  invoke({ model, effort, agent, access, roots, url, path }) {
    const headers = { Authorization: `Bearer \${${TOKEN_VARIABLE}}` };
    const server = { type: "http", url, headers, tools: ["*"], timeout: CALL_TIMEOUT_MS };
    const rights = {
      write: ["--allow-all-tools"],
      read: ["--disable-builtin-mcps", "--available-tools=view,glob,grep,rg"],
      lent: [
        "--disable-builtin-mcps",
        "--no-custom-instructions",
        `--available-tools=${MCP_SERVER}`,
        `--allow-tool=${MCP_SERVER}`,
        `--additional-mcp-config=${JSON.stringify({ mcpServers: { [MCP_SERVER]: server } })}`,
      ],
    };
    return {
      args: [
        ["--output-format=json", "--no-ask-user", `--usage-output-file=${path(USAGE)}`],
        model && `--model=${model}`,
        effort && `--reasoning-effort=${effort}`,
        agent && `--agent=${agent}`,
        roots.slice(1).map((root) => `--add-dir=${root}`),
        rights[access],
      ],
      // The user's own setting would make it trust the project's hooks.
      env: access === "write" ? {} : { COPILOT_ALLOW_ALL: "false" },
    };
  },

  reader: ({ path }) => ({
    read({ type, data, agentId }): CliReport[] {
      if (agentId) return [];
      if (type === "session.error") return [{ type: "failure", failure: parseFailure(data) }];
      // Copilot reports the retry itself only after the wait.
      if (type === "model.call_failure") return [{ type: "retrying", failure: parseFailure(data) }];
      if (type === "assistant.message")
        return [
          { type: "failure", failure: undefined },
          { type: "text", text: data.content ?? "" },
        ];
      if (type === "tool.execution_start") {
        const args = typeof data.arguments === "string" ? { input: data.arguments } : (data.arguments ?? {});
        return [{ type: "call", id: data.toolCallId, name: data.toolName, args }];
      }
      if (type !== "tool.execution_complete") return [];
      const text = data.result?.content ?? data.error?.message ?? "";
      return [{ type: "result", id: data.toolCallId, text, error: !data.success }];
    },
    readSideFiles(hasEnded) {
      const models = hasEnded ? readJson<Totals>(path(USAGE))?.modelMetrics : undefined;
      return Object.entries(models ?? {}).map(([model, { usage }]) => ({
        type: "usage",
        model,
        tokens: {
          input_tokens: usage.inputTokens,
          output_tokens: usage.outputTokens,
          cached_tokens: usage.cacheReadTokens,
          cache_write_tokens: usage.cacheWriteTokens,
          reasoning_tokens: usage.reasoningTokens,
        },
      }));
    },
  }),
});

function parseFailure(data: Event["data"]): CliFailure {
  return {
    message: data.message ?? data.errorMessage ?? "The model call failed.",
    status: data.errorType === "quota" ? 402 : data.statusCode,
    code: data.errorCode,
    isUnreachable: data.failureKind === "transport",
  };
}
