import { EFFECTS, parametersOf, type ToolSchema, type TurnSpec } from "#engine";
import {
  challengeClaim,
  corroborate,
  endorseClaim,
  postClaim,
  readBoard,
  readMessages,
  sendMessage,
} from "../fleet/board-tools.js";
import { assignTasks, castVote, finalAnswer, proposeAnswer } from "../fleet/finishing-tools.js";
import type { Attempt } from "../runtime/attempt.js";
import { finishReview, markFixed, reportFinding } from "../scan/tools.js";
import { cancelWatch, listWatches, watch } from "../schedule/tools.js";
import { API_TOOLS } from "./api/tools.js";
import { askUser } from "./ask-user.js";
import { delegateAsync, delegateCancel, delegateResult, delegateSearch } from "./delegate.js";
import { discoveredTools } from "./discovered.js";
import { addRoot } from "./files/add-root.js";
import { createFile } from "./files/create-file.js";
import { editFile } from "./files/edit-file.js";
import { grep } from "./files/grep.js";
import { ls } from "./files/ls.js";
import { replaceText } from "./files/replace-text.js";
import { viewFile } from "./files/view-file.js";
import { generateImage } from "./generate-image.js";
import { GIT_READS } from "./git/reads.js";
import { gitCheckout, gitCommit, gitRemote, gitStash } from "./git/writes.js";
import { giveUp } from "./give-up.js";
import { DECISION_WRITES } from "./graph/decisions.js";
import { searchCode } from "./graph/search-code.js";
import { GRAPH_TOOLS } from "./graph/tools.js";
import { hasKernel, inspectPython, runInKernel } from "./kernel/tools.js";
import { NOTEBOOK_TOOLS } from "./notebook/tools.js";
import { PLAN_TOOLS } from "./plan.js";
import { searchRun } from "./search-run.js";
import { allowHost } from "./shell/allow-host.js";
import { BACKGROUND_TOOLS } from "./shell/background.js";
import { runPython } from "./shell/run-python.js";
import { runShell } from "./shell/run-shell.js";
import { createSkill, readSkillTool } from "./skills.js";
import type { Tool } from "./tool.js";
import { VAULT_TOOLS } from "./vault/tools.js";
import { WEB_TOOLS } from "./web/tools.js";

export const TOOLS: readonly Tool[] = [
  viewFile,
  ls,
  grep,
  searchCode,
  ...GRAPH_TOOLS,
  ...DECISION_WRITES,
  replaceText,
  editFile,
  createFile,
  ...NOTEBOOK_TOOLS,
  generateImage,
  addRoot,
  runShell,
  ...BACKGROUND_TOOLS,
  runPython,
  inspectPython,
  allowHost,
  ...GIT_READS,
  gitCommit,
  gitCheckout,
  gitStash,
  gitRemote,
  ...WEB_TOOLS,
  searchRun,
  ...VAULT_TOOLS,
  ...API_TOOLS,
  ...[watch, listWatches, cancelWatch],
  ...[readSkillTool, createSkill],
  ...PLAN_TOOLS,
  delegateSearch,
  delegateAsync,
  delegateResult,
  delegateCancel,
  askUser,
  giveUp,
  ...[readBoard, postClaim, endorseClaim, challengeClaim, corroborate, sendMessage, readMessages],
  ...[reportFinding, markFixed, finishReview],
  ...[finalAnswer, proposeAnswer, castVote, assignTasks],
];

/** If the run has a Python kernel, `run_python` runs there. */
export function builtInTools(spec: TurnSpec): readonly Tool[] {
  return hasKernel(spec) ? TOOLS.map((tool) => (tool === runPython ? runInKernel : tool)) : TOOLS;
}

export function mayUse({ read_only, no_edits }: TurnSpec, { effect, name }: Tool): boolean {
  return EFFECTS[effect].approval === "none" || (!read_only && (!no_edits || name === runShell.name));
}

export async function toolsFor(attempt: Attempt): Promise<Tool[]> {
  const { run } = attempt;
  const all = [...builtInTools(run.spec), ...(await discoveredTools(attempt, TOOLS))];
  return all.filter(
    (tool) =>
      (tool.prepare || mayUse(run.spec, tool)) && (run.spec.tools?.includes(tool.name) ?? tool.offered?.(run) ?? true),
  );
}

type Described = Pick<Tool, "name" | "description" | "input" | "parameters">;

const schemas = new WeakMap<Described, ToolSchema>();

export function schemaOf(tool: Described): ToolSchema {
  const { name, description, input, parameters } = tool;
  const schema = schemas.get(tool) ?? { name, description, parameters: parameters ?? parametersOf(input) };
  schemas.set(tool, schema);
  return schema;
}
