import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Fields, Variables } from "#engine";
import { CALL_TIMEOUT_MS, type CliReport, cliHarness, MCP_SERVER, TOKEN_VARIABLE } from "./cli.js";
import type { CliFailure } from "./failures.js";
import { contentText } from "./harness.js";
import { JsonLines } from "./json-lines.js";

interface Item extends Fields {
  id: string;
  type: string;
  text?: string;
  status?: string;
  aggregated_output?: string;
  result?: { content: Array<{ text?: string }> } | null;
}

type Event =
  | { type: "thread.started"; thread_id: string }
  | { type: "item.started" | "item.completed"; item: Item }
  | { type: "error"; message: string }
  | { type: "turn.failed"; error: { message: string } };

/** A line of the session's file. */
interface SessionLine {
  type: string;
  payload: { type?: string; model?: string; usage?: Record<string, number> };
}

/** The kinds of item that are calls, each with the fields that are its arguments. */
const CALLS: Record<string, string[]> = {
  command_execution: ["command"],
  file_change: ["changes"],
  mcp_tool_call: ["server", "tool", "arguments"],
  web_search: ["query"],
};

/** No setting removes `apply_patch`. The read-only sandbox refuses it. */
const OWN_TOOLS = ["shell_tool", "unified_exec", "view_image", "image_generation", "browser_use", "computer_use"];
const EXTRAS = ["apps", "plugins", "hooks", "goals", "sleep_tool"];

/** Codex reports failures only as text. A plan's reset is in local time, and has a date unless it is today. */
const RECONNECTING = /^Reconnecting\.\.\. .*?\((.*)\)$/s;
const RESET = /try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)/i;

export const codex = cliHarness<Event>({
  name: "codex",
  summary: "OpenAI Codex CLI",
  install: "npm install -g @openai/codex",
  metered: true,
  topEffort: "xhigh",

  invoke({ model, effort, access, roots, confined, url }) {
    const server = [
      `url="${url}"`,
      `bearer_token_env_var="${TOKEN_VARIABLE}"`,
      "required=true",
      'default_tools_approval_mode="approve"',
      'omit_tools_from=["deferred"]',
      `tool_timeout_sec=${CALL_TIMEOUT_MS / 1000}`,
    ];
    const lent = [
      ...[...OWN_TOOLS, ...EXTRAS].map((feature) => `features.${feature}=false`),
      'web_search="disabled"',
      // These would describe the empty folder and its read-only sandbox.
      "include_environment_context=false",
      "include_permissions_instructions=false",
      // Otherwise its model is called every few seconds while a call waits.
      `features.code_mode.default_exec_yield_time_ms=${CALL_TIMEOUT_MS}`,
      `mcp_servers.${MCP_SERVER}={${server.join(",")}}`,
    ];
    // Sub-agents are off, since each keeps its usage in a file of its own.
    const alone = ["agents.enabled=false", "features.multi_agent=false", "features.multi_agent_v2=false"];
    const settings = ['approval_policy="never"', ...alone, ...(access === "lent" ? lent : [])];
    const writing = confined ? "workspace-write" : "danger-full-access";
    return {
      args: [
        ["exec", "--json", "--skip-git-repo-check", `--sandbox=${access === "write" ? writing : "read-only"}`],
        model && `--model=${model}`,
        effort && `--config=model_reasoning_effort="${effort}"`,
        access === "write" && roots.slice(1).map((root) => `--add-dir=${root}`),
        settings.map((setting) => `--config=${setting}`),
        "-",
      ],
    };
  },

  reader({ env }) {
    const started = new Set<string>();
    let thread: string | undefined;
    let session: JsonLines<SessionLine> | undefined;
    let model: string | undefined;
    return {
      read(event): CliReport[] {
        if (event.type === "thread.started") thread = event.thread_id;
        if (event.type === "turn.failed") return [{ type: "failure", failure: parseFailure(event.error.message) }];
        if (event.type === "error") {
          const cause = RECONNECTING.exec(event.message)?.[1];
          return cause ? [{ type: "retrying", failure: parseFailure(cause) }] : [];
        }
        if (event.type !== "item.started" && event.type !== "item.completed") return [];
        const { item } = event;
        const { id, type: name } = item;
        const isDone = event.type === "item.completed";
        if (name === "agent_message" && isDone) return [{ type: "text", text: item.text ?? "" }];
        if (!CALLS[name]) return [];

        const args = Object.fromEntries(CALLS[name].map((field) => [field, item[field]]));
        const call: CliReport[] = started.has(id) ? [] : [{ type: "call", id, name, args }];
        started.add(id);
        const text = item.aggregated_output ?? contentText(item.result?.content);
        return isDone
          ? [...call, { type: "result", id, text, error: /failed|declined/.test(item.status ?? "") }]
          : call;
      },
      // It prints usage only when a turn ends by itself.
      readSideFiles() {
        if (thread) session ??= sessionOf(env, thread);
        return (session?.readNew() ?? []).flatMap((saved) => {
          model = saved.payload.model ?? model;
          return reportsOf(saved, model);
        });
      },
    };
  },
});

function parseFailure(message: string): CliFailure {
  const [, day, year, time] = RESET.exec(message) ?? [];
  const resetsAt = time ? Date.parse(`${day ? day + year : new Date().toDateString()} ${time}`) : Number.NaN;
  return { message, error: { resets_at: resetsAt / 1000 } };
}

function sessionOf({ CODEX_HOME, HOME = "" }: Variables, thread: string): JsonLines<SessionLine> | undefined {
  const folder = join(CODEX_HOME || join(HOME, ".codex"), "sessions");
  const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const file = files.find((name) => name.endsWith(`${thread}.jsonl`));
  return file === undefined ? undefined : new JsonLines(join(folder, file));
}

function reportsOf({ type, payload }: SessionLine, model: string | undefined): CliReport[] {
  if (type === "response_item" && payload.type?.endsWith("_call")) return [{ type: "replying" }];
  const { usage } = payload;
  if (type !== "token_usage_record" || !usage) return [];
  const tokens = {
    input_tokens: usage.input_tokens,
    output_tokens: usage.output_tokens,
    cached_tokens: usage.cached_input_tokens,
    cache_write_tokens: usage.cache_write_input_tokens,
    reasoning_tokens: usage.reasoning_output_tokens,
  };
  return [{ type: "usage", model, tokens }];
}
