import { Flags } from "@oclif/core";
import { APPROVAL_MODES, UsageError } from "#engine";
import { OutlastCommand } from "../command.js";
import { REPEATED, runOptions, serverFlags } from "../flags/run.js";
import { DEFAULT_GROUPS, GROUPS, OTHER_GROUPS } from "../operations/groups.js";

const DEFAULT_PORT = 8765;

export default class Mcp extends OutlastCommand {
  static override enableJsonFlag = false;
  static override summary = "Serve runs, fleets and this folder's tools to another assistant, over MCP.";
  static override description = "It is read-only unless given --write. Runs that a client starts outlast the server.";
  static override examples = [
    "claude mcp add outlast -- outlast mcp --model sonnet",
    "outlast mcp --root /srv/app --write --transport streamable-http",
    "outlast mcp --seat last/a2",
  ];
  static override flags = {
    ...serverFlags,
    model: Flags.string({ description: "The model for runs. Naming one also adds the tool `ask`.", helpValue: "NAME" }),
    approve: Flags.option({
      options: APPROVAL_MODES,
      description: "With --write: auto (default), or ask, which makes a run's calls wait for `outlast approve`.",
    })(),
    write: Flags.boolean({ description: "Let clients, and the runs that they start, edit files and run commands." }),
    tools: Flags.option({
      ...REPEATED,
      delimiter: ",",
      options: [...GROUPS, "default", "all"] as const,
      description: `Groups of tools. The default is ${DEFAULT_GROUPS.join(", ")}. There are also ${OTHER_GROUPS.join(", ")}.`,
      helpValue: "A,B",
    })(),
    transport: Flags.option({
      options: ["stdio", "streamable-http", "sse"] as const,
      default: "stdio",
      description: "The last two listen on 127.0.0.1, and need a bearer token: OUTLAST_MCP_TOKEN, or a new one.",
    })(),
    port: Flags.integer({
      min: 0,
      max: 65_535,
      helpValue: "N",
      description: `By default ${DEFAULT_PORT}. 0 takes a free one.`,
    }),
    seat: Flags.string({
      description: "Serve only this external@mcp member's seat in a fleet.",
      helpValue: "RUN/AGENT",
      exclusive: ["write", "tools", "model"],
    }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Mcp);
    const { transport, port, seat, write = false, tools = ["default"] } = flags;
    if (transport === "stdio" && port !== undefined)
      throw new UsageError("--port needs --transport streamable-http or --transport sse.");
    const { serve } = await import("../mcp/serve.js");
    await serve({
      ...{ write, seat, env: this.variables, runs: runOptions(flags) },
      groups: tools.flatMap((name) => (name === "all" ? GROUPS : name === "default" ? DEFAULT_GROUPS : name)),
      http: transport === "stdio" ? undefined : { transport, port: port ?? DEFAULT_PORT },
      onNotice: (text) => this.notice(text),
    });
  }
}
