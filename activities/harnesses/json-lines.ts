import { closeSync, openSync, readSync, statSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { parseObject } from "../providers/calls.js";

const MAX_OTHER_TEXT_LENGTH = 2000;

/** Follows a growing file in which each line that holds a JSON object is an event. */
export class JsonLines<Event> {
  /** The tail of the lines that are not events, which is where a CLI says why it did not start. */
  rest = "";
  private offset = 0;
  private unfinished = "";
  private readonly decoder = new StringDecoder();

  constructor(private readonly path: string) {}

  /** The events of the lines completed since the last call. */
  readNew(): Event[] {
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
      const event = line.startsWith("{") && parseObject(line);
      if (!event) this.rest = `${this.rest}\n${line}`.slice(-MAX_OTHER_TEXT_LENGTH);
      return event ? [event as Event] : [];
    });
  }
}
