import { resolve } from "node:path";
import type { ChildRef, Verdict } from "../../core/contract.js";
import { Halting, OutlastError } from "../../core/errors.js";
import { limitReached } from "../../core/limits.js";
import { hasEnded, type Run } from "../../core/run.js";
import { SCANNER } from "../../core/scan/briefs.js";
import type { ScanActivities, ScanPlan, ScanSetup } from "../../core/scan/model.js";
import { type Attempt, attempting, type Dependencies, halt } from "../attempt.js";
import { windowOf } from "../briefing.js";
import { type Child, mustWait, spawn } from "../children.js";
import { conclude } from "./conclude.js";
import { planScan, type Share } from "./plan.js";
import { Source } from "./source.js";

const AT_ONCE = 4;
const MOST_STEPS = 30;
const TOOLS = ["view_file", "grep", "ls", "report_finding", "mark_fixed"];
const GRAPH_TOOLS = ["query_graph", "find_callers", "get_impact", "outline"];
const ROOM_FOR_GRAPH_TOOLS = 24_000;

export function scanActivities(dependencies: Dependencies): ScanActivities {
  return {
    advanceScan: attempting(dependencies, (attempt) => advance(attempt).catch((error) => failing(attempt, error))),
  };
}

/** A lost folder or remote ends the scan, where it would pause a turn: the next scan covers the same commits. */
function failing({ redact }: Attempt, error: unknown): never {
  throw error instanceof OutlastError ? new Halting({ status: "failed", cause: redact(error.message) }) : error;
}

async function advance(attempt: Attempt): Promise<Verdict> {
  const { store, run, lineage } = attempt;
  const source = new Source(attempt, await store.journal.setupOf<ScanSetup>(run.id));
  const planned = await store.journal.find(run.id, "scan_planned", "scan_planned:plan");
  if (!planned) {
    const plan = await planScan(attempt, source);
    if (plan.shares.length === 0) return conclude(attempt, source.setup, plan, []);
    await store.journal.append(run.id, { type: "scan_planned", key: "plan", plan });
    return { next: "think" };
  }

  const { plan } = planned;
  const below = await store.runs.below(run.id);
  const shares = plan.shares.map((blob, index) => {
    const tries = below.filter(({ id }) => id.startsWith(`${run.id}/${index + 1}.`));
    // What was cut short before a `resume` is read again by a new agent.
    const agent = tries.find(
      (each) => each.status === "completed" || !hasEnded(each) || each.updated_at > run.resumed_at,
    );
    return { blob, agent, name: `${index + 1}.${tries.length + 1}` };
  });
  const agents = shares.flatMap(({ agent }) => agent ?? []);
  const broken = agents.find((agent) => hasEnded(agent) && agent.status !== "completed");
  const working = agents.filter((agent) => !hasEnded(agent));
  const limit = limitReached(lineage, "step", Date.now());

  const start: ChildRef[] = [];
  const free = broken || limit ? 0 : Math.max(0, AT_ONCE - working.length);
  for (const { blob, name } of shares.filter(({ agent }) => !agent).slice(0, free)) {
    const made = await spawn(store, run.id, name, async () => [
      { ...(await agentFor(attempt, source, plan, blob)), name },
    ]);
    working.push(...made.children);
    start.push(...made.start);
  }
  if (mustWait(lineage, working)) return { next: "wait", start };
  if (broken) return halt(store, run, { status: "failed", cause: unread(broken) });
  if (working.length > 0) return { next: "think" };
  if (agents.length === shares.length) return conclude(attempt, source.setup, plan, agents);
  return limit ? halt(store, run, limit) : { next: "think" };
}

async function agentFor(attempt: Attempt, source: Source, plan: ScanPlan, blob: string): Promise<Child> {
  const { spec } = attempt.run;
  const { folder } = source.setup;
  const { task, open } = JSON.parse((await attempt.store.blobs.get(blob)).toString()) as Share;
  const isRoomy = (await windowOf(attempt, spec.model)) > ROOM_FOR_GRAPH_TOOLS;
  return {
    task,
    spec: {
      ...spec,
      roots: [resolve(await source.checkout(plan.range.to), folder)],
      read_outside: false,
      read_only: true,
      system: SCANNER,
      tools: isRoomy ? [...TOOLS, ...GRAPH_TOOLS] : TOOLS,
      limits: { max_steps: MOST_STEPS },
      notify: undefined,
      scanning: { folder, open },
    },
  };
}

function unread({ id, status, cause }: Run): string {
  const why = status === "limit" ? `${id} did not finish within its limits.` : `${id} ${status}: ${cause}`;
  return `${why}\nThe next scan reads these commits again.`;
}
