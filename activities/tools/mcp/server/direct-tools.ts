// The agent's own tools, as an MCP client's model calls them: directly, with no workflow and nobody to ask.

import type { Fields, Run, TurnSpec } from "#engine";
import {
  commandEnvironment,
  EFFECTS,
  messageOf,
  newRun,
  oneLine,
  READS_ONLY,
  redactor,
  rule,
  SeenFiles,
  ToolError,
} from "#engine";
import type { Extension } from "../../../../lib/extensions/index.js";
import { TURN } from "../../../../lib/kinds/turn/kind.js";
import type { Environment } from "../../../../lib/system/handover.js";
import { unstoredId } from "../../../../lib/system/home.js";
import { withProjectCredentials } from "../../../../lib/system/project-credentials.js";
import { endCommands } from "../../../sandbox/commands.js";
import { toolOf } from "../../discovered.js";
import { rulingOn } from "../../extensions/hooks.js";
import { extensionTools } from "../../extensions/source.js";
import type { Roots } from "../../files/roots.js";
import { GRAPH_TOOLS } from "../../graph/tools.js";
import { builtInTools, TOOLS } from "../../index.js";
import { type Tool, type ToolContext, WAITING } from "../../tool.js";
import { invokeTool, resultText, type ToolOutcome } from "../../wrapper.js";
import type { ServedResult, ServedTool } from "./definition.js";
import { DirectCheckpoints } from "./direct-checkpoints.js";

/** In characters: as for a large window, and under the 25,000 tokens that Claude Code takes. */
const BUDGET = 30_000;

type Session = Pick<ToolContext, "home"> & { environment(): Environment; store(): Promise<ToolContext["store"]> };

export class DirectTools {
  private readonly scratch = new Map<string, unknown>();
  private readonly seen = new SeenFiles();
  private readonly checkpoints: DirectCheckpoints;

  constructor(
    private readonly session: Session,
    private readonly spec: TurnSpec,
    private readonly roots: Roots,
  ) {
    this.checkpoints = new DirectCheckpoints(spec);
  }

  named(names: readonly string[]): ServedTool[] {
    return this.serve(
      builtInTools(this.spec).filter(({ name, enabledByFlag }) => names.includes(name) && !enabledByFlag),
    );
  }

  /** The tools that the server's flags enable. */
  enabledByFlags(): ServedTool[] {
    return this.serve(builtInTools(this.spec).filter(({ enabledByFlag }) => enabledByFlag));
  }

  ofExtensions(extensions: readonly Extension[]): ServedTool[] {
    const found = extensions.flatMap(extensionTools).filter(({ name }) => !TOOLS.some((tool) => tool.name === name));
    return this.serve(found.flatMap((tool) => toolOf({ ...tool, source: "extension" })));
  }

  /** Leaves out those that the server's mode never lets through. */
  private serve(tools: readonly Tool[]): ServedTool[] {
    const isUsable = ({ effect, prepare, enabledByFlag, offered }: Tool): boolean =>
      (prepare !== undefined || rule(this.spec, effect) === "allow") &&
      ((effect !== "browse" && !enabledByFlag) || offered?.(this.unstoredRun()) !== false);
    return tools
      .filter(isUsable)
      .map((tool) => ({ ...tool, call: (args, { signal }) => this.call(tool, args, signal) }));
  }

  private unstoredRun(): Run {
    return newRun({ type: "started", ...TURN, run: unstoredId(), seq: 0, at: Date.now(), title: "", spec: this.spec });
  }

  private async call(tool: Tool, args: Fields, signal: AbortSignal): Promise<ServedResult> {
    const { session, spec, roots, scratch, seen } = this;
    const environment = session.environment();
    const { settings } = environment;
    const run = this.unstoredRun();
    const needsRun = new ToolError(`${tool.name} works only in a run.`);
    const notices: string[] = [];
    const redact = redactor(withProjectCredentials(settings, spec.roots), spec.pass_env);
    let claimed: Fields = {};
    const context: ToolContext = {
      ...{ run, call: "1", home: session.home, store: await session.store(), settings, roots, scratch, seen },
      ...{ env: commandEnvironment(environment, spec.pass_env), budget: BUDGET, signal, stop: signal },
      // A call is never attempted twice here, so no claim is journaled.
      earlier: undefined,
      claim: async (intent) => (claimed = intent),
      spawn: () => Promise.reject(needsRun),
      notice: async (_, text) => void notices.push(`[${text}]`),
    };
    const result = await invokeTool({ name: tool.name, args }, context, {
      find: () => inThisProcess(tool),
      async approve(tool, args) {
        if (rule(spec, tool.effect) !== "allow") throw new ToolError(READS_ONLY);
        if ((await rulingOn(context, tool, args)) === "allow") return {};
        throw new ToolError(`Refused: the approval policy wants a person to approve ${tool.name}. Use start_run.`);
      },
      execute: async (run, { name, effect }, args) => {
        if (!EFFECTS[effect].writes) return run();
        const only = effect === "edit" && typeof args.path === "string" ? roots.writable(args.path) : undefined;
        const title = oneLine(redact(`${name} ${args.command ?? args.path ?? ""}`), 120);
        const after = await this.checkpoints.before(context, title, only);
        let outcome: ToolOutcome | undefined;
        try {
          outcome = await run();
          return outcome;
        } finally {
          const failed = !outcome || outcome === WAITING || Boolean(outcome.error);
          notices.push(...(await after(claimed, failed)).map((text) => `[${text}]`));
        }
      },
      onError: (error) => ({ text: messageOf(error), error: true }),
      onResult: async ({ details }) => seen.apply(details),
    }).finally(() => endCommands(session.home, run.id));
    if (result === WAITING) throw needsRun;
    return { text: [resultText(result, { redact, budget: BUDGET }).text, ...notices].join("\n"), error: result.error };
  }
}

/** A worker reads the graph in a child process, to keep its heartbeat going. A server has no heartbeat. */
async function inThisProcess(tool: Tool): Promise<Tool> {
  const reader = GRAPH_TOOLS.find((each) => each === tool);
  if (!reader) return tool;
  const { readInProcess } = await import("../../graph/visible-graph.js");
  return { ...tool, run: (args, context) => readInProcess(reader, { ...context, args }) };
}
