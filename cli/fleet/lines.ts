import { answerText, type Fields, firstFew, formatCost, formatDuration, oneLine, plural, printable } from "#engine";
import type { PlannedFault } from "../../lib/kinds/fleet/faults.js";
import type { FleetEvent, FleetEventData, TurnStatus } from "../../lib/kinds/fleet/log-events.js";
import type { Outcome } from "../../lib/kinds/fleet/model.js";
import { callLabel, columns, indent, label, type Paint, type Tone } from "../render/text.js";

const AGENT_TONES: Tone[] = ["cyan", "magenta", "blue", "yellow", "green"];
const MAX_NAMED = 8;
const MAX_BAR_WIDTH = 20;

/** When one of these succeeds, it has an event of its own, so its result line is left out. */
const HAS_OWN_EVENT = new Set([
  ...["post_claim", "endorse_claim", "challenge_claim", "corroborate", "send_message"],
  ...["final_answer", "propose_answer", "cast_vote", "assign_tasks"],
]);

const ENDINGS: Partial<Record<TurnStatus, string>> = {
  no_terminator: "ended its turn with no answer",
  limit: "ran out of calls with no answer",
  error: "failed",
};

const DECIDERS: Record<string, string> = {
  ballot_borda_fallback: "points in the ballot, for want of a quorum",
  plurality_fallback: "plurality, for want of a quorum",
};

/** One line for an event, with all of its data but the whole of a call or a result. */
export function plainLine({ kind, agent, round, data, t }: FleetEvent): string {
  const { full: _, ...shown } = data as Fields;
  const time = new Date(t * 1000).toTimeString().slice(0, 8);
  return printable(`${time} r${round} ${(agent ?? "-").padEnd(3)} ${kind} ${JSON.stringify(shown)}`);
}

/** Turns fleet events into a transcript. An agent's name is shown in the margin whenever the speaker changes. */
export class FleetLines {
  private speaker: string | null = null;
  private margin = 2;
  private readonly open = new Map<string, string>();

  constructor(
    private readonly paint: Paint,
    /** Whether to print tool results whole. */
    private readonly full = false,
  ) {}

  /** Where `width` is known, previews are cut to it and what an agent says is wrapped inside the margin. */
  of(event: FleetEvent, width = Infinity): string | undefined {
    const room = Math.max(20, width - this.margin - 3);
    const text = this.body(event, room);
    if (text === undefined) return undefined;
    const { agent } = event;
    const name = agent === this.speaker ? "" : agent;
    this.speaker = agent;
    if (!agent) return text;
    const tone = AGENT_TONES[Number(agent.slice(1)) % AGENT_TONES.length] ?? "cyan";
    const edge = (index: number): string => this.paint(tone, `${(index ? "" : (name ?? "")).padEnd(this.margin)} │`);
    return text
      .split("\n")
      .map((line, index) => `${edge(index)} ${line}`)
      .join("\n");
  }

  private body({ kind, agent, round, data }: FleetEvent, room: number): string | undefined {
    const { paint } = this;
    /** The details follow on the same line if they fit, and else beneath. */
    const entry = (tone: Tone, head: string, ...details: Array<string | null | false>): string => {
      const [first, rest] = [label(head, Infinity), printable(details.filter(Boolean).join(" · ")).trim()];
      if (!rest) return paint(tone, first);
      if (first.length + rest.length + 2 <= room && !rest.includes("\n"))
        return `${paint(tone, first)}  ${paint("dim", rest)}`;
      return [paint(tone, first), ...wrapped(rest, room - 2).map((line) => paint("dim", `  ${line}`))].join("\n");
    };
    switch (kind) {
      case "session_started":
        this.margin = data.fleet.at(-1)?.id.length ?? 2;
        return headerText(data, paint, room - 7);
      case "round_started":
        return `\n${paint("bold", printable(`Round ${round} · ${data.phase}`))} ${paint("dim", `· ${plural(data.agents.length, "agent")}`)}`;
      case "round_closed":
        return verdictText(data, paint);
      case "tool_called":
        this.open.set(`${agent} ${data.call}`, callLabel({ name: data.tool, args: data.full }));
        return undefined;
      case "tool_returned": {
        const call = oneLine(this.open.get(`${agent} ${data.call}`) ?? printable(data.tool), room - 12);
        this.open.delete(`${agent} ${data.call}`);
        if (data.ok && HAS_OWN_EVENT.has(data.tool) && !this.full) return undefined;
        const head = `${data.ok ? paint("green", "✓") : paint("red", "✗")} ${call}`;
        if (this.full) return `${head}\n${indent(printable(data.full).trimEnd(), "    ")}`;
        return `${head}  ${paint("dim", label(data.preview, Math.min(100, room - call.length - 4)))}`;
      }
      case "claim_posted":
        return entry(
          "cyan",
          `+ claims ${answerLine(data)} (${data.claim_id})`,
          data.source,
          data.quote && `“${data.quote}”`,
        );
      case "claim_endorsed":
        return entry("green", `↑ endorses ${data.claim_id}`, data.note);
      case "claim_corroborated":
        return entry("green", `↑ corroborates ${data.claim_id}`, data.source);
      case "claim_challenged":
        return entry(
          "yellow",
          `↓ challenges ${data.claim_id}`,
          data.reason,
          data.counter_value && `instead: ${data.counter_value}`,
        );
      case "message_sent":
        return entry("cyan", `→ to ${data.to ?? "all"}`, data.text);
      case "proposal_posted": {
        const cited = data.claim_ids.length > 0 && `cites ${data.claim_ids.join(" ")}`;
        return entry("bold", `◆ proposes ${answerLine(data)}`, data.rationale, cited);
      }
      case "answer_submitted":
        return entry("bold", `◆ answers ${answerLine({ value: data.answer, unit: data.unit })}`, data.rationale);
      case "vote_window_opened":
        return paint("dim", data.candidates.map((one) => `${one.id}: ${answerLine(one)}`).join(" · "));
      case "vote_cast":
        return entry("bold", `◆ votes ${data.ranking.join(" > ")}`);
      case "agent_dropped":
        return entry("red", `✗ went dark after ${plural(data.after_calls, "call")}`);
      case "turn_finished": {
        const ending = ENDINGS[data.status];
        return ending && entry(data.error ? "red" : "yellow", `! ${ending}`, data.error ?? data.text);
      }
      case "budget_reached": {
        const whose = data.scope === "run" ? "the fleet has" : "has";
        return entry(
          "yellow",
          `! ${whose} spent ${formatCost(data.cost_usd)}, and the limit is ${formatCost(data.limit)}`,
        );
      }
      case "warning":
        return paint("yellow", `! ${label(data.message, Infinity)}`);
      case "session_finished":
        return data.outcome?.status === "committed" ? `\n${paint("green", outcomeLine(data.outcome))}` : undefined;
      default:
        return undefined;
    }
  }
}

export function outcomeLine({ status, answer, unit, detail }: Outcome): string {
  if (answer === null) return status.replace("_", " ");
  const by = detail.decided_by ? ` by ${DECIDERS[String(detail.decided_by)] ?? detail.decided_by}` : "";
  const among = detail.alive ?? detail.answered;
  const support = detail.support && among ? `, with ${detail.support} of ${among}` : "";
  return printable(`Committed ${answerLine({ value: answer, unit })}${by}${support}${detail.tie ? ", in a tie" : ""}`);
}

export function settingsText(settings: object): string {
  return Object.entries(settings)
    .map(([key, value]) => `${key}=${value}`)
    .join(" ");
}

export function faultText({ kind, victims, agents: _, ...settings }: PlannedFault): string {
  const typed = Object.entries(settings).map(([key, value]) => [
    key,
    /^(delay|after)$/.test(key) ? formatDuration(Number(value)) : value,
  ]);
  return `${`${kind} ${settingsText(Object.fromEntries(typed))}`.trim()}: ${names(victims)}`;
}

function headerText(data: FleetEventData["session_started"], paint: Paint, room: number): string {
  const { question, strategy, options, fleet, tools, faults, seed } = data;
  const members = [...new Set(fleet.map((agent) => agent.label))].map(
    (member) => `${member}: ${names(fleet.flatMap((agent) => (agent.label === member ? agent.id : [])))}`,
  );
  const rows = (name: string, texts: string[]): string[][] =>
    texts.flatMap((text) => (text ? wrapped(text, room) : [])).map((line, index) => [index ? "" : name, line]);
  const facts = [
    ...rows("Strategy", [`${strategy} ${settingsText(options)}`]),
    ...rows("Fleet", members),
    ...rows("Tools", [tools.join(" ")]),
    ...rows("Faults", faults.map(faultText)),
    ...rows("Seed", faults.length > 0 ? [String(seed)] : []),
  ];
  return `${paint("bold", indent(printable(question), "> "))}\n${paint("dim", indent(printable(columns(facts))))}`;
}

/** Each cluster's first choices, or else its support, with a bar of at most `width` cells. */
export function voteBars({ clusters, first_choices }: FleetEventData["round_closed"], width: number) {
  const votes = first_choices as Record<string, number> | undefined;
  const counted = clusters.map((cluster) => ({ cluster, count: votes?.[cluster.id] ?? cluster.support }));
  const scale = Math.min(1, width / Math.max(...counted.map(({ count }) => count)));
  return counted.map((row) => ({ ...row, bar: "■".repeat(Math.ceil(row.count * scale)) }));
}

function verdictText(data: FleetEventData["round_closed"], paint: Paint): string {
  const { decision, needed } = data;
  const borda = data.borda as Record<string, number> | undefined;
  const rows = voteBars(data, MAX_BAR_WIDTH).map(({ cluster, count, bar }) => {
    const note = borda ? plural(borda[cluster.id] ?? 0, "point") : names(cluster.agents);
    return [cluster.id, oneLine(answerLine(cluster), 60), `${bar} ${count}`.trim(), note];
  });
  const verdict = printable(`= ${decision.replaceAll("_", " ")}`);
  const quorum = needed ? paint("dim", ` · a quorum needs ${Number(needed)} and no tie`) : "";
  return `${paint(decision === "commit" ? "green" : "yellow", verdict)}${quorum}\n${indent(columns(rows))}`.trimEnd();
}

function answerLine({ value, unit }: { value: string; unit: string | null }): string {
  return label(answerText({ value, unit: unit ?? undefined }), Infinity);
}

function names(ids: readonly string[]): string {
  return firstFew(ids, MAX_NAMED, " ") || "nobody";
}

function wrapped(text: string, width: number): string[] {
  if (width === Infinity) return text.split("\n");
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S{${width}}`, "gu")) ?? [];
}
