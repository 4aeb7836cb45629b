// What a scan's reviewers and verifiers have in common.
import { resolve } from "node:path";
import { causeText, hasEnded, oneLine, type Run, type TurnSpec, textWithoutAdvice } from "#engine";
import type { Scanning, ScanPlan } from "../../lib/kinds/scan/model.js";
import type { Attempt } from "../runtime/attempt.js";
import { windowOf } from "../turn/briefing.js";
import type { GitSource } from "./source.js";

const MAX_STEPS = 30;
const GRAPH_TOOLS = ["query_graph", "find_callers", "get_impact", "outline"];
const ROOM_FOR_GRAPH_TOOLS = 24_000;

export interface Role {
  system: string;
  tools: string[];
  scanning: Omit<Scanning, "folder" | "from">;
  model?: string;
}

/** It reads the scan's checkout, and can do nothing else. */
export async function agentSpec(
  attempt: Attempt,
  source: GitSource,
  { range }: ScanPlan,
  role: Role,
): Promise<TurnSpec> {
  const { spec } = attempt.run;
  const { system, tools, scanning, model = spec.model } = role;
  const { folder } = source.setup;
  const graph = (await windowOf(attempt, model)) > ROOM_FOR_GRAPH_TOOLS ? GRAPH_TOOLS : [];
  return {
    ...spec,
    ...(model !== spec.model && { model, context: undefined, ignored_settings: undefined }),
    roots: [resolve(await source.checkout(range.to), folder)],
    read_outside: false,
    read_only: true,
    system,
    tools: ["view_file", "grep", "ls", ...(range.from ? ["view_old_file"] : []), ...tools, ...graph],
    limits: { max_steps: MAX_STEPS },
    notify: undefined,
    scanning: { ...scanning, folder, from: range.from ?? undefined },
  };
}

/** Of the agents that were given one job, the one that counts. What was not done before a `resume` gets a new one. */
export function currentTry(scan: Run, tries: readonly Run[]): Run | undefined {
  return tries.find((each) => each.submission || !hasEnded(each) || each.updated_at > scan.resumed_at);
}

/** For an agent that has ended by itself without its last call. */
export function whyUnfinished(who: string, { status, answer, why }: Run): string | undefined {
  if (status === "completed") return `${who} did not finish, and said: ${oneLine(answer ?? "", 200)}`;
  if (status === "failed") return `${who} failed: ${oneLine(causeText(why), 300)}`;
  return status === "limit" ? `${who} did not finish: ${oneLine(textWithoutAdvice(why), 300)}` : undefined;
}
