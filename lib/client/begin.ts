import { randomBytes } from "node:crypto";
import { OutlastError } from "../engine/errors.js";
import type { RunEvent, Started } from "../engine/events.js";
import type { McpServers } from "../engine/mcp-servers.js";
import { hasEnded, type Run } from "../engine/run.js";
import { unreadNotes } from "../kinds/schedule/client/notes.js";
import type { StoredRuns } from "../store/runs.js";
import type { Writer } from "../store/writer.js";
import { saveEnvironment } from "../system/handover.js";
import { whyNotServed } from "../system/served-roots.js";
import { environmentFor } from "./handover.js";
import { messageEvent, type TypedMessage } from "./message.js";
import type { Session } from "./session.js";

export interface NewRun {
  id?: string;
  /** A function builds the `started` event inside the transaction that writes it, so what it reads cannot go stale. */
  started: Started | ((writer: Writer) => Promise<Started>);
  message?: TypedMessage;
  events?: RunEvent[];
  /** Whether it is given the unread notes about its folders. */
  notes?: boolean;
  mcpServers?: McpServers;
}

export function newRunId(): string {
  return randomBytes(5).toString("hex");
}

/** Stores a top-level run of any kind, with this client's environment. If `id` is taken, gives that run instead. */
export async function begin(session: Session, beginning: NewRun): Promise<Run> {
  const { id = newRunId(), message, events = [] } = beginning;
  const store = await session.store();
  // First, so that a service that cannot start leaves no run behind to begin at some later time.
  const { roots } = await session.service.start();

  return store.journal.transact(async (writer) => {
    const raced = await writer.runs.find(id);
    if (raced) return raced;
    const started = typeof beginning.started === "function" ? await beginning.started(writer) : beginning.started;
    const { run } = await writer.create(id, { type: "started", ...started });
    const refusal = roots && whyNotServed(store.home, roots, run.spec);
    if (refusal) throw new OutlastError(refusal);
    const opening = message ? [await messageEvent(writer, id, message)] : [];
    if (beginning.notes) opening.unshift(...(await unreadNotes(writer, run)));
    saveEnvironment(store.home, id, environmentFor(session, run.spec, beginning.mcpServers, started.setup));
    return (await writer.append(run, ...opening, ...events)).run;
  });
}

export async function lastTurn(runs: StoredRuns, { id, conversation }: Run): Promise<Run> {
  return (await runs.turns(conversation)).at(-1) ?? runs.get(id);
}

/** Where the next turn of a conversation begins. A conversation has one turn at a time. */
export async function nextTurn(
  writer: Writer,
  earlier: Run,
): Promise<Pick<RunEvent<"started">, "follows" | "conversation">> {
  const last = await lastTurn(writer.runs, earlier);
  if (!hasEnded(last)) {
    throw new OutlastError(
      `Run ${last.id} of that conversation is ${last.status}. Tell it something with \`outlast send ${last.id} TEXT\`, or stop it first.`,
    );
  }
  return { follows: await writer.end(last.id), conversation: last.conversation };
}
