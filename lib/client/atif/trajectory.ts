import { addUsage, harnessOf, OutlastError, type Run, rootOf } from "#engine";
import type { Store } from "../../store/store.js";
import { thisBuild } from "../../system/service-record.js";
import { clientOf } from "../kinds.js";
import { ATIF_VERSION, metricsOf, type Trajectory } from "./format.js";
import { Steps } from "./steps.js";

/**
 * The run's conversation up to its end, with all the runs under it as sub-agents. With `linksImages`, attached images
 * are paths into an export's `attachments/`.
 */
export async function trajectoryOf(store: Store, run: Run, { linksImages = false } = {}): Promise<Trajectory> {
  if (clientOf(run).hasManyChildren) throw await tooMany(store, run);
  const version = thisBuild().version;

  async function build(run: Run, own: readonly string[]): Promise<{ trajectory: Trajectory; total: Run["total"] }> {
    const folded = new Steps(store.blobs, (id) => !own.includes(id), linksImages);
    for await (const event of store.journal.history({ run: run.id })) await folded.apply(event);
    const { briefing, usage, otherCalls, children } = folded;
    const steps = folded.finish();
    // The format needs a step.
    if (steps.length === 0) {
      const timestamp = new Date(run.created_at).toISOString();
      steps.push({ step_id: 1, timestamp, source: "system", message: run.title, extra: { run: run.id } });
    }

    let total = usage;
    const subagents: Trajectory[] = [];
    for (const id of children) {
      const child = await build(await store.runs.get(id), [id]);
      subagents.push(child.trajectory);
      total = addUsage(total, child.total);
    }

    const { id, kind, title, status, answer, spec } = run;
    const trajectory: Trajectory = {
      schema_version: ATIF_VERSION,
      session_id: rootOf(id),
      trajectory_id: id,
      agent: {
        name: "outlast",
        version,
        model_name: kind === "turn" ? spec.model : undefined,
        tool_definitions: briefing?.tools.map((tool) => ({ type: "function", function: tool })),
        extra: { harness: harnessOf(spec), on_demand_tools: briefing?.on_demand },
      },
      steps,
      final_metrics: {
        total_prompt_tokens: usage.input_tokens,
        total_completion_tokens: usage.output_tokens,
        total_cached_tokens: usage.cached_tokens,
        total_cost_usd: total.cost_usd ?? undefined,
        total_steps: steps.length,
        extra: { other_calls: otherCalls, with_subagents: metricsOf(total) },
      },
      subagent_trajectories: subagents.length > 0 ? subagents : undefined,
      extra: { kind, title, status, answer },
    };
    return { trajectory, total };
  }

  // A fork's source is another conversation, whose steps were paid for there.
  const own: string[] = [];
  for (const link of await store.runs.leadingTo({ run: run.id, seq: Infinity }))
    if ((await store.runs.get(link.run)).conversation === run.conversation) own.push(link.run);
  return (await build(run, own)).trajectory;
}

async function tooMany({ runs }: Store, { id, kind }: Run): Promise<OutlastError> {
  const below = await runs.below(id);
  const turn = below.find((run) => run.kind === "turn");
  const trial = below.find((run) => turn?.id.startsWith(`${run.id}/`));
  const advice =
    trial && turn
      ? `Export a trial, such as ${trial.id}, or a turn, such as ${turn.id}.`
      : "Export one of its turns once it has any.";
  return new OutlastError(`Run ${id} is a ${kind}, whose trials are separate trajectories. ${advice}`);
}
