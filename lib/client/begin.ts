import { randomBytes } from "node:crypto";
import type { McpServers, Run, RunEvent, Started } from "#engine";
import { harnessOf, hasEnded, MAX_TASK_LENGTH, OutlastError, redactor, UsageError } from "#engine";
import { unreadNotes } from "../kinds/schedule/client/notes.js";
import { ownWorkerFor } from "../kinds/turn/kill.js";
import type { StoredRuns } from "../store/runs.js";
import type { Writer } from "../store/writer.js";
import { saveEnvironment } from "../system/handover.js";
import { variablesToKeep } from "../system/kept-variables.js";
import { whyNotServed } from "../system/served-roots.js";
import { readAttachments, type Upload } from "./attachments.js";
import { fetchModels } from "./local-model.js";
import { environmentFor, type Session } from "./session.js";

export interface NewRun {
  id?: string;
  started: Started;
  /** Its place in a conversation. It is read inside the transaction that stores the run, so it cannot go stale. */
  position?(writer: Writer): Promise<Pick<Started, "follows" | "conversation">>;
  /** Throws if it may not begin. It too is called inside that transaction. */
  check?(writer: Writer): Promise<void>;
  message?: TypedMessage;
  events?: RunEvent[];
  /** Content that its setup names by hash. */
  blobs?: string[];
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
  await fetchModels(session, beginning.started.spec, beginning.started);
  // First, so that a service that cannot start leaves no run behind to begin at some later time.
  const { roots } = await session.service.start();

  return store.journal.transact(async (writer) => {
    const raced = await writer.runs.find(id);
    if (raced) return raced;
    await beginning.check?.(writer);
    const started = { ...beginning.started, ...(await beginning.position?.(writer)) };
    const variables = variablesToKeep(session.environment().shell);
    const { run } = await writer.create(id, { type: "started", ...withWorker(started), variables });
    const refusal = roots && whyNotServed(store.home, roots, run.spec);
    if (refusal) throw new OutlastError(refusal);
    for (const content of beginning.blobs ?? []) await writer.putBlob(id, content);
    const opening = message ? [await messageEvent(writer, id, message)] : [];
    if (beginning.notes) opening.unshift(...(await unreadNotes(writer, run)));
    saveEnvironment(store.home, id, environmentFor(session, run.spec, beginning.mcpServers, started.setup));
    return (await writer.append(run, ...opening, ...events)).run;
  });
}

function withWorker(started: Started): Started {
  const { own_worker, ...spec } = started.spec;
  return { ...started, spec, own_worker: own_worker ?? ownWorkerFor(spec.faults?.faults) };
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

export interface TypedMessage {
  text: string;
  uploads: Upload[];
}

/** Validates what a user typed and redacts their keys. `what` names it in an error. */
export function userMessage(
  session: Session,
  what: string,
  text: string,
  attach: readonly string[] = [],
): TypedMessage {
  if (!text.trim()) throw new UsageError(`The ${what} is empty. Say what the agent should do.`);
  if (text.length > MAX_TASK_LENGTH)
    throw new UsageError(`The ${what} is over 2,000,000 characters. Put it in a file and name that.`);
  const redact = redactor(session.environment().settings);
  return { text: redact(text.toWellFormed()), uploads: readAttachments(session.cwd, attach, redact) };
}

export async function messageEvent(writer: Writer, run: string, { text, uploads }: TypedMessage): Promise<RunEvent> {
  const picture = uploads.find(({ media_type }) => media_type !== "text/plain");
  const harness = picture && harnessOf((await writer.runs.get(run)).spec);
  if (harness)
    throw new UsageError(`${harness} takes only text from --attach. Name ${picture.name} in the task instead.`);
  const attachments = [];
  for (const { content, ...file } of uploads) attachments.push({ ...file, blob: await writer.putBlob(run, content) });
  return { type: "message", from: "user", text, attachments: attachments.length > 0 ? attachments : undefined };
}

export function notSentError(run: string, advice = ""): OutlastError {
  return new OutlastError(`Run ${run} has ended, so the message was not sent. ${advice}`.trimEnd());
}
