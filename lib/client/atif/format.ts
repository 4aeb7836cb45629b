// The parts of Harbor's Agent Trajectory Interchange Format that Outlast writes. It allows other fields only in `extra`.
import type { Fields, Usage } from "#engine";

export const ATIF_VERSION = "ATIF-v1.8";

export type Content =
  | { type: "text"; text: string }
  /** `path` is relative to the trajectory's file. */
  | { type: "image"; source: { media_type: string; path: string } };

export interface Metrics {
  /** Cached tokens are a part of these. */
  prompt_tokens: number;
  completion_tokens: number;
  cached_tokens: number;
  /** Absent when the price is unknown. */
  cost_usd?: number;
  extra: Fields;
}

export interface Observed {
  source_call_id?: string;
  content?: string;
  /** Each names one of the trajectory's `subagent_trajectories`. */
  subagent_trajectory_ref?: Array<{ trajectory_id: string }>;
  extra?: Fields;
}

export interface TrajectoryStep {
  step_id: number;
  timestamp: string;
  source: "system" | "user" | "agent";
  message: string | Content[];
  model_name?: string;
  reasoning_effort?: string;
  reasoning_content?: string;
  tool_calls?: Array<{ tool_call_id: string; function_name: string; arguments: Fields; extra?: Fields }>;
  observation?: { results: Observed[] };
  metrics?: Metrics;
  /** The step belongs to another trajectory, and is here because the model read it. */
  is_copied_context?: true;
  extra: Fields;
}

export interface Trajectory {
  schema_version: typeof ATIF_VERSION;
  session_id: string;
  trajectory_id: string;
  agent: { name: string; version: string; model_name?: string; tool_definitions?: Fields[]; extra: Fields };
  steps: TrajectoryStep[];
  /** The cost includes the sub-agents', and the tokens do not. */
  final_metrics: {
    total_prompt_tokens: number;
    total_completion_tokens: number;
    total_cached_tokens: number;
    total_cost_usd?: number;
    total_steps: number;
    extra: Fields;
  };
  subagent_trajectories?: Trajectory[];
  extra: Fields;
}

export function metricsOf({ input_tokens, output_tokens, cached_tokens, cost_usd, ...extra }: Usage): Metrics {
  return {
    prompt_tokens: input_tokens,
    completion_tokens: output_tokens,
    cached_tokens,
    cost_usd: cost_usd ?? undefined,
    extra,
  };
}
