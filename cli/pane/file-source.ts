import { readFileSync, statSync } from "node:fs";
import { messageOf, UsageError } from "#engine";
import { type PaneSnapshot, type PaneSource, snapshotSchema } from "./snapshot.js";

const MAX_FILE_BYTES = 20_000_000;

/** A snapshot that some program keeps in a file. It is parsed again only when it has changed. */
export class FileSource implements PaneSource {
  private last: { version: string; snapshot: PaneSnapshot } | undefined;

  constructor(private readonly path: string) {}

  async read(): Promise<PaneSnapshot> {
    const { ino, size, mtimeMs } = statSync(this.path);
    const version = `${ino} ${size} ${mtimeMs}`;
    if (size > MAX_FILE_BYTES) throw this.refusal("it is over 20 MB");
    if (this.last?.version !== version) this.last = { version, snapshot: this.parse() };
    return this.last.snapshot;
  }

  private parse(): PaneSnapshot {
    const text = new TextDecoder().decode(readFileSync(this.path));
    if (text.includes("\0")) throw this.refusal("it is not UTF-8 text");
    let content: unknown;
    try {
      content = JSON.parse(text);
    } catch (error) {
      throw this.refusal(messageOf(error));
    }
    const { data, error } = snapshotSchema.safeParse(content);
    if (data) return data;
    const { path = [], message } = error.issues[0] ?? {};
    throw this.refusal([path.join("."), message].filter(Boolean).join(": "));
  }

  private refusal(why: string): Error {
    return new UsageError(`${this.path} is not a snapshot from \`outlast pane --json\`: ${why}.`);
  }
}
