import type { Fields } from "../../core/messages.js";
import { CALL_TIMEOUT_MS, cliHarness, type Heard, OVER, SERVER, TOKEN } from "./cli.js";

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
  | { type: "error"; error: { name: string; data?: { message?: string } } };

const AGENT = "outlast";

export const opencode = cliHarness<Event>({
  name: "opencode",
  summary: "opencode",
  install: "npm install -g opencode-ai",
  access: ["write", "read", "lent"],
  metered: true,
  ending: "answer",

  invoke({ model, access, roots, url, env, path }) {
    // Without a title, it would make a model call to write one.
    const args = [["run", "--format=json", "--title=Outlast"], model && `--model=${model}`];
    const theirs = JSON.parse(env.OPENCODE_CONFIG_CONTENT || "{}") as Record<string, object | undefined>;
    const external_directory = Object.fromEntries(roots.map((root) => [`${root}/*`, "allow"]));
    const reading = { read: "allow", glob: "allow", grep: "allow", list: "allow", external_directory };
    const permission = { "*": "deny", ...(access === "read" ? reading : { [`${SERVER}_*`]: "allow" }) };
    const headers = { Authorization: `Bearer {env:${TOKEN}}` };
    const lent = {
      mcp: { [SERVER]: { type: "remote", url, headers, oauth: false, timeout: CALL_TIMEOUT_MS } },
      plugin: [new URL("opencode-plugin.js", import.meta.url).href],
    };
    // An agent's own permissions win over every other. Sub-agents are off, since their usage is not printed.
    const agent = {
      ...theirs.agent,
      [AGENT]: { mode: "primary", permission: access === "write" ? { task: "deny" } : permission },
    };
    const OPENCODE_CONFIG_CONTENT = JSON.stringify({ ...theirs, agent, ...(access === "lent" && lent) });
    // A project's configuration can hold plugins, which are code.
    const guarded = { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OUTLAST_OVER: path(OVER) };
    return {
      args: [...args, `--agent=${AGENT}`, access === "write" && "--auto"],
      env: {
        OPENCODE_CONFIG_CONTENT,
        ...(access !== "write" && guarded),
        // A fleet's seats start together, and would contend for its one database.
        ...(access === "lent" && { OPENCODE_DB: ":memory:" }),
      },
    };
  },

  reader: () => ({
    read(event): Heard[] {
      if (event.type === "text") return [{ type: "text", text: event.part.text }];
      if (event.type === "step_start") return [{ type: "replying" }];
      if (event.type === "error") return [{ type: "failure", message: event.error.data?.message ?? event.error.name }];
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
