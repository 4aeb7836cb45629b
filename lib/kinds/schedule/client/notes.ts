import type { Session } from "../../../client/session.js";
import type { RunEvent } from "../../../engine/events.js";
import type { Run } from "../../../engine/run.js";
import type { Writer } from "../../../store/writer.js";
import type { Note } from "../model.js";
import { telling } from "../notes.js";
import { notesIn } from "../queries/notes.js";

export interface NoteOptions {
  schedule?: string;
  /** Only those about this folder. */
  here?: boolean;
  /** False leaves out the notes of beats that found nothing. */
  quiet?: boolean;
  limit?: number;
}

/** What beats have left. It needs no service. */
export class Notes {
  constructor(private readonly session: Session) {}

  /** Newest first. A note that is listed is still given to the next conversation. */
  async list({ here, ...filter }: NoteOptions = {}): Promise<Note[]> {
    return notesIn(await this.session.store()).list({ ...filter, folder: here ? this.session.cwd : undefined });
  }
}

/** Marks the notes in the transaction that journals them, so that exactly one turn is given each. */
export async function unreadNotes(writer: Writer, { id, spec }: Run): Promise<RunEvent[]> {
  const { told, text } = telling(await notesIn(writer).unread([spec.cwd, ...spec.roots]));
  if (told.length === 0) return [];
  await notesIn(writer).markRead(told, id);
  return [{ type: "message", from: "outlast", text }];
}
