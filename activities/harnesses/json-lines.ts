import { closeSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";

const MOST_OTHER_TEXT = 2000;

/** Follows a growing file in which each line that holds a JSON object is an event. */
export class JsonLines<Event> {
  /** The end of whatever else it holds, which is where a CLI says why it did not start. */
  rest = "";
  private offset = 0;
  private unfinished = "";
  private readonly decoder = new StringDecoder();

  constructor(private readonly path: string) {}

  /** The events of the lines that have been finished since the last look. */
  news(): Event[] {
    const size = statSync(this.path, { throwIfNoEntry: false })?.size ?? 0;
    if (size <= this.offset) return [];
    const bytes = Buffer.alloc(size - this.offset);
    const file = openSync(this.path, "r");
    const count = readSync(file, bytes, 0, bytes.length, this.offset);
    closeSync(file);
    this.offset += count;

    const lines = (this.unfinished + this.decoder.write(bytes.subarray(0, count))).split("\n");
    this.unfinished = lines.pop() ?? "";
    return lines.flatMap((line) => {
      const event = eventIn(line);
      if (!event) this.rest = `${this.rest}\n${line}`.slice(-MOST_OTHER_TEXT);
      return event ? [event as Event] : [];
    });
  }
}

function eventIn(line: string): unknown {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}
