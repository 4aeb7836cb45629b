import { type CallPart, callId, callsOf, textOf } from "#engine";
import type { RunEvent, Update } from "../../lib/client/index.js";
import { EventLines } from "../render/events.js";
import { type OutputTail, withOutput } from "../render/output-tail.js";
import { plain, type Tone } from "../render/text.js";
import type { Theme } from "./theme.js";

export interface CallBlock {
  kind: "call";
  part: Pick<CallPart, "name" | "args">;
  state: "running" | "waiting" | "unfinished" | "done" | "failed";
  result?: Extract<RunEvent, { type: "result" }>;
  /** What its command has printed last, until there is a result. */
  tail?: OutputTail;
  /** What the user said when they approved it. */
  note?: string;
}

/** What a transcript is made of. Texts are raw: they are made safe when drawn. */
export type BlockContent =
  | { kind: "user"; text: string; files?: string[] }
  /** A reply that calls tools is narration. One that does not, or is still streaming, is an answer. */
  | { kind: "narration" | "answer" | "markdown"; text: string }
  | { kind: "note"; text: string; tone?: Tone }
  | CallBlock
  /** `text` is for searching and copying. A `close` one has no blank line above it. */
  | { kind: "custom"; text: string; close?: boolean; draw(width: number, theme: Theme, isOpen?: boolean): string[] };

/** A block is never changed, only replaced, so its lines can be cached by identity. */
export type Block = Readonly<BlockContent & { run?: string; open?: boolean }>;

const TONES: Partial<Record<RunEvent["type"], Tone>> = { retrying: "yellow", notice: "yellow", halted: "yellow" };

/** Folds turns' events into blocks. A screen may add blocks of its own between them. */
export class Blocks {
  /** Shown after all the others until they are replaced, like a call's preview. */
  transient: readonly Block[] = [];
  private list: Block[] = [];
  /** Where each call that has no result yet is, by its run and id. */
  private readonly calls = new Map<string, number>();
  private readonly asides = new EventLines(plain);
  private draft: Block | undefined;

  get length(): number {
    return this.list.length + Number(this.draft !== undefined) + this.transient.length;
  }

  get isStreaming(): boolean {
    return this.draft !== undefined;
  }

  /** The first call that has no result yet. */
  get doing(): CallBlock | undefined {
    const [index] = this.calls.values();
    return index === undefined ? undefined : (this.list[index] as CallBlock);
  }

  at(index: number): Block | undefined {
    return this.list[index] ?? [this.draft ?? [], this.transient].flat()[index - this.list.length];
  }

  all(): readonly Block[] {
    return this.list;
  }

  add(block: Block): void {
    this.list.push(block);
  }

  /** Returns a function that redraws the block. It uses the index, since opening or folding a block also replaces it. */
  addChanging(block: Block): (next: Block) => void {
    const { list } = this;
    const index = list.push(block) - 1;
    return (next) => {
      list[index] = next;
    };
  }

  clear(): void {
    // A new array, so that a block which is still changing cannot land among the next ones.
    this.list = [];
    this.calls.clear();
    this.draft = undefined;
  }

  setOpen(index: number, open: boolean): void {
    const block = this.list[index];
    if (block) this.list[index] = { ...block, open };
  }

  apply({ run, events, draft, output = [] }: Update): void {
    for (const event of events) this.fold(event);
    for (const printed of output) {
      const key = `${printed.run} ${printed.call}`;
      const block = this.list[this.calls.get(key) ?? -1] as CallBlock | undefined;
      this.change(key, { tail: withOutput(block?.tail, printed) });
    }
    const text = draft?.text.trim();
    this.draft = text ? { kind: "answer", text, run: run.id } : undefined;
  }

  fold(event: RunEvent): void {
    const { run } = event;
    switch (event.type) {
      case "message":
        if (event.from === "outlast") this.add({ kind: "note", text: event.text, run });
        else this.add({ kind: "user", text: event.text, files: event.attachments?.map(({ name }) => name), run });
        break;
      case "reply": {
        const [text, calls] = [textOf(event.parts).trim(), callsOf(event.parts)];
        if (text) this.add({ kind: calls.length > 0 ? "narration" : "answer", text, run });
        for (const [index, part] of calls.entries()) {
          this.calls.set(`${run} ${callId(event.step, index)}`, this.list.length);
          this.add({ kind: "call", part, state: "running", run });
        }
        break;
      }
      case "question_answered":
        this.change(`${run} ${event.call}`, { state: "running" });
        this.add({ kind: "user", text: event.answer, run });
        break;
      case "question_asked":
      case "approval_requested":
        this.change(`${run} ${event.call}`, { state: "waiting" });
        break;
      case "approval_decided":
        this.change(`${run} ${event.call}`, { state: "running", note: event.approved ? event.note : undefined });
        break;
      case "result":
        this.change(`${run} ${event.call}`, { state: event.error ? "failed" : "done", result: event, tail: undefined });
        this.calls.delete(`${run} ${event.call}`);
        break;
      case "halted":
      case "resumed":
        for (const key of this.calls.keys()) {
          if (key.startsWith(`${run} `))
            this.change(key, { state: event.type === "halted" ? "unfinished" : "running" });
        }
        this.aside(event);
        break;
      case "started":
        this.calls.clear();
        break;
      default:
        this.aside(event);
    }
  }

  private aside(event: RunEvent): void {
    const text = this.asides.of(event)?.replace(/^[·!] /, "");
    const tone = event.type === "halted" && event.status === "failed" ? "red" : TONES[event.type];
    if (text) this.add({ kind: "note", text, tone, run: event.run });
  }

  private change(key: string, changes: Partial<CallBlock>): void {
    const index = this.calls.get(key);
    if (index !== undefined) this.list[index] = { ...(this.list[index] as CallBlock), ...changes };
  }
}

/** All that a block holds, folded or not, to search or copy. */
export function textOfBlock(block: Block): string {
  if (block.kind !== "call") return block.text;
  const { part, result } = block;
  return [`${part.name} ${JSON.stringify(part.args)}`, result?.details?.diff ?? result?.text ?? []].flat().join("\n");
}
