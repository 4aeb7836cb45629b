import type { NewRun } from "../../../client/begin.js";
import { begin, lastTurn, newRunId, nextTurn } from "../../../client/begin.js";
import { mcpServersFor } from "../../../client/handover.js";
import { resolveRun } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import { checkSandbox, turnSpec } from "../../../client/spec.js";
import { beginInWorkspace } from "../../../client/worktree.js";
import { UsageError } from "../../../engine/errors.js";
import { isRoot } from "../../../engine/ids.js";
import { given, parseOptions, type RunOptions, runOptionsSchema } from "../../../engine/options.js";
import type { Run } from "../../../engine/run.js";
import { TURN } from "../kind.js";

export interface NewTurn extends Pick<NewRun, "message" | "events"> {
  title: string;
  options: RunOptions;
}

/** Stores a conversation's first turn, or with `resume` its next. If `id` is taken, gives that run instead. */
export async function beginTurn(
  session: Session,
  defaults: RunOptions,
  { title, options, message, events = [] }: NewTurn,
): Promise<Run> {
  const { runs } = await session.store();
  const existing = options.id === undefined ? undefined : await runs.find(options.id);
  if (existing) return existing;

  const earlier = options.resume === undefined ? undefined : await conversationOf(session, options.resume);
  const id = options.id ?? newRunId();
  const asked = await turnSpec(session, { ...given(defaults), ...given(options) }, earlier?.spec);
  await checkSandbox(session, asked);
  const { host, mcpServers } = parseOptions(runOptionsSchema, options);
  const servers = Object.keys(mcpServersFor(session, asked, mcpServers));
  Object.assign(asked, given({ host, mcp_servers: servers.length > 0 ? servers : undefined }));
  return beginInWorkspace(session, { id, spec: asked, options, earlier }, (spec) => {
    const closed = earlier?.spec.roots.filter((root) => !spec.roots.includes(root)) ?? [];
    if (closed.length > 0)
      session.notice(`That conversation also had ${closed.join(", ")} open. --root opens folders.`);

    return begin(session, {
      id,
      started: async (writer) => ({ ...TURN, title, spec, ...(earlier && (await nextTurn(writer, earlier))) }),
      message,
      notes: message !== undefined,
      mcpServers,
      events: [...(earlier?.plan ? [{ type: "planned", plan: earlier.plan } as const] : []), ...events],
    });
  });
}

/** The last turn of the conversation that the named run is part of. */
export async function conversationOf(session: Session, name: string): Promise<Run> {
  const run = await resolveRun(session, name);
  if (run.spec.about) throw new UsageError(`Run ${run.id} is a follow-up. Continue with \`outlast ask ${run.id}\`.`);
  if (run.kind !== "turn" || !isRoot(run.id)) throw new UsageError(`Run ${run.id} is not a turn of a conversation.`);
  return lastTurn((await session.store()).runs, run);
}
