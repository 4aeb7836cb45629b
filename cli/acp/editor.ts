import { once } from "node:events";
import type {
  AgentContext,
  ClientCapabilities,
  CreateTerminalRequest,
  TerminalOutputRequest,
} from "@agentclientprotocol/sdk";
import { awakeTimeout, type EditorMethods, given, SECRET_VARIABLES } from "#engine";
import type { Asker, Methods } from "../../lib/client/index.js";

const MAX_OUTPUT_BYTES = 1_000_000;
/** In the editor's terminal, a pager would wait for a key. */
const NO_PAGER = ["PAGER", "GIT_PAGER"].map((name) => ({ name, value: "cat" }));

type Handlers = {
  [Name in keyof EditorMethods]: (
    params: Parameters<EditorMethods[Name]>[0],
    asker: Asker,
  ) => Promise<ReturnType<EditorMethods[Name]>>;
};

export interface Editor {
  client: AgentContext;
  capabilities: ClientCapabilities;
}

/** As much of the editor's files and terminal as it offers, for the worker to call. */
export function editorMethods(
  { client, capabilities: { fs, terminal } }: Editor,
  sessionId: string,
  onTerminal: (call: { run: string; call: string }, terminalId: string) => Promise<void>,
): Methods {
  const all: Handlers = {
    read_file: async ({ path }) => (await client.request("fs/read_text_file", { sessionId, path })).content,

    async write_file({ path, text }) {
      await client.request("fs/write_text_file", { sessionId, path, content: text });
      return null;
    },

    async run_command(
      { call, argv: [command = "", ...args], cwd, timeout_ms, withheld = SECRET_VARIABLES },
      { run, signal },
    ) {
      const wanted: CreateTerminalRequest = {
        sessionId,
        command,
        args,
        cwd,
        // It has the editor's environment, from which a variable cannot be removed.
        env: [...withheld.map((name) => ({ name, value: "" })), ...NO_PAGER],
        outputByteLimit: MAX_OUTPUT_BYTES,
      };
      const { terminalId } = await client.request("terminal/create", wanted);
      const made: TerminalOutputRequest = { sessionId, terminalId };
      try {
        await onTerminal({ run, call }, terminalId);
        const timeout = once(awakeTimeout(timeout_ms), "abort", { signal }).then(
          () => undefined,
          () => undefined,
        );
        const exit = await Promise.race([client.request("terminal/wait_for_exit", made), timeout]);
        if (!exit) await client.request("terminal/kill", made);
        const { output, truncated } = await client.request("terminal/output", made);
        const killed = exit?.signal ? `\nKilled by ${exit.signal}.` : "";
        return { output: output + killed, truncated, code: exit ? (exit.exitCode ?? 1) : null };
      } finally {
        await client.request("terminal/release", made).catch(() => undefined);
      }
    },
  };
  return given({
    read_file: fs?.readTextFile ? all.read_file : undefined,
    // An edit based on the disk must not overwrite an editor buffer that was never read.
    write_file: fs?.readTextFile && fs.writeTextFile ? all.write_file : undefined,
    run_command: terminal ? all.run_command : undefined,
  }) as Methods;
}
