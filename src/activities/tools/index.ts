import { EFFECTS } from "../../core/effects.js";
import type { ToolSchema } from "../../core/messages.js";
import type { TurnSpec } from "../../core/spec.js";
import { parametersOf } from "../../core/tool-arguments.js";
import { API_TOOLS } from "../api/tools.js";
import type { Attempt } from "../attempt.js";
import { hasKernel, inspectPython, runInKernel } from "../kernel/tools.js";
import { NOTEBOOK_TOOLS } from "../notebook/tools.js";
import { VAULT_TOOLS } from "../vault/tools.js";
import { addRoot } from "./add-root.js";
import { allowHost } from "./allow-host.js";
import { askUser } from "./ask-user.js";
import { runShellBg, shellOutput, shellStop } from "./background.js";
import { challengeClaim, corroborate, endorseClaim, postClaim, readBoard, readMessages, sendMessage } from "./board.js";
import { createFile } from "./create-file.js";
import { DECISION_WRITES } from "./decisions.js";
import { delegateAsync, delegateCancel, delegateResult, delegateSearch } from "./delegate.js";
import { discoveredTools } from "./discovered.js";
import { editFile } from "./edit-file.js";
import { finishReview, markFixed, reportFinding } from "./findings.js";
import { assignTasks, castVote, finalAnswer, proposeAnswer } from "./finish.js";
import { generateImage } from "./generate-image.js";
import { gitDiff, gitDivergence, gitLog, gitStatus } from "./git-reads.js";
import { gitCheckout, gitCommit, gitRemote, gitStash } from "./git-writes.js";
import { giveUp } from "./give-up.js";
import { GRAPH_TOOLS } from "./graph.js";
import { grep } from "./grep.js";
import { ls } from "./ls.js";
import { addTodo, listPlan, setPlan, updateTodo } from "./plan.js";
import { replaceText } from "./replace-text.js";
import { runPython } from "./run-python.js";
import { runShell } from "./run-shell.js";
import { searchCode } from "./search-code.js";
import { searchRun } from "./search-run.js";
import { createSkill, readSkill } from "./skills.js";
import type { Tool } from "./tool.js";
import { viewFile } from "./view-file.js";
import { cancelWatch, listWatches, watch } from "./watches.js";
import { fetchPage, readUrl, searchDocuments, webSearch } from "./web.js";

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
  runShellBg,
  shellOutput,
  shellStop,
  runPython,
  inspectPython,
  allowHost,
  gitStatus,
  gitDiff,
  gitLog,
  gitDivergence,
  gitCommit,
  gitCheckout,
  gitStash,
  gitRemote,
  ...[webSearch, fetchPage, readUrl, searchDocuments, searchRun],
  ...VAULT_TOOLS,
  ...API_TOOLS,
  ...[watch, listWatches, cancelWatch],
  ...[readSkill, createSkill],
  setPlan,
  addTodo,
  updateTodo,
  listPlan,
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

/** Where the user has lent a kernel, `run_python` runs there. */
export function builtInTools(spec: TurnSpec): readonly Tool[] {
  return hasKernel(spec) ? TOOLS.map((tool) => (tool === runPython ? runInKernel : tool)) : TOOLS;
}

export function mayUse({ read_only, no_edits }: TurnSpec, { effect, name }: Tool): boolean {
  return EFFECTS[effect].gate === "open" || (!read_only && (!no_edits || name === runShell.name));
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
  const schema = schemas.get(tool) ?? describe(tool);
  schemas.set(tool, schema);
  return schema;
}

function describe({ name, description, input, parameters }: Described): ToolSchema {
  return { name, description, parameters: parameters ?? parametersOf(input) };
}
