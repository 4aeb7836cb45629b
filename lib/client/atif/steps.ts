import type { Bookkeeping, Briefing, Fields, Journaled, KindEvent, Part, PromptEvent, TurnSpec, Usage } from "#engine";
import { addUsage, callId, callsOf, compactionLine, NEVER_RAN, NO_USAGE, textOf } from "#engine";
import type { Blobs } from "../../store/blobs.js";
import { attachmentPath } from "../attachments.js";
import { type Content, type Metrics, metricsOf, type Observed, type TrajectoryStep } from "./format.js";

type Step = Omit<TrajectoryStep, "step_id">;

/** A trajectory's steps, in the order in which the model read them, folded from the journals of a conversation's turns. */
export class Steps {
  /** The last that the model was given. */
  briefing: Readonly<Briefing> | undefined;
  usage: Usage = NO_USAGE;
  /** What was paid for outside any reply: summaries, tools' model calls, and all that a harness used. */
  readonly otherCalls: Array<Metrics & { model_name: string }> = [];
  readonly children: string[] = [];

  private readonly placed = new Set<Step>();
  /** Messages that no reply has read yet. */
  private readonly inbox: Step[] = [];
  /** The last reply, and what has come of each of its calls, by Outlast's id. */
  private exchange: { step: Step; calls: Map<string, Observed> } | undefined;
  private task: { step: Step; typed: string } | undefined;
  private readonly faults: Array<Journaled<"fault_fired">> = [];
  /** By run and step. */
  private readonly replies = new Map<string, Step>();
  private effort: TurnSpec["effort"];

  /** `isCopied` tells the runs that are only context. With `linksImages`, the attachments' files are beside the trajectory. */
  constructor(
    private readonly blobs: Blobs,
    private readonly isCopied: (run: string) => boolean,
    private readonly linksImages: boolean,
  ) {}

  async apply(event: Journaled): Promise<void> {
    if ("usage" in event && !this.isCopied(event.run)) this.count(event);
    if (event.type === "started") this.begin(event);
    else if (event.type === "briefed") await this.brief(event);
    else if (event.type === "instructed") this.placed.add(this.step(event, "system", event.text));
    else if (event.type === "message") await this.addMessage(event);
    else if (event.type === "reply") this.addReply(event);
    else if (event.type === "result") this.addResult(event);
    else if (event.type === "fault_fired") this.faults.push(event);
    else if (event.type === "spawned") this.addChildren(event);
    else if (event.type === "configured") this.configure(event);
    else if (event.type === "compacted") this.compact(event);
    else
      event.type satisfies
        | Bookkeeping
        | PromptEvent
        | KindEvent
        | "planned"
        | "retrying"
        | "notice"
        | "recovered"
        | "halted"
        | "resumed";
  }

  /** Messages that were never read come last. */
  finish(): TrajectoryStep[] {
    this.place(this.inbox);
    for (const { run, step, kind, call, actual } of this.faults) {
      const hit = this.replies.get(`${run} ${step}`);
      if (hit)
        hit.extra = { ...hit.extra, faults: [...((hit.extra?.faults as Fields[]) ?? []), { kind, call, actual }] };
    }
    return [...this.placed].map((step, index) => ({ step_id: index + 1, ...step }));
  }

  private step({ run, seq, at, type }: Journaled, source: Step["source"], message: string, extra?: Fields): Step {
    return {
      timestamp: new Date(at).toISOString(),
      source,
      message,
      is_copied_context: this.isCopied(run) || undefined,
      extra: { run, seq, event: type, ...extra },
    };
  }

  private place(steps: readonly Step[]): void {
    for (const step of steps) this.placed.add(step);
  }

  private count({ type, model, usage }: Journaled & { model?: string; usage: Usage }): void {
    this.usage = addUsage(this.usage, usage);
    if (type !== "reply") this.otherCalls.push({ model_name: String(model), ...metricsOf(usage) });
  }

  private begin(event: Journaled<"started">): void {
    for (const [call, { content }] of this.exchange?.calls ?? [])
      if (content === undefined) this.observe(call, { content: `ERROR: ${NEVER_RAN}`, extra: { is_error: true } });
    this.place(this.inbox.splice(0));
    this.exchange = this.task = undefined;
    this.effort = event.spec.effort;
    if (event.kind !== "turn") this.placed.add(this.step(event, "system", event.title, { kind: event.kind }));
  }

  private async brief(event: Journaled<"briefed">): Promise<void> {
    const briefing = await this.blobs.cachedJson<Briefing>(event.briefing);
    if (briefing.system !== this.briefing?.system) this.placed.add(this.step(event, "system", briefing.system));
    this.briefing = briefing;
    if (!event.facts || !this.task || !this.inbox.includes(this.task.step)) return;
    const { step, typed } = this.task;
    const text = `${typed}\n\n${event.facts}`;
    step.message = typeof step.message === "string" ? text : step.message.with(0, { type: "text", text });
  }

  private async addMessage(event: Journaled<"message">): Promise<void> {
    const { from, text, attachments, nudge } = event;
    const step = this.step(event, from === "user" ? "user" : "system", text, { nudge });
    this.inbox.push(step);
    if (from === "user") this.task ??= { step, typed: text };
    if (!attachments?.length) return;

    const parts: Content[] = [{ type: "text", text }];
    for (const attachment of attachments) {
      const { name, media_type, blob } = attachment;
      if (media_type === "text/plain")
        parts.push({ type: "text", text: `[attached: ${name}]\n${await this.blobs.get(blob)}` });
      else if (this.linksImages && media_type.startsWith("image/"))
        parts.push({ type: "image", source: { media_type, path: attachmentPath(attachment) } });
      else parts.push({ type: "text", text: `[attached: ${name}]` });
    }
    step.message = parts;
  }

  private addReply(event: Journaled<"reply">): void {
    const { run, parts, usage, stop, refusal } = event;
    this.place(this.inbox.splice(0, event.read));
    const calls = callsOf(parts).map((part, index) => [callId(event.step, index), part] as const);
    const tool_calls = calls.map(([call, { name, args, problem, written }]) => ({
      tool_call_id: `${run}:${call}`,
      function_name: name,
      arguments: args,
      extra: problem || written ? { problem, written } : undefined,
    }));
    // A harness reports its usage apart from its replies, which are therefore not free.
    const isMetered = usage.input_tokens + usage.output_tokens > 0 || Boolean(usage.cost_usd);
    const step: Step = {
      ...this.step(event, "agent", textOf(parts), { stop, refusal }),
      model_name: event.model,
      reasoning_effort: this.effort ?? undefined,
      reasoning_content: reasoningOf(parts) || undefined,
      tool_calls: calls.length > 0 ? tool_calls : undefined,
      metrics: isMetered && !this.isCopied(run) ? metricsOf(usage) : undefined,
    };
    this.replies.set(`${run} ${event.step}`, step);
    this.placed.add(step);
    this.exchange = { step, calls: new Map(calls.map(([call]) => [call, { source_call_id: `${run}:${call}` }])) };
  }

  private addResult({ call, text, error, blob }: Journaled<"result">): void {
    this.observe(call, { content: text, extra: { is_error: error, clipped: blob ? true : undefined } });
  }

  /** False if the last reply has no such call. Results keep the order of the calls, and an open call has none. */
  private observe(call: string, observed: Observed): boolean {
    const result = this.exchange?.calls.get(call);
    if (!this.exchange || !result) return false;
    Object.assign(result, observed);
    const results = [...this.exchange.calls.values()];
    this.exchange.step.observation = {
      results: results.filter((each) => each.content !== undefined || each.subagent_trajectory_ref),
    };
    return true;
  }

  private addChildren(event: Journaled<"spawned">): void {
    const { run, key, children } = event;
    if (this.isCopied(run) || children.length === 0) return;
    this.children.push(...children);
    const observed = { subagent_trajectory_ref: children.map((trajectory_id) => ({ trajectory_id })) };
    if (this.observe(key, observed)) return;
    this.place(this.inbox);
    const step = this.step(event, "system", `Started ${children.join(", ")}.`);
    this.placed.add({ ...step, observation: { results: [observed] } });
  }

  private configure(event: Journaled<"configured">): void {
    const { model, effort } = event.changes;
    if (effort !== undefined) this.effort = effort;
    if (!model) return;
    // The model that failed was given these first.
    this.place(this.inbox);
    this.placed.add(this.step(event, "system", `${event.cause ?? ""} ${model} takes over.`.trim(), { model }));
  }

  private compact(event: Journaled<"compacted">): void {
    const { dropped, cleared, text } = event;
    if (!dropped && !cleared) return;
    // It names no `boundary`, since the summary replaces only the oldest messages.
    const context_management = { type: "compaction", dropped_messages: dropped, cleared_results: cleared ?? 0 };
    const step = this.step(event, "system", compactionLine(event), { context_management });
    this.placed.add(text ? { ...step, observation: { results: [{ content: text }] } } : step);
  }
}

/** The readable part of each provider's reasoning, without signatures or encrypted content. */
function reasoningOf(parts: readonly Part[]): string {
  const textsIn = (value: unknown): string[] => {
    if (typeof value === "string") return value ? [value] : [];
    return Array.isArray(value) ? value.flatMap((item: Fields | null) => textsIn(item?.text)) : [];
  };
  const fields = parts.flatMap((part) =>
    part.type === "reasoning" ? [part.raw.thinking, part.raw.text, part.raw.summary, part.raw.content] : [],
  );
  return fields.flatMap(textsIn).join("\n\n");
}
