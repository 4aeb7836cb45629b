import { OutlastError, UsageError } from "../engine/errors.js";
import type { RunEvent } from "../engine/events.js";
import { harnessOf } from "../engine/harness.js";
import { redactor } from "../engine/secrets.js";
import { MAX_TASK_LENGTH } from "../engine/spec.js";
import type { Writer } from "../store/writer.js";
import { readAttachments, type Upload } from "./attachments.js";
import type { Session } from "./session.js";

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
