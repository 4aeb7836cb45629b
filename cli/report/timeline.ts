// Folds the journals of a run and of all under it into lanes.

import type { Bookkeeping, CallPart, InfoEvent, KindEvent, PromptEvent } from "#engine";
import { callId, callsOf, causeText } from "#engine";
import type { Outlast, RunEvent, RunTree } from "../../lib/client/index.js";
import { displayOf, screensOf } from "../kinds.js";
import { callLabel, label } from "../render/text.js";

export const ACTIVITIES = ["model", "tool", "waiting"] as const;
export const FAULTS = ["went dark", "provider error", "tool error", "crash", "halted"] as const;

/** Times are milliseconds from the run's start. A fault or a round ends when it starts. */
export interface LaneEntry {
  lane: string;
  kind: (typeof ACTIVITIES)[number] | (typeof FAULTS)[number] | "round";
  start: number;
  end: number;
  detail: string;
}

export interface Timeline {
  /** From each lane's id to its name, in order. */
  lanes: Map<string, string>;
  entries: LaneEntry[];
}

export function isFault({ kind }: LaneEntry): boolean {
  return FAULTS.some((fault) => fault === kind);
}

/** `lanes` are those that come first, whether or not they have entries. */
export async function timelineOf(
  { runs }: Outlast,
  tree: RunTree,
  lanes = new Map<string, string>(),
): Promise<Timeline> {
  const entries: LaneEntry[] = [];
  const visit = async (run: RunTree): Promise<void> => {
    let fold = laneFold(run.id);
    for await (const event of runs.events(run.id)) {
      if (event.type === "started" && event.spec.seat) fold = laneFold(event.spec.seat.agent);
      for (const entry of fold(event)) {
        const name = run === tree ? (screensOf(run).callsModel ? "agent" : run.kind) : run.id.slice(tree.id.length + 1);
        if (entry.kind !== "round" && !lanes.has(entry.lane)) lanes.set(entry.lane, name);
        entries.push(entry);
      }
    }
    for (const child of run.children) await visit(child);
  };
  await visit(tree);

  const origin = Date.parse(tree.created_at);
  // Both a seat and its fleet may record that an agent went dark.
  const dark = new Set<string>();
  return {
    lanes,
    entries: entries
      .map((entry) => ({ ...entry, start: entry.start - origin, end: entry.end - origin }))
      .sort((a, b) => a.start - b.start)
      .filter(({ kind, lane }) => kind !== "went dark" || (!dark.has(lane) && dark.add(lane))),
  };
}

/** The journal records when work ended. It began when the work before it ended, unless an event says otherwise. */
function laneFold(lane: string): (event: RunEvent) => LaneEntry[] {
  const calls = new Map<string, { part: CallPart; start: number }>();
  let since = 0;
  return (event) => {
    const { at } = event;
    const mark = (kind: LaneEntry["kind"], detail: string): LaneEntry => ({ lane, kind, start: at, end: at, detail });
    const span = (kind: LaneEntry["kind"], detail: string, start = since): LaneEntry => {
      since = at;
      return { lane, kind, start: Math.min(start, at), end: at, detail };
    };
    switch (event.type) {
      case "started":
      case "briefed":
        since = at;
        return [];
      case "reply":
        for (const [index, part] of callsOf(event.parts).entries())
          calls.set(callId(event.step, index), { part, start: 0 });
        return [span("model", `step ${event.step}, ${event.model}`)];
      case "compacted":
        return [span("model", "compaction")];
      case "call_started": {
        const call = calls.get(event.call);
        if (call) call.start = at;
        return [];
      }
      case "result": {
        const call = calls.get(event.call);
        calls.delete(event.call);
        const name = callLabel(call?.part ?? { name: event.tool, args: {} });
        const work = span("tool", name, call?.start || since);
        return event.error ? [work, mark("tool error", `${name}: ${label(event.text, 200)}`)] : [work];
      }
      case "retrying": {
        const failed = span("model", `step ${event.step}, failed`);
        since = at + event.delay_ms;
        return [failed, mark("provider error", event.cause), { ...mark("waiting", "to try again"), end: since }];
      }
      case "approval_decided":
        return [span("waiting", `for approval, which was ${event.approved ? "given" : "refused"}`)];
      case "question_answered":
        return [span("waiting", "for an answer")];
      case "resumed":
        return [span("waiting", "to be resumed")];
      case "recovered":
        since = at;
        return [mark("crash", "A new worker took over.")];
      case "halted":
        since = at;
        if (event.why?.code === "went_dark") return [mark("went dark", causeText(event.why))];
        return event.status === "completed" ? [] : [mark("halted", `${event.status}: ${event.cause ?? ""}`)];
      default: {
        event.type satisfies Bookkeeping | PromptEvent | InfoEvent | KindEvent | "message" | "planned";
        const own = displayOf(event).mark;
        return own ? [{ lane, start: at, end: at, ...own }] : [];
      }
    }
  };
}
