import type { Scope } from "../../../../cli/mcp/scope.js";
import { rule } from "../../../../lib/engine/approval.js";
import { commandEnvironment } from "../../../../lib/engine/credentials.js";
import { messageOf, ToolError } from "../../../../lib/engine/errors.js";
import type { Fields } from "../../../../lib/engine/messages.js";
import { READS_ONLY } from "../../../../lib/engine/prompts.js";
import { newRun, type Run } from "../../../../lib/engine/run.js";
import { redactor } from "../../../../lib/engine/secrets.js";
import { SeenFiles } from "../../../../lib/engine/seen-files.js";
import { clip } from "../../../../lib/engine/text.js";
import { brokenLine } from "../../../../lib/extensions/index.js";
import { unstoredId } from "../../../../lib/system/home.js";
import { withProjectCredentials } from "../../../../lib/system/project-credentials.js";
import { endCommands } from "../../../sandbox/commands.js";
import { withWithheldNote } from "../../../turn/withheld.js";
import { toolOf } from "../../discovered.js";
import { afterTool, beforeTool, rulingOn } from "../../extensions/hooks.js";
import { extensionTools } from "../../extensions/source.js";
import { trackingChanges } from "../../files/seen.js";
import { requireRoots } from "../../files/workspace.js";
import { GRAPH_TOOLS } from "../../graph/tools.js";
import { builtInTools, TOOLS } from "../../index.js";
import { type Tool, type ToolContext, type ToolResult, WAITING } from "../../tool.js";
import { type CallContext, type Served, type ServedTool, served } from "./definition.js";

/** In characters: about 2,000 tokens. */
const BUDGET = 8000;
const SEEN = "seen files";

/** Those of the agent's own tools that the server's mode lets through with nobody to ask. */
export function hostTools(scope: Scope, tools: readonly Tool[]): ServedTool[] {
  const isOffered = ({ effect, prepare, flagged, offered }: Tool): boolean =>
    (prepare !== undefined || rule(scope.spec, effect) === "allow") &&
    ((effect !== "browse" && !flagged) || offered?.(unrecorded(scope)) !== false);
  return tools.filter(isOffered).map((tool) => {
    const { name, description, effect, input, parameters } = tool;
    return served({
      name,
      description,
      effect,
      input,
      parameters,
      run: (args, context) => call(scope, tool, args, context),
    });
  });
}

/** The tools that the server's flags ask for. */
export function flaggedTools(scope: Scope): ServedTool[] {
  return hostTools(
    scope,
    builtInTools(scope.spec).filter(({ flagged }) => flagged),
  );
}

/** The tools of extensions, as they were when the server started. */
export async function addedTools({ outlast, session }: Scope): Promise<Tool[]> {
  const { loaded, broken } = await outlast.extensions.list();
  for (const file of broken) session.notice(brokenLine(file));
  const found = loaded.flatMap(extensionTools).filter(({ name }) => !TOOLS.some((tool) => tool.name === name));
  return found.flatMap((tool) => toolOf({ ...tool, source: "extension" }));
}

/** What a tool is told of its run. It is in no journal, and lasts for one call. */
function unrecorded({ spec }: Scope): Run {
  return newRun({ type: "started", run: unstoredId(), seq: 0, at: Date.now(), title: "", spec });
}

/** A worker reads the graph in a child process, to keep its heartbeat going. A server has no heartbeat, so it reads here. */
async function perform(tool: Tool, args: Fields, context: ToolContext): ReturnType<Tool["run"]> {
  const reader = GRAPH_TOOLS.find((each) => each === tool);
  if (!reader) return tool.run(args, context);
  const { readHere } = await import("../../graph/visible-graph.js");
  return readHere(reader, { ...context, args });
}

async function call(scope: Scope, tool: Tool, args: Fields, { signal }: CallContext): Promise<Served> {
  const { session, roots } = scope;
  const environment = session.environment();
  const { settings } = environment;
  const { pass_env: passed } = scope.spec;
  const env = commandEnvironment(environment, passed);
  const run = unrecorded(scope);
  const notices: string[] = [];
  const seen = (scope.scratch.get(SEEN) as SeenFiles | undefined) ?? new SeenFiles();
  scope.scratch.set(SEEN, seen);
  const context: ToolContext = {
    ...{ run, call: "1", home: session.home, store: await session.store(), settings, roots, env },
    ...{ budget: BUDGET, signal, stop: signal, earlier: undefined, scratch: scope.scratch, seen },
    // A call is never attempted twice here, so no claim is journaled.
    claim: async (intent) => intent,
    spawn: () => Promise.reject(new ToolError(`${tool.name} works only in a run.`)),
    notice: async (_, text) => void notices.push(text),
  };
  try {
    const outcome = await guarded(tool, args, context).catch(failure);
    seen.apply(outcome.details);
    const result = await afterTool(
      context,
      { name: tool.name, args },
      await withWithheldNote(context, { args }, outcome),
    );
    const redact = redactor(withProjectCredentials(settings, run.spec.roots), passed);
    const text = clip(redact(result.text || "(no output)"), BUDGET);
    return { text: [text, ...notices.map((notice) => `[${notice}]`)].join("\n"), error: result.error };
  } finally {
    await endCommands(session.home, run.id);
  }
}

async function guarded(named: Tool, args: Fields, context: ToolContext): Promise<ToolResult> {
  requireRoots(context.run.spec);
  const tool = named.prepare ? { ...named, ...(await named.prepare(args, context)) } : named;
  if (rule(context.run.spec, tool.effect) !== "allow") throw new ToolError(READS_ONLY);
  if ((await rulingOn(context, tool, args)) !== "allow")
    throw new ToolError(`Refused: the approval policy wants a person to approve ${tool.name}. Use start_run.`);
  await beforeTool(context, tool.name, args);
  const result = await trackingChanges(tool, context, () => perform(tool, args, context));
  if (result === WAITING) throw new ToolError(`${tool.name} works only in a run.`);
  return result;
}

function failure(error: unknown): ToolResult {
  return { text: messageOf(error), error: true };
}
