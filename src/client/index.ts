export { OutlastError, UsageError } from "../core/errors.js";
export type { Journaled as RunEvent, RefusedCall } from "../core/events.js";
export { FleetLog } from "../core/fleet/log.js";
export type { FleetEvent } from "../core/fleet/log-events.js";
export type { Outcome } from "../core/fleet/model.js";
export type { FleetOptions } from "../core/fleet/options.js";
export type { AgentView } from "../core/fleet/view.js";
export type { LimitOptions, RunChanges, RunOptions } from "../core/options.js";
export type {
  Challenge,
  CheckResult,
  Debate,
  GateResult,
  PatternName,
  Refinement,
  Review,
  SecondOpinion,
  UntilResult,
} from "../core/patterns/model.js";
export type { RunStatus } from "../core/run.js";
export type { Finding, ScanView, Severity } from "../core/scan/model.js";
export { sarifOf } from "../core/scan/sarif.js";
export type { Note } from "../core/schedule/model.js";
export type { ScheduleOptions } from "../core/schedule/options.js";
export type { Skill } from "../core/skills.js";
export type { SweepOptions } from "../core/sweep/options.js";
export type { Usage } from "../core/usage.js";
export type { PendingApproval, PendingQuestion, RunView } from "../core/view.js";
export type { ForeignTurn } from "../extensions/api.js";
export type { Broken as BrokenExtension, Extension } from "../extensions/index.js";
export type { Kernel, Output as CellOutput, Variable } from "../kernel/kernel.js";
export type { KernelInfo } from "../kernel/processes.js";
export { CallError } from "./agent/agent.js";
export type { ContextMessage } from "./agent/context.js";
export type { AgentOptions, CallOptions, TurnOptions, UntilOptions } from "./agent/options.js";
export type { Schema } from "./agent/turns.js";
export type { Installation } from "./autostart/index.js";
export type { Backend, BackendContext, Registration } from "./backends.js";
export type { ModelInfo } from "./catalog.js";
export type { Redone, RunDiff, Undone, UndoOptions } from "./changes.js";
export type { StrategyInfo } from "./fleets.js";
export type { Update } from "./follow.js";
export type { AskOptions, Respondent } from "./follow-ups.js";
export type { ForkOptions } from "./fork.js";
export type { HarnessInfo } from "./harnesses.js";
export type { Asker, Hosting, Methods } from "./hosting.js";
export {
  type ChallengeOptions,
  type DebateOptions,
  debate,
  Outlast,
  type OutlastOptions,
  type ReviewOptions,
} from "./outlast.js";
export type { PatternRequest } from "./patterns.js";
export type { Removal } from "./records.js";
export type { ScanOptions, StandingFinding } from "./scans.js";
export type { Beat, ScheduleView } from "./schedules.js";
export type { ServiceStatus } from "./service.js";
export type { KeyInfo, SavedSettings } from "./settings.js";
export type { SweepEstimate } from "./sweep-estimate.js";
export type { RunTree, WaitingFor } from "./tree.js";
