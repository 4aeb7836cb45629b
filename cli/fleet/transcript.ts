import { clip } from "#engine";
import type { FleetEvent } from "../../lib/client/index.js";
import { visibleWidth, wrap } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { FleetLines } from "./lines.js";

const MAX_QUESTION_LENGTH = { short: 600, full: 20_000 };

export interface TranscriptFilter {
  /** Whether tool results are whole. */
  full: boolean;
  /** The one agent that is followed. */
  agent: string | undefined;
}

/** A fleet's events as lines. Only new events are laid out, until the width or what is shown changes. */
export class FleetTranscript {
  private layout: { key: string; writer: FleetLines; count: number; lines: string[] } | undefined;

  constructor(private readonly events: readonly FleetEvent[]) {}

  lines(width: number, { full, agent }: TranscriptFilter, theme: Theme): string[] {
    const key = `${width} ${full} ${agent} ${theme.version}`;
    if (this.layout?.key !== key) this.layout = { key, writer: new FleetLines(theme.paint, full), count: 0, lines: [] };
    const { layout } = this;
    for (const event of this.events.slice(layout.count)) {
      if (agent && event.agent && event.agent !== agent) continue;
      layout.lines.push(...wrapFleetText(fleetText(layout.writer, event, width, full), event.agent, width));
    }
    layout.count = this.events.length;
    return layout.lines;
  }
}

/** An event's painted lines, or nothing if it has none. */
export function fleetText(writer: FleetLines, event: FleetEvent, width: number, full = false): string | undefined {
  return writer.of(clipQuestion(event, full), width)?.replaceAll("\t", "    ");
}

export function wrapFleetText(text: string | undefined, agent: FleetEvent["agent"], width: number): string[] {
  return (text?.split("\n") ?? []).flatMap((line) => {
    // The agent's margin ends at the space after its bar.
    const edge = agent ? line.indexOf(" ", line.indexOf("│")) + 1 : 0;
    const margin = line.slice(0, edge);
    const rest = margin.replace(agent ?? "", (name) => " ".repeat(name.length));
    return visibleWidth(line) <= width ? line : wrap(line.slice(edge), width, margin, rest);
  });
}

function clipQuestion(event: FleetEvent, full: boolean): FleetEvent {
  if (event.kind !== "session_started") return event;
  const question = clip(event.data.question, MAX_QUESTION_LENGTH[full ? "full" : "short"]);
  return { ...event, data: { ...event.data, question } };
}
