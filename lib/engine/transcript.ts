import { NEVER_CLEARED } from "./clearing.js";
import type { Bookkeeping, InfoEvent, Journaled, KindEvent, PromptEvent, Submitted } from "./events.js";
import { sumBy } from "./groups.js";
import { handleOf } from "./handles.js";
import { History } from "./history.js";
import { LoopGuard } from "./loop-guard.js";
import {
  type AttachedFile,
  type CallPart,
  callId,
  callsOf,
  type Message,
  type Part,
  type ResultPart,
  sizeOf,
  textOf,
  type UserMessage,
} from "./messages.js";
import type { Plan } from "./plan.js";
import { NEVER_RAN } from "./prompts.js";
import { SeenFiles } from "./seen-files.js";
import { UserWords } from "./user-words.js";

interface Slot {
  part: CallPart;
  result?: Omit<ResultPart, "id">;
}

const WIRE_ID = /^[\w-]{1,64}$/;

/**
 * What the model reads, folded one event at a time from the journals of a conversation's turns.
 * Every call in `messages` is followed by exactly one result: an exchange joins them only when it is whole.
 */
export class Transcript {
  /** Messages that no reply has read yet. They follow `messages` in the next request. */
  readonly inbox: UserMessage[] = [];
  /** The last event folded, and the turn that it belongs to. */
  seq = 0;
  run: string | undefined;
  plan: Plan | undefined;
  readonly seen = new SeenFiles();
  readonly userWords = new UserWords();

  // These are of the latest turn alone.
  compactions = 0;
  summaries = 0;
  task: UserMessage | undefined;
  submitted: Submitted | undefined;
  /** The reason given to `give_up`, until the run has halted for it or the model has replied again. */
  gaveUp: string | undefined;
  /** The model has not yet been told to make a call, nor to make no more. */
  mayRemind = true;
  last: Journaled<"reply"> | undefined;
  /** The text of the last reply, after that of the cut-off replies which it continues. */
  answer = "";
  /** Replies in a row that made no call and gave no whole answer. */
  unfinished = 0;
  loop = new LoopGuard();
  compactRequest: Journaled<"compact_requested"> | undefined;
  /** The last compaction that a user asked for. */
  compacted: Journaled<"compacted"> | undefined;

  private readonly history = new History();
  private briefed: Journaled<"briefed"> | undefined;
  private exchange: { parts: Part[]; slots: Map<string, Slot> } | undefined;
  private readonly wireIds = new Set<string>();
  private readonly replies = new Map<string, number>();

  /** `files` is the content of a message's attachments. */
  apply(event: Journaled, files?: AttachedFile[]): void {
    if (event.seq <= this.seq) return;
    this.seq = event.seq;
    this.userWords.apply(event);
    if (event.type === "result") this.seen.apply(event.details);
    if (event.type === "started") this.beginTurn(event);
    else if (event.type === "submitted") this.submitted = event.submission;
    else if (event.type === "gave_up") this.gaveUp = event.reason;
    else if (event.type === "halted") this.gaveUp = event.blocked ? undefined : this.gaveUp;
    else if (event.type === "briefed") this.brief(event);
    else if (event.type === "instructed")
      this.history.push({ role: "user", text: event.text, instructed: event.paths });
    else if (event.type === "message") this.addMessage(event, files);
    else if (event.type === "reply") this.addReply(event);
    else if (event.type === "result") this.addResult(event);
    else if (event.type === "planned") this.plan = event.plan;
    else if (event.type === "compact_requested") this.compactRequest = event;
    else if (event.type === "compacted") this.compact(event);
    else if (event.type === "resumed") this.resetGuards();
    else event.type satisfies Bookkeeping | PromptEvent | InfoEvent | KindEvent;
  }

  get messages(): readonly Message[] {
    return this.history.messages;
  }

  /** The calls of the last reply that have no result yet, by Outlast's id. */
  get openCalls(): Map<string, CallPart> {
    const slots = [...(this.exchange?.slots ?? [])];
    return new Map(slots.filter(([, slot]) => !slot.result).map(([call, slot]) => [call, slot.part]));
  }

  /** The size of the next request, after a briefing of so many characters. */
  tokens(briefing: number): number {
    return this.history.tokens(briefing, sumBy(this.inbox, sizeOf));
  }

  repliesBy(model: string): number {
    return this.replies.get(model) ?? 0;
  }

  /** The turn before may have ended at any point. */
  private beginTurn({ run }: Journaled<"started">): void {
    for (const call of this.openCalls.keys()) this.addResult({ call, text: `ERROR: ${NEVER_RAN}`, error: true });
    this.history.push(...this.inbox.splice(0));
    this.run = run;
    this.task = this.last = this.gaveUp = this.compacted = this.compactRequest = undefined;
    this.answer = "";
    this.compactions = this.summaries = 0;
    this.mayRemind = true;
    this.resetGuards();
  }

  private resetGuards(): void {
    this.loop = new LoopGuard();
    this.unfinished = 0;
    // The run may have been resumed with a larger window. A user's request is kept.
    if (this.compactRequest?.by === "provider") this.compactRequest = undefined;
  }

  private brief(next: Journaled<"briefed">): void {
    const sameModel = next.model === this.briefed?.model;
    if (!sameModel || next.briefing !== this.briefed?.briefing) this.history.rebrief({ sameModel });
    this.briefed = next;
    if (next.facts) this.addFacts(next.facts);
  }

  /** In the task's own message, because some chat templates refuse two from the user in a row. */
  private addFacts(facts: string): void {
    const { task, inbox } = this;
    if (!task || !inbox.includes(task)) return;
    const typed = task.typed ?? task.text;
    this.task = inbox[inbox.indexOf(task)] = { ...task, typed, text: `${typed}\n\n${facts}` };
  }

  private compact(event: Journaled<"compacted">): void {
    this.compactions += 1;
    if (event.cleared) this.history.clear(event.cleared);
    // The user asked for a summary, which clearing is not.
    if (event.cleared && this.compactRequest?.by === "user") return;
    if (event.dropped > 0) {
      this.history.compact(event.dropped, event.text);
      this.summaries += 1;
    }
    if (this.compactRequest?.by === "user") this.compacted = event;
    this.compactRequest = undefined;
  }

  private addMessage({ from, text, nudge }: Journaled<"message">, files: AttachedFile[] | undefined): void {
    const message: UserMessage = { role: "user", text, files };
    this.inbox.push(message);
    if (from === "user") this.task ??= message;
    if (nudge === "finish" || nudge === "text_call" || nudge === "last_step") this.mayRemind = false;
  }

  private addReply(reply: Journaled<"reply">): void {
    if (reply.unsigned) this.history.rebrief({ sameModel: false });
    this.history.push(...this.inbox.splice(0, reply.read));
    this.history.count(reply.usage.input_tokens);
    this.replies.set(reply.model, this.repliesBy(reply.model) + 1);
    const parts = reply.parts.map((part) => (part.type === "call" ? { ...part, id: this.wireId(part.id) } : part));
    const calls = callsOf(parts);
    const text = textOf(parts);

    const continues = this.last?.stop === "length" && callsOf(this.last.parts).length === 0;
    this.answer = continues ? this.answer + text : text;
    this.unfinished = calls.length > 0 || (reply.stop === "end" && text.trim()) ? 0 : this.unfinished + 1;
    this.last = reply;
    this.gaveUp = undefined;

    if (calls.length > 0) {
      const written = parts.map((part) => (part.type === "call" ? { ...part, ...part.written } : part));
      this.exchange = {
        parts: written,
        slots: new Map(calls.map((part, index) => [callId(reply.step, index), { part }])),
      };
    } else if (text.trim() && reply.stop !== "refusal") this.history.push({ role: "assistant", parts });
  }

  private addResult({ call, text, error }: { call: string; text: string; error: boolean }): void {
    const slot = this.exchange?.slots.get(call);
    if (!this.exchange || !slot) return;
    const isKept = NEVER_CLEARED.includes(slot.part.name) || this.userWords.noted.has(call);
    slot.result = { text, error, handle: isKept ? undefined : handleOf(String(this.run), call) };
    const slots = [...this.exchange.slots.values()];
    const results = slots.flatMap(({ part, result }) => (result ? { id: part.id, ...result } : []));
    if (results.length < slots.length) return;

    this.history.push({ role: "assistant", parts: this.exchange.parts }, { role: "results", results });
    this.exchange = undefined;
    this.loop.observe({
      calls: JSON.stringify(slots.map(({ part }) => [part.name, part.args])),
      results: results.map((result) => result.text).join("\n"),
    });
  }

  private wireId(given: string): string {
    let id = given;
    for (let n = this.wireIds.size + 1; !WIRE_ID.test(id) || this.wireIds.has(id); n++) id = `call_outlast_${n}`;
    this.wireIds.add(id);
    return id;
  }
}
