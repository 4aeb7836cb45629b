import type { Halt, Nudge, Reply, Run, Usage } from "#engine";
import type { Attempt } from "../runtime/attempt.js";
import type { ToolContext, ToolResult } from "../tools/tool.js";
import type { ModelQuery } from "./query-model.js";

/** How another kind of run takes part in its turns. The turn's loop knows no more of them than this. */
export interface TurnHooks {
  /** True if it waited or halted the run, in which case the step looks at the run again. */
  beforeStep?(attempt: Attempt): Promise<boolean>;
  /** It may throw a `ProviderError`, as the model might. */
  beforeModel?(attempt: Attempt): Promise<void>;
  /** The source of replies, in place of the run's model. */
  reply?(attempt: Attempt, question: ModelQuery): Promise<Reply & { usage: Usage }>;
  /** That source keeps a history of its own, so the turn's is never compacted. */
  keepsOwnHistory?: boolean;
  /** How many more calls the turn may begin, and its halt when none is left. `tool` is the next one's, if known. */
  callLimit?(run: Run, tool?: string): { left: number; halt: Halt } | undefined;
  /** It may throw a `ToolError`, as the tool might. */
  beforeTool?(context: ToolContext, tool: string): Promise<void>;
  afterTool?(context: ToolContext, result: ToolResult): Promise<ToolResult>;
  /** The tool that the turn should end with. */
  finishingTool?: string;
  /** In place of the usual nudge before a child's last step. */
  lastStep?: Nudge;
  /** Sends the model back to work, once, if it ends in text. */
  reminder?: Nudge;
  /** A spent quota pauses no run above it, which can do without it. */
  pausesAlone?: boolean;
  /** Whether commands can be confined was checked above it, or it runs none. */
  skipsSandboxCheck?: true;
}

export function hooksOf({ kinds, run }: Pick<Attempt, "kinds" | "run">): TurnHooks {
  const all = Object.values(kinds).flatMap((kind) => kind.turnHooks?.(run.spec) ?? []);
  const beforeStep = async (attempt: Attempt): Promise<boolean> => {
    for (const hooks of all) if (await hooks.beforeStep?.(attempt)) return true;
    return false;
  };
  return Object.assign({}, ...all, { beforeStep });
}
