import type { Halt, Nudge, Reply, Run, RunEvent, Usage } from "#engine";
import type { Attempt } from "../runtime/attempt.js";
import type { Sent } from "../runtime/model-calls.js";
import type { Tool, ToolContext, ToolResult } from "../tools/tool.js";
import type { ModelQuery } from "./query-model.js";

/** `events` are journaled with it, or not at all. */
export type ModelReply = Reply & Sent & { usage: Usage; events?: RunEvent[] };

export interface MadeCall {
  attempt: Attempt;
  context: ToolContext;
  tool: Tool;
}

/** How another kind of run takes part in its turns. The turn's loop knows no more of them than this. */
export interface TurnHooks {
  /** True if it waited or halted the run, in which case the step looks at the run again. */
  beforeStep?(attempt: Attempt): Promise<boolean>;
  /** It may throw a `ProviderError`, as the model might. */
  beforeModel?(attempt: Attempt): Promise<void>;
  /** The source of replies, in place of the run's model. */
  reply?(attempt: Attempt, question: ModelQuery): Promise<ModelReply>;
  afterReply?(attempt: Attempt, reply: ModelReply): Promise<ModelReply>;
  /** A reply may be changed, so nobody is shown it as it streams. */
  withholdsDraft?: boolean;
  /** That source keeps a history of its own, so the turn's is never compacted. */
  keepsOwnHistory?: boolean;
  /** How many more calls the turn may begin, and its halt when none is left. `tool` is the next one's, if known. */
  callLimit?(run: Run, tool?: string): { left: number; halt: Halt } | undefined;
  /** It may throw a `ToolError`, as the tool might. */
  beforeTool?(call: MadeCall): Promise<void>;
  /** Only for a call that ran, and before any `afterTool`. */
  afterEffect?(call: MadeCall, result: ToolResult): Promise<ToolResult>;
  afterTool?(context: ToolContext, result: ToolResult): Promise<ToolResult>;
  /** The tool that the turn should end with. */
  finishingTool?: string;
  /** In place of the usual nudge before a child's last step. */
  lastStep?: Nudge;
  /** Sends the model back to work, once, if it ends in text. */
  reminder?: Nudge;
  /** Whether commands can be confined was checked above it, or it runs none. */
  skipsSandboxCheck?: true;
}

/** The `before` and `after` hooks of all kinds run in turn. Of any other, a turn has at most one. */
export function hooksOf({ kinds, run }: Pick<Attempt, "kinds" | "run">): TurnHooks {
  const all = Object.values(kinds).flatMap((kind) => kind.turnHooks?.(run.spec) ?? []);
  const through = async <T>(first: T, pass: (hooks: TurnHooks, value: T) => Promise<T> | undefined): Promise<T> => {
    let value = first;
    for (const hooks of all) value = (await pass(hooks, value)) ?? value;
    return value;
  };
  const chained: TurnHooks = {
    async beforeStep(attempt) {
      for (const hooks of all) if (await hooks.beforeStep?.(attempt)) return true;
      return false;
    },
    async beforeModel(attempt) {
      for (const hooks of all) await hooks.beforeModel?.(attempt);
    },
    async beforeTool(call) {
      for (const hooks of all) await hooks.beforeTool?.(call);
    },
    afterReply: (attempt, reply) => through(reply, (hooks, value) => hooks.afterReply?.(attempt, value)),
    afterEffect: (call, result) => through(result, (hooks, value) => hooks.afterEffect?.(call, value)),
    afterTool: (context, result) => through(result, (hooks, value) => hooks.afterTool?.(context, value)),
  };
  return Object.assign({}, ...all, chained);
}
