// Reads what running commands print from their own files, so that it costs the store and the command nothing.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Journaled, plainOutput, plural, type Redactor, redactor } from "#engine";
import type { Store } from "../store/store.js";
import { COMMAND_FILES, readOutputEnd } from "../system/command-files.js";
import { readEnvironment } from "../system/handover.js";
import { fileNameOf } from "../system/home.js";
import { commandsFolder } from "../system/leftovers.js";
import { withProjectCredentials } from "../system/project-credentials.js";

/** A command that ends sooner shows only its result. */
const QUICK_MS = 500;
/** The most bytes in one update, and the most once a command has shown `FLOOD_BYTES`. */
const MAX_BYTES = { usual: 16_384, flooding: 512 };
const FLOOD_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** What a command has printed since the last update: masked, and without escape codes. */
export interface CommandOutput {
  run: string;
  call: string;
  /** Of a flood, only the newest, after one that says how much was skipped. */
  lines: string[];
  /** The line that is still being written, such as a progress bar. It replaces the one before. */
  unfinished: string;
  ended: boolean;
}

/** Undefined once the run has ended, or on another machine. */
export async function redactorOf({ home, runs }: Store, run: string): Promise<Redactor | undefined> {
  const { settings } = readEnvironment(home, run) ?? {};
  const { spec } = (settings && (await runs.find(run))) ?? {};
  return settings && spec && redactor(withProjectCredentials(settings, spec.roots), spec.pass_env);
}

/** The commands that a follower has seen start and not yet end. */
export class LiveOutput {
  private readonly open = new Map<string, OutputReader>();

  constructor(private readonly store: Store) {}

  get isIdle(): boolean {
    return this.open.size === 0;
  }

  /** `events` are those since the last call. */
  async read(events: readonly Journaled[]): Promise<CommandOutput[]> {
    for (const event of events) {
      if (event.type !== "call_started" && event.type !== "result") continue;
      const name = `${event.run} ${event.call}`;
      if (event.type === "result") this.open.get(name)?.end(event.text);
      else if (typeof event.intent.key === "string") this.open.set(name, new OutputReader(this.store, event));
    }
    const all: CommandOutput[] = [];
    for (const [name, reader] of this.open) {
      const output = await reader.read();
      if (output) all.push(output);
      if (reader.hasEnded) this.open.delete(name);
    }
    return all;
  }
}

class OutputReader {
  hasEnded = false;
  private readonly folder: string;
  private redact: Redactor | undefined;
  private result = "";
  /** In bytes: where the next line begins, how much there was at the last read, and how much has been shown. */
  private offset = 0;
  private total = 0;
  private shown = 0;
  private lastLine = "";

  constructor(
    private readonly store: Store,
    private readonly started: Journaled<"call_started">,
  ) {
    this.folder = join(commandsFolder(store.home, started.run), fileNameOf(String(started.intent.key)));
  }

  end(result: string): void {
    this.hasEnded = true;
    this.result = result;
  }

  async read(): Promise<CommandOutput | undefined> {
    const { run, call, at } = this.started;
    // A gate has no result event. This is asked first, so that the output of an ended command is whole.
    this.hasEnded ||= existsSync(join(this.folder, COMMAND_FILES.outcome)) || !existsSync(this.folder);
    const ended = this.hasEnded;
    if (this.total === 0 && (ended || Date.now() - at < QUICK_MS)) return undefined;

    const { bytes, total } = readOutputEnd(
      this.folder,
      MAX_BYTES[this.shown < FLOOD_BYTES || ended ? "usual" : "flooding"],
    );
    if (total < this.total) return ended ? { run, call, lines: this.restOfResult(), unfinished: "", ended } : undefined;
    if (total === this.total && !ended) return undefined;
    this.redact ??= await redactorOf(this.store, run);
    if (!this.redact) return undefined;
    this.total = total;
    return { run, call, ...this.split(bytes, this.redact), ended };
  }

  /** Only whole lines are consumed, so that no secret, character or escape code is read in two parts. */
  private split(bytes: Buffer, redact: Redactor): Pick<CommandOutput, "lines" | "unfinished"> {
    const start = this.total - bytes.length;
    const from = this.offset >= start ? this.offset - start : bytes.indexOf(NEWLINE) + 1 || bytes.length;
    const to = this.hasEnded ? bytes.length : Math.max(from, bytes.lastIndexOf(NEWLINE) + 1);
    const skipped = start + from - this.offset;
    this.offset = start + to;
    this.shown += to - from;

    // Beside an ellipsis, a part of a secret is masked too.
    const clean = (part: Buffer): string => redact(`…${plainOutput(String(part))}…`).slice(1, -1);
    const lines = to > from ? clean(bytes.subarray(from, to)).replace(/\n$/, "").split("\n") : [];
    this.lastLine = lines.findLast((line) => line.trim()) ?? this.lastLine;
    return {
      lines: skipped > 0 ? [`[… ${plural(skipped, "byte")} not shown …]`, ...lines] : lines,
      // The last word may be the start of a secret that is still too short to recognize.
      unfinished: clean(bytes.subarray(to)).replace(/(?<!\w)\w+$/, ""),
    };
  }

  /** For a command whose run has ended, and taken its files, since the last read. */
  private restOfResult(): string[] {
    const lines = this.result.split("\n");
    const last = lines.lastIndexOf(this.lastLine);
    return last < 0 ? [] : lines.slice(last + 1);
  }
}
