import type { Operation } from "./operation.js";
import { getRun, listRuns, startRun } from "./runs.js";

export { defineOperation, type Operation, type OperationContext, perform, type Right } from "./operation.js";
export { Scope } from "./scope.js";

export const OPERATIONS: readonly Operation[] = [startRun, getRun, listRuns];
