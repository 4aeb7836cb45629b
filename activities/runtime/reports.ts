// What the activities tell a worker's telemetry. A report is made of names, ids and counts, and never of content.
import { EventEmitter } from "node:events";
import { type ModelName, ProviderError, type Run, type StopReason, ToolError, type Usage } from "#engine";

export interface CallReport {
  run: Pick<Run, "id" | "conversation">;
  began: number;
  /** The kind of failure. Its message could quote a prompt. */
  error?: string;
}

export type EndReport = Pick<
  Run,
  "id" | "conversation" | "kind" | "status" | "status_changes" | "created_at" | "updated_at"
>;

export const reports = new EventEmitter<{
  model: [CallReport & { model: ModelName; stop?: StopReason; usage?: Usage }];
  tool: [CallReport & { tool: string; call: string }];
  ended: [EndReport];
}>();

export function kindOfFailure(error: unknown, signal: AbortSignal): string {
  if (signal.aborted) return "cancelled";
  if (error instanceof ProviderError) return error.fault;
  return error instanceof ToolError ? "tool_error" : "_OTHER";
}
