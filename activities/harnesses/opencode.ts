import { pathToFileURL } from "node:url";
import type { Fields } from "#engine";
import { programPath } from "../../lib/system/installation.js";
import { CALL_TIMEOUT_MS, type CliReport, cliHarness, MCP_SERVER, TOKEN_VARIABLE, TURN_OVER_FILE } from "./cli.js";

interface Tokens {
  input: number;
  output: number;
  reasoning: number;
  cache: { read: number; write: number };
}

type Event =
  | { type: "text"; part: { text: string } }
  | { type: "step_start" }
  | { type: "step_finish"; part: { tokens: Tokens; cost?: number } }
  | {
      type: "tool_use";
      part: { callID: string; tool: string; state: { input: Fields; output?: string; error?: string } };
    }
  | { type: "error"; error: { name: string; data?: ErrorData } }
  /** Printed by Outlast's plugin. `next` is in epoch milliseconds. */
  | { type: "retry"; message: string; next: number };

interface ErrorData {
  message?: string;
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
}

const AGENT = "outlast";

export const opencode = cliHarness<Event>({
  name: "opencode",
  summary: "opencode",
  install: "npm install -g opencode-ai",
  metered: true,
  // It passes over a variant that its model lacks, and every model with levels has this one.
  topEffort: "high",
  hasAgents: true,
  ending: "answer",

  invoke({ model, effort, agent: named, access, roots, url, env, path }) {
    // Without a title, it would make a model call to write one.
    const args = [
      ["run", "--format=json", "--title=Outlast"],
      model && `--model=${model}`,
      effort && `--variant=${effort}`,
    ];
    const theirs = JSON.parse(env.OPENCODE_CONFIG_CONTENT || "{}") as { agent?: object; plugin?: unknown[] };
    const external_directory = Object.fromEntries(roots.map((root) => [`${root}/*`, "allow"]));
    const reading = { read: "allow", glob: "allow", grep: "allow", list: "allow", external_directory };
    const permission = { "*": "deny", ...(access === "read" ? reading : { [`${MCP_SERVER}_*`]: "allow" }) };
    const headers = { Authorization: `Bearer {env:${TOKEN_VARIABLE}}` };
    const mcp = { [MCP_SERVER]: { type: "remote", url, headers, oauth: false, timeout: CALL_TIMEOUT_MS } };
    const ours = pathToFileURL(programPath("opencodePlugin")).href;
    const rest = access === "lent" ? { mcp, plugin: [ours] } : { plugin: [...(theirs.plugin ?? []), ours] };
    // An agent's own permissions win over every other. Sub-agents are off, since their usage is not printed.
    const agent = {
      ...theirs.agent,
      [AGENT]: { mode: "primary", permission: access === "write" ? { task: "deny" } : permission },
    };
    const OPENCODE_CONFIG_CONTENT = JSON.stringify({ ...theirs, agent, ...rest });
    return {
      args: [...args, `--agent=${AGENT}`, access === "write" && "--auto"],
      env: {
        OPENCODE_CONFIG_CONTENT,
        OUTLAST_AGENT: named,
        OUTLAST_OVER: path(TURN_OVER_FILE),
        // Before it loads any plugin it installs a package, which with no network would take a minute to fail.
        ...(!env.npm_config_fetch_retries && {
          npm_config_fetch_retries: "0",
          OUTLAST_UNSET: "npm_config_fetch_retries",
        }),
        // A project's configuration can hold plugins, which are code.
        ...(access !== "write" && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" }),
        // A fleet's seats start together, and would contend for its one database.
        ...(access === "lent" && { OPENCODE_DB: ":memory:" }),
      },
    };
  },

  reader: () => ({
    read(event): CliReport[] {
      if (event.type === "text") return [{ type: "text", text: event.part.text }];
      if (event.type === "step_start") return [{ type: "replying" }];
      if (event.type === "retry")
        return [{ type: "retrying", failure: { message: event.message }, delay_ms: event.next - Date.now() }];
      if (event.type === "error") {
        const { message = event.error.name, statusCode: status, isRetryable, responseHeaders } = event.error.data ?? {};
        return [{ type: "failure", failure: { message, status, isRetryable, headers: new Headers(responseHeaders) } }];
      }
      if (event.type === "tool_use") {
        const { callID: id, tool: name, state } = event.part;
        return [
          { type: "call", id, name, args: state.input },
          { type: "result", id, text: state.output ?? state.error ?? "", error: state.error !== undefined },
        ];
      }
      if (event.type !== "step_finish") return [];
      const { input, output, reasoning, cache } = event.part.tokens;
      const tokens = {
        input_tokens: input + cache.read + cache.write,
        output_tokens: output + reasoning,
        cached_tokens: cache.read,
        cache_write_tokens: cache.write,
        reasoning_tokens: reasoning,
      };
      return [{ type: "usage", tokens, cost_usd: event.part.cost }];
    },
  }),
});
