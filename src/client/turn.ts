import { UsageError } from "../core/errors.js";
import type { RunEvent } from "../core/events.js";
import { given, parseOptions, type RunOptions, runOptionsSchema } from "../core/options.js";
import { isRoot, type Run } from "../core/run.js";
import { begin, lastTurn, newRunId, nextTurn } from "./begin.js";
import { mcpServersFor } from "./handover.js";
import type { Message } from "./message.js";
import { resolveRun } from "./resolve.js";
import { checkSandbox } from "./sandbox.js";
import type { Service } from "./service.js";
import type { Session } from "./session.js";
import { turnSpec } from "./spec.js";
import { placed } from "./worktree.js";

export interface NewTurn {
  title: string;
  options: RunOptions;
  message?: Message;
  events?: RunEvent[];
}

/** Stores a conversation's first turn, or with `resume` its next. If `id` is taken, gives that run instead. */
export async function beginTurn(
  session: Session,
  service: Service,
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
  return placed(session, service, { id, spec: asked, options, earlier }, (spec) => {
    const closed = earlier?.spec.roots.filter((root) => !spec.roots.includes(root)) ?? [];
    if (closed.length > 0)
      session.notice(`That conversation also had ${closed.join(", ")} open. --root opens folders.`);

    return begin(session, service, {
      id,
      started: async (writer) => ({ title, spec, ...(earlier && (await nextTurn(writer, earlier))) }),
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
