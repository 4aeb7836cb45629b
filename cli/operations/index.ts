import { forkRun, getDiff, mergeRun, redoRun, undoRun } from "./changes.js";
import { extendSweep, rescoreSweep, startFleet, startSweep } from "./fleets.js";
import type { Operation } from "./operation.js";
import { clearInbox, getInbox, getRun, listRuns } from "./runs.js";
import { dismissFinding, estimateScan, fixFinding, listFindings, restoreFinding, startScan } from "./scans.js";
import {
  addSchedule,
  listNotes,
  listSchedules,
  pauseSchedule,
  removeSchedule,
  resumeSchedule,
  triggerSchedule,
} from "./schedules.js";
import { delegate, replyToRun, startPattern, startRun } from "./starts.js";
import { answerQuestion, approveCall, denyCall, pauseRun, resumeRun, sendToRun, stopRun } from "./steering.js";
import { startWork } from "./work.js";

export { defineOperation, type Operation, type OperationContext, perform, type Right } from "./operation.js";
export { Scope } from "./scope.js";

export const OPERATIONS: readonly Operation[] = [
  ...[startRun, startPattern, startWork, startFleet, startSweep, delegate, replyToRun, forkRun],
  ...[extendSweep, rescoreSweep],
  ...[getRun, listRuns, getInbox, clearInbox],
  ...[sendToRun, answerQuestion, approveCall, denyCall, pauseRun, resumeRun, stopRun],
  ...[getDiff, undoRun, redoRun, mergeRun],
  ...[startScan, estimateScan, listFindings, dismissFinding, restoreFinding, fixFinding],
  ...[listSchedules, listNotes, addSchedule, triggerSchedule, pauseSchedule, resumeSchedule, removeSchedule],
];
