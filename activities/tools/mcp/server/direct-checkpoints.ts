// Checkpoints of the calls that an MCP client makes directly, so that `diff`, `undo`, `redo` and `rm` cover them.

import { randomUUID } from "node:crypto";
import { type Fields, OUTCOME_UNKNOWN, plainCause, type Run, type RunEvent, type TurnSpec } from "#engine";
import { TURN } from "../../../../lib/kinds/turn/kind.js";
import type { Store } from "../../../../lib/store/store.js";
import { takeBaseline, takeCheckpoint } from "../../../runtime/checkpoint.js";
import { spawn } from "../../../runtime/children.js";
import type { ToolContext } from "../../tool.js";

const TITLE = "An MCP client's own edits and commands";

/** One stored run stands for the server, with a child for each call that may write. All are ended, so no worker runs them. */
export class DirectCheckpoints {
  private readonly id = `mcp-${randomUUID().slice(0, 8)}`;
  private readonly spec: TurnSpec;

  constructor(spec: TurnSpec) {
    this.spec = { ...spec, notify: undefined };
  }

  /**
   * Takes the checkpoint before a call. `only` is the file that it edits. The function that this gives takes the one
   * after it, and returns what the client should be told.
   */
  async before(
    { store, env, call }: ToolContext,
    title: string,
    only: string | undefined,
  ): Promise<(intent: Fields, failed: boolean) => Promise<string[]>> {
    const run = await this.runFor(store, title);
    const context = { store, run, env, call };
    await takeBaseline(context, only);
    return async ({ after }, failed) => {
      await store.journal.append(run.id, { type: "call_started", call, intent: { after } });
      await takeCheckpoint(context);
      const ending = failed ? ({ status: "failed", why: plainCause("The call failed.") } as const) : undefined;
      const { run: ended } = await store.journal.append(run.id, { type: "halted", status: "completed", ...ending });
      const warnings = (await store.journal.all(run.id, "notice")).map(({ text }) => text);
      return ended.files_changed.length > 0 ? [...warnings, `\`outlast undo ${run.id}\` takes this back.`] : warnings;
    };
  }

  private async runFor(store: Store, task: string): Promise<Run> {
    const { id, spec } = this;
    // Looked for each time, since the user may have removed it.
    await store.journal.transact(async (writer) => {
      if (await writer.runs.find(id)) return;
      // The `#` keeps `last` and the chat from taking it for a conversation to continue.
      const started = { type: "started", ...TURN, title: TITLE, spec, conversation: `${id}#calls` } as const;
      await writer.create(id, started, { type: "halted", status: "completed" });
    });
    const events: RunEvent[] = [{ type: "halted", status: "stopped", why: plainCause(OUTCOME_UNKNOWN) }];
    const { children } = await spawn(store, id, randomUUID(), async () => [{ task, spec, events }]);
    return children[0] as Run;
  }
}
