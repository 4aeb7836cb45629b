import type { CallPart, Fields, Launch, Part, RunEvent, Usage } from "#engine";
import {
  callId,
  callsOf,
  clampTokens,
  clip,
  given,
  harnessModel,
  NO_TOKENS,
  NO_USAGE,
  OUTCOME_UNKNOWN,
  parseModel,
  redactDeep,
  resultBudget,
} from "#engine";
import { modelFacts, type Price } from "../../lib/system/prices.js";
import type { Attempt } from "../runtime/attempt.js";
import { unwrapCalls } from "../tools/on-demand.js";
import { DraftWriter } from "../turn/draft-writer.js";
import type { LoopReport } from "./harness.js";

interface OwnCall {
  id: string;
  parts: [...Part[], CallPart];
  name: string;
  call?: string;
  result?: { text: string; error: boolean };
}

/**
 * Journals what a harness does as the steps of an ordinary turn, one call to a step. Each event's key follows from the
 * launch and the order of the reports, so recording them all again after a crash adds only what is new.
 */
export class HarnessRecorder {
  private step: number;
  private spendCount = 0;
  private recordedCost = 0;
  private totalFollows = false;
  /** A call with no known price was recorded at zero cost, to be corrected by the total. */
  private awaitsTotal = false;
  /** The model has responded since the launch began or last reported a retry. */
  private isAnswering = false;
  private texts: string[] = [];
  private draft: DraftWriter | undefined;
  /** Calls that ran side by side wait here, since a transcript has one step open at a time. */
  private readonly calls: OwnCall[] = [];

  constructor(
    private readonly attempt: Attempt,
    private readonly launch: Launch,
  ) {
    this.step = launch.steps;
  }

  get answer(): string {
    return this.texts.join("\n\n");
  }

  get hasUsage(): boolean {
    return this.spendCount > 0;
  }

  /** Whether a call to one of the loop's own tools has no result yet. */
  get hasOpenCall(): boolean {
    return this.calls.some(({ result }) => !result);
  }

  async record(report: LoopReport): Promise<void> {
    if (report.type === "retrying") {
      const { error, delay_ms } = report;
      this.isAnswering = false;
      return this.write({ type: "retrying", step: this.step + 1, cause: error.message, delay_ms });
    }
    if (!this.isAnswering && isFromModel(report)) {
      this.isAnswering = true;
      await this.write({ type: "model_answered", model: this.launch.model });
    }
    if (report.type === "replying") return;
    if (report.type === "usage") return this.recordUsage(report);
    if (report.type === "total") return report.cost_usd > 0 ? this.recordTotal(report.cost_usd) : undefined;
    if (report.type === "total_follows") {
      this.totalFollows = true;
      return;
    }
    if (report.type === "text") return this.addText(report.text);
    // A lent tool's call is journaled where it is made.
    if (this.launch.access === "lent") return;
    if (report.type === "call") {
      const part = this.callPart(report.name, report.args);
      this.calls.push({ id: report.id, name: part.name, parts: [...this.takeText(), part] });
    } else {
      const open = this.calls.find(({ id, result }) => id === report.id && !result);
      if (open) open.result = report;
    }
    await this.writeCalls();
  }

  /** Journals a step that makes this call, and gives the call's id, and its tool, which for `call_tool` is another. */
  async openCall(name: string, args: Fields): Promise<{ call: string; tool: string }> {
    const written = [this.callPart(name, args)];
    const parts = this.attempt.run.spec.tools ? written : unwrapCalls(written);
    await this.write(this.reply([...this.takeText(), ...parts]));
    return { call: callId(this.step, 0), tool: callsOf(parts)[0]?.name ?? name };
  }

  /** Gives a result to each call that has none, and makes the cost unknown if a total that was needed never came. */
  async close(): Promise<void> {
    this.draft?.close();
    await this.recordTotal(null);
    for (const call of this.calls) call.result ??= { text: OUTCOME_UNKNOWN, error: true };
    await this.writeCalls();
  }

  /** The step that holds the text since the last call. */
  lastReply(): RunEvent {
    return this.reply(this.takeText());
  }

  private addText(text: string): void {
    const { store, run, redact } = this.attempt;
    if (!text.trim()) return;
    this.texts.push(redact(text.trim().toWellFormed()));
    this.draft ??= new DraftWriter(store.drafts, { run: run.id, step: this.step + 1 });
    if (this.step >= run.steps) this.draft.write(`${this.texts.length > 1 ? "\n\n" : ""}${this.texts.at(-1)}`);
  }

  /** Returns the text since the last call, and clears it. */
  private takeText(): Part[] {
    const text = this.answer;
    this.draft?.close();
    this.draft = undefined;
    this.texts = [];
    return text ? [{ type: "text", text }] : [];
  }

  /** The name must be valid in every provider's API, since another model may continue the conversation. */
  private callPart(name: string, args: Fields): CallPart {
    const masked = redactDeep(args, this.attempt.redact);
    return { type: "call", id: "", name: name.replace(/[^\w-]/g, "_").slice(0, 64), args: masked };
  }

  private reply(parts: Part[]): RunEvent {
    const { model, steps, read } = this.launch;
    const step = ++this.step;
    return { type: "reply", step, model, parts, stop: "end", usage: NO_USAGE, read: step === steps + 1 ? read : 0 };
  }

  private async writeCalls(): Promise<void> {
    const { store, run, redact } = this.attempt;
    for (let first = this.calls[0]; first; first = this.calls[0]) {
      if (!first.call) await this.write(this.reply(first.parts));
      first.call = callId(this.step, 0);
      if (!first.result) return;
      const { error } = first.result;
      const whole = (error ? "ERROR: " : "") + redact(first.result.text || "(no output)");
      const text = clip(whole, resultBudget());
      const blob = text.length < whole.length ? await store.blobs.put(run.id, whole) : undefined;
      await this.write({ type: "result", call: first.call, tool: first.name, text, error, blob });
      this.calls.shift();
    }
  }

  /** A pinned price wins over the harness's own figure, which is 0 for a model that it does not know. */
  private async recordUsage(report: Extract<LoopReport, { type: "usage" }>): Promise<void> {
    const { store } = this.attempt;
    const { harness, model } = this.launch;
    const tokens = clampTokens({ ...NO_TOKENS, ...given(report.tokens) });
    if (tokens.input_tokens + tokens.output_tokens === 0) return;
    const priceOf = async (name: string): Promise<Price | undefined> =>
      (await modelFacts(store.home, parseModel(name))).price;
    const { cost_usd, model: used } = report;
    const named = await priceOf(model);
    const price = used && named?.source !== "pinned" ? ((await priceOf(harnessModel(harness, used))) ?? named) : named;
    const cost = (price?.source !== "pinned" && cost_usd) || (price?.cost(tokens) ?? null);
    this.awaitsTotal ||= cost === null && this.totalFollows;
    await this.recordSpend({ ...tokens, cost_usd: cost ?? (this.totalFollows ? 0 : null) });
  }

  private async recordTotal(total: number | null): Promise<void> {
    if (!this.awaitsTotal) return;
    this.awaitsTotal = false;
    await this.recordSpend({ ...NO_TOKENS, cost_usd: total === null ? null : Math.max(0, total - this.recordedCost) });
  }

  private async recordSpend(usage: Usage): Promise<void> {
    const { store, run } = this.attempt;
    const { key, model } = this.launch;
    this.recordedCost += usage.cost_usd ?? 0;
    await store.journal.append(run.id, { type: "spent", key: `${key}.${++this.spendCount}`, model, usage });
  }

  /** Writes nothing once another attempt has ended this launch. */
  private async write(event: RunEvent): Promise<void> {
    const { store, run } = this.attempt;
    await store.journal.decide(run.id, ({ launch }) => (launch?.key === this.launch.key ? [event] : []));
  }
}

function isFromModel(report: LoopReport): boolean {
  if (report.type === "usage") return Object.values(report.tokens).some(Boolean);
  return report.type === "replying" || (report.type === "text" && report.text.trim() !== "");
}
