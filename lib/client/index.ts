// For the published types, in which each kind adds its fields to a run.
import "../kinds/index.js";

export { OutlastError, UsageError } from "../engine/errors.js";
export type { Journaled as RunEvent, RefusedCall } from "../engine/events.js";
export type { LimitOptions, RunChanges, RunOptions } from "../engine/options.js";
export type { RunStatus } from "../engine/run.js";
export type { Skill } from "../engine/skills.js";
export type { Usage } from "../engine/usage.js";
export type { PendingApproval, PendingQuestion, RunView } from "../engine/view.js";
export type { ForeignTurn } from "../extensions/api.js";
export type { BrokenExtension, Extension } from "../extensions/index.js";
export type { Kernel, Output as CellOutput, Variable } from "../kernel/kernel.js";
export type { KernelInfo } from "../kernel/processes.js";
export type { FixView } from "../kinds/fix/model.js";
export type { FixOptions } from "../kinds/fix/options.js";
export type { StrategyInfo } from "../kinds/fleet/client/strategies.js";
export { FleetLog } from "../kinds/fleet/log.js";
export type { FleetEvent } from "../kinds/fleet/log-events.js";
export type { AgentView, Outcome } from "../kinds/fleet/model.js";
export type { FleetOptions } from "../kinds/fleet/options.js";
export type { PatternRequest } from "../kinds/pattern/client/terms.js";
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
} from "../kinds/pattern/model.js";
export type { StandingFinding } from "../kinds/scan/client/findings.js";
export type { ScanOptions } from "../kinds/scan/client/scans.js";
export type { ScanEstimate } from "../kinds/scan/estimate.js";
export { markdownOf } from "../kinds/scan/markdown.js";
export type { Finding, ScanView, Severity } from "../kinds/scan/model.js";
export { sarifOf } from "../kinds/scan/sarif.js";
export type { Beat, ScheduleChoice, ScheduleView } from "../kinds/schedule/client/schedules.js";
export type { Note } from "../kinds/schedule/model.js";
export type { ScheduleOptions } from "../kinds/schedule/options.js";
export type { SweepEstimate } from "../kinds/sweep/client/estimate.js";
export type { ExtendOptions, RescoreOptions, SweepOptions } from "../kinds/sweep/options.js";
export type { WorkPlan } from "../kinds/work/client/work.js";
export type { TaskState, TaskView } from "../kinds/work/model.js";
export type { WorkOptions } from "../kinds/work/options.js";
export type { TaskInput } from "../kinds/work/tasks.js";
export { CallError } from "./agent/agent.js";
export type { ContextMessage } from "./agent/context.js";
export type { AgentOptions, CallOptions, TurnOptions, UntilOptions } from "./agent/options.js";
export type { Schema } from "./agent/turns.js";
export type { WorktreeInfo } from "./agent/worktree.js";
export type { Trajectory, TrajectoryStep } from "./atif/format.js";
export type { Installation } from "./autostart/index.js";
export type { Backend, BackendContext, Registration } from "./backends.js";
export type { ModelInfo } from "./catalog.js";
export type { DelegateOptions } from "./delegate.js";
export type { ChangedFile, DiffOptions, RunDiff } from "./diff.js";
export type { Update } from "./follow.js";
export type { AskOptions, Respondent } from "./follow-ups.js";
export type { ForkOptions } from "./fork.js";
export type { HarnessInfo } from "./harnesses.js";
export type { CommandOutput } from "./live-output.js";
export type { Merged, MergeOptions } from "./merge.js";
export {
  type ChallengeOptions,
  type DebateOptions,
  debate,
  Outlast,
  type OutlastOptions,
  type ReviewOptions,
} from "./outlast.js";
export type { Removal } from "./records.js";
export type { Asker, Hosting, Methods } from "./serve.js";
export type { ServiceStatus } from "./service.js";
export type { KeyInfo, SavedSettings } from "./settings.js";
export type { RunTree, WaitingFor } from "./tree.js";
export type { Redone, Undone, UndoOptions } from "./undo.js";
