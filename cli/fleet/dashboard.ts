import { answerText, formatCost, groupBy } from "#engine";
import type { FleetEvent, FleetLog } from "../../lib/client/index.js";
import { entriesOf } from "../../lib/kinds/fleet/board.js";
import { brief, clamp, cut, fill, pad, safeLine, spread, visibleWidth } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { outcomeLine, voteBars } from "./lines.js";

const COLUMNS_FOR_TWO = 72;
const MAX_BAR_WIDTH = 10;
/** A box's border and padding. */
const FRAME = { columns: 4, rows: 2 };

interface DashboardData {
  log: FleetLog;
  events: readonly FleetEvent[];
  /** The agent that is followed. */
  agent: string | undefined;
  activity(width: number): string[];
}

/** A fleet at a glance: its agents, board, rounds and latest activity, in boxes that fill `height` lines. */
export function dashboard(view: DashboardData, width: number, height: number, theme: Theme): string[] {
  const { paint } = theme;
  const isWide = width >= COLUMNS_FOR_TWO;
  const [left, right] = isWide ? [Math.floor(width / 2), Math.ceil(width / 2)] : [width, width];
  const agents = agentRows(view, left - FRAME.columns, theme);
  const claims = claimRows(view.log, right - FRAME.columns, theme);
  const rounds = roundRows(view.events, theme);
  const activity = view.activity(right - FRAME.columns);

  const box = (title: string, rows: string[], columns: number, lines: number): string[] => {
    const room = lines - FRAME.rows;
    if (room < 1) return [];
    // The agents are a list to read from the top, and the others are logs.
    const shown = rows === agents ? rows.slice(0, room) : rows.slice(-room);
    const hidden = rows === activity ? 0 : rows.length - shown.length;
    const label = `${paint("bold", title)}${hidden > 0 ? paint("dim", ` +${hidden} more`) : ""}`;
    const rule = (count: number): string => "─".repeat(Math.max(0, count));
    const bar = paint("dim", "│");
    return [
      `${paint("dim", "╭─")} ${label} ${paint("dim", `${rule(columns - visibleWidth(label) - 5)}╮`)}`,
      ...fill(shown, room).map((row) => `${bar} ${pad(row, columns - FRAME.columns)} ${bar}`),
      paint("dim", `╰${rule(columns - 2)}╯`),
    ];
  };
  const beside = (one: string[], other: string[]): string[] => one.map((start, row) => start + other[row]);
  const question = cut(paint("bold", ` > ${line(view.log.started?.question ?? "")}`), width);
  let room = height - 1;
  const take = (rows: number, share: number): number => {
    const lines = room < FRAME.rows + 1 ? 0 : clamp(rows + FRAME.rows, FRAME.rows + 1, Math.ceil(room * share));
    room -= lines;
    return lines;
  };

  if (isWide) {
    const upper = take(Math.max(agents.length, claims.length), 0.55);
    return [
      question,
      ...beside(
        box("Agents", agents, left, upper),
        box("Board", claims.length > 0 ? claims : [paint("dim", "No claims.")], right, upper),
      ),
      ...beside(box("Rounds", rounds, left, room), box("Activity", activity, right, room)),
    ];
  }
  return [
    question,
    ...box("Agents", agents, width, take(agents.length, 0.5)),
    ...box("Rounds", rounds, width, take(rounds.length, 0.8)),
    ...(claims.length > 0 ? box("Board", claims, width, take(claims.length, 0.5)) : []),
    ...box("Activity", activity, width, room),
  ];
}

function agentRows({ log, events, agent: followed }: DashboardData, width: number, { paint }: Theme): string[] {
  const answers = new Map<string | null, string>();
  for (const { kind, agent, data } of events) {
    if (kind === "proposal_posted") answers.set(agent, data.value);
    else if (kind === "answer_submitted") answers.set(agent, data.answer);
  }
  const agents = [...log.agents.values()].sort((a, b) => Number(b.id === followed) - Number(a.id === followed));
  const idColumns = `a${agents.length - 1}`.length;
  const labelColumns = Math.min(
    Math.floor(width / 2.6),
    Math.max(...agents.map(({ label }) => visibleWidth(line(label)))),
  );
  return agents.map(({ id, label, alive, doing, usage }) => {
    const mark = alive ? (doing === "idle" ? paint("dim", "○") : paint("cyan", "●")) : paint("red", "✗");
    const answer = answers.get(id);
    const resting = answer === undefined ? paint("dim", "idle") : `→ ${line(answer)}`;
    const state = alive ? (doing === "idle" ? resting : paint("cyan", line(doing))) : paint("red", "dark");
    const tokens = usage.input_tokens + usage.output_tokens;
    const spend = [
      tokens > 0 && (width > 50 || !usage.cost_usd) && brief(tokens),
      usage.cost_usd && formatCost(usage.cost_usd),
    ];
    const name = `${paint(id === followed ? "inverse" : "bold", pad(id, idColumns))} ${paint("dim", pad(line(label), labelColumns))}`;
    return spread(`${mark} ${name} ${state}`, spend.filter(Boolean).join(" "), width);
  });
}

function claimRows({ board: { entries } }: FleetLog, width: number, { paint }: Theme): string[] {
  const responses = groupBy(entries, (entry) => ("claim_id" in entry ? entry.claim_id : ""));
  return entriesOf(entries, "claim").map((claim) => {
    const own = responses.get(String(claim.id)) ?? [];
    const down = entriesOf(own, "challenge").length;
    const up = own.length - down;
    const verdicts = [up > 0 && paint("green", `↑${up}`), down > 0 && paint("yellow", `↓${down}`)].filter(Boolean);
    const source = paint("dim", `${claim.agent} · ${line(claim.source)}`);
    return spread(
      `${paint("cyan", pad(String(claim.id), 3))} ${line(answerText(claim))}  ${source}`,
      verdicts.join(" "),
      width,
    );
  });
}

function roundRows(events: readonly FleetEvent[], { paint }: Theme): string[] {
  const rows: string[] = [];
  let heading = 0;
  for (const { kind, round, data } of events) {
    if (kind === "round_started") heading = rows.push(paint("bold", line(`${round} ${data.phase}`))) - 1;
    else if (kind === "session_finished" && data.outcome)
      rows.push(paint(data.outcome.status === "committed" ? "green" : "yellow", line(outcomeLine(data.outcome))));
    else if (kind === "round_closed") {
      rows[heading] += paint("dim", ` · ${line(data.decision.replaceAll("_", " "))}`);
      const bars = voteBars(data, MAX_BAR_WIDTH);
      const widest = Math.max(...bars.map(({ bar }) => bar.length));
      for (const { cluster, count, bar } of bars) {
        const answer = line(answerText({ value: cluster.value, unit: cluster.unit ?? undefined }));
        rows.push(`  ${paint("cyan", pad(bar, widest))} ${paint("dim", `${count} for`)} ${answer}`);
      }
    }
  }
  return rows;
}

function line(text: string): string {
  return safeLine(text, 300);
}
