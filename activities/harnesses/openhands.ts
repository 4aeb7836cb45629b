import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Fields, shellWord } from "#engine";
import { readJson } from "../../lib/system/home.js";
import { onPath } from "../../lib/system/programs.js";
import { type CliReport, cliHarness } from "./cli.js";
import type { CliFailure } from "./failures.js";
import { contentText } from "./harness.js";

type Content = Array<{ text?: string }>;

type Event =
  | { kind: "MessageEvent"; source: string; llm_message: { content: Content } }
  | { kind: "ActionEvent"; tool_call_id: string; tool_name: string; thought: Content; action: Fields | null }
  | { kind: "ObservationEvent"; tool_call_id: string; observation: { content: Content; is_error: boolean } }
  | { kind: "AgentErrorEvent"; tool_call_id: string; error: string }
  | { kind: "ConversationErrorEvent"; code: string; detail: string };

interface State {
  stats?: {
    usage_to_metrics: Record<string, { accumulated_cost: number; accumulated_token_usage: Record<string, number> }>;
  };
}

const CONVERSATIONS = "conversations";
/** OpenHands does not read standard input, and Linux takes no argument over 128 KiB. */
const MAX_ARGUMENT_BYTES = 100_000;

export const openhands = cliHarness<Event>({
  name: "openhands",
  summary: "OpenHands CLI",
  install: "uv tool install openhands --python 3.12",
  // Its CLI gives the agent a terminal and an editor, whatever its settings say.
  access: ["write"],
  metered: false,

  invoke({ model, prompt, env, file, path }) {
    // Where `tmux -V` works, it runs commands in a tmux server that all its runs share, and a stop would not reach them.
    const tmux = onPath("tmux", env);
    if (tmux) file("tmux", `#!/bin/sh\n[ "$1" != -V ] && exec ${shellWord(tmux)} "$@"\n`);
    const PATH = [path(""), env.PATH].join(delimiter);
    const LLM_MODEL = model ?? env.LLM_MODEL;
    const isLong = Buffer.byteLength(prompt) > MAX_ARGUMENT_BYTES || prompt.includes("\0");
    const task = isLong ? `--file=${file("task.md", prompt)}` : `--task=${prompt}`;
    return {
      args: ["--headless", "--json", Boolean(LLM_MODEL) && "--override-with-envs", task],
      env: {
        LLM_MODEL,
        PATH,
        OPENHANDS_CONVERSATIONS_DIR: path(CONVERSATIONS),
        OPENHANDS_SUPPRESS_BANNER: "1",
        PYTHONUNBUFFERED: "1",
      },
    };
  },

  reader: ({ path }) => ({
    read(event): CliReport[] {
      if (event.kind === "ConversationErrorEvent") return [{ type: "failure", failure: parseFailure(event) }];
      if (event.kind === "MessageEvent")
        return event.source === "agent" ? [{ type: "text", text: contentText(event.llm_message.content) }] : [];
      const id = event.tool_call_id;
      if (event.kind === "AgentErrorEvent") return [{ type: "result", id, text: event.error, error: true }];
      if (event.kind === "ObservationEvent")
        return [
          { type: "result", id, text: contentText(event.observation.content), error: event.observation.is_error },
        ];
      if (event.kind !== "ActionEvent") return [];

      const { kind: _, ...args } = event.action ?? {};
      // It usually gives its answer through a tool.
      if (event.tool_name === "finish") return [{ type: "text", text: String(args.message ?? "") }];
      return [
        { type: "text", text: contentText(event.thought) },
        { type: "call", id, name: event.tool_name, args },
      ];
    },
    readSideFiles(hasEnded) {
      const folder = path(CONVERSATIONS);
      const states = hasEnded && existsSync(folder) ? readdirSync(folder) : [];
      return states.flatMap((id) => usageReports(readJson<State>(join(folder, id, "base_state.json"))));
    },
  }),
});

/** `code` is the class of an exception, which may wrap the one that `detail` begins with. */
function parseFailure({ code, detail }: { code: string; detail: string }): CliFailure {
  const classes = `${code} ${detail.split(":", 1)}`;
  const isRetryable = /ServiceUnavailable|InternalServer|BadGateway|APIConnection|Timeout/.test(classes);
  return { message: detail, status: /RateLimit/.test(classes) ? 429 : undefined, isRetryable };
}

function usageReports(state: State | undefined): CliReport[] {
  return Object.values(state?.stats?.usage_to_metrics ?? {}).map(
    ({ accumulated_cost, accumulated_token_usage: used }) => ({
      type: "usage",
      cost_usd: accumulated_cost,
      tokens: {
        input_tokens: used.prompt_tokens,
        output_tokens: used.completion_tokens,
        cached_tokens: used.cache_read_tokens,
        cache_write_tokens: used.cache_write_tokens,
        reasoning_tokens: used.reasoning_tokens,
      },
    }),
  );
}
