import type { Selectable, SelectQueryBuilder } from "kysely";
import type { Database, Rows, Tables } from "../../../store/schema.js";
import type { Note, NoteStatus } from "../model.js";

const QUIET_KEPT = 20;
const MAX_UNREAD = 20;

export interface NoteFilter {
  schedule?: string;
  run?: string;
  folders?: readonly string[];
  /** False leaves out the notes of beats that found nothing. */
  quiet?: boolean;
  limit?: number;
}

export function notesIn({ db, site }: Tables): StoredNotes {
  return new StoredNotes(db, site?.machine);
}

/** One for each beat that has ended. A note is removed with its beat. */
export class StoredNotes {
  constructor(
    private readonly db: Database,
    private readonly machine?: string,
  ) {}

  /** Newest first. */
  async list({ schedule, run, folders, quiet = true, limit }: NoteFilter = {}): Promise<Note[]> {
    if (folders?.length === 0) return [];
    let query = this.here().orderBy("id", "desc");
    if (schedule !== undefined) query = query.where("schedule", "=", schedule);
    if (run !== undefined) query = query.where("run", "=", run);
    if (folders) query = query.where("folder", "in", folders);
    if (!quiet) query = query.where("status", "!=", "quiet");
    return (await (limit === undefined ? query : query.limit(limit)).execute()).map(noteOf);
  }

  async add(note: Omit<Note, "id" | "created_at" | "read_by">, idle: boolean): Promise<void> {
    await this.db
      .insertInto("notes")
      .values({ ...note, idle: Number(idle), at: Date.now() })
      .execute();
  }

  /** Oldest first. */
  async unread(folders: readonly string[]): Promise<Note[]> {
    const query = this.here().where("folder", "in", folders).where("read_by", "is", null);
    return (await query.where("status", "!=", "quiet").orderBy("id").limit(MAX_UNREAD).execute()).map(noteOf);
  }

  async markRead(notes: readonly Note[], turn: string): Promise<void> {
    const ids = notes.map(({ id }) => id);
    await this.db.updateTable("notes").set({ read_by: turn }).where("id", "in", ids).execute();
  }

  /** The schedule's quiet beats but for its latest few. One that called a model is a record worth keeping. */
  async stale(schedule: string, folder: string): Promise<string[]> {
    const query = this.here().where("schedule", "=", schedule).where("folder", "=", folder).where("idle", "=", 1);
    return (await query.orderBy("id", "desc").execute()).slice(QUIET_KEPT).map(({ run }) => run);
  }

  /** The folders that have notes, or notes of a schedule by this name. */
  async folders(schedule?: string): Promise<string[]> {
    const all = this.here().clearSelect().select("folder").distinct();
    const rows = await (schedule === undefined ? all : all.where("schedule", "=", schedule)).execute();
    return rows.map(({ folder }) => folder);
  }

  /** A note is about a folder, which is on one machine. */
  private here(): SelectQueryBuilder<Rows, "notes", Selectable<Rows["notes"]>> {
    const { db, machine } = this;
    const all = db.selectFrom("notes").selectAll();
    return machine ? all.where("run", "in", db.selectFrom("runs").select("id").where("machine", "=", machine)) : all;
  }
}

function noteOf({ at, idle: _, ...row }: Selectable<Rows["notes"]>): Note {
  return { ...row, status: row.status as NoteStatus, created_at: new Date(Number(at)).toISOString() };
}
