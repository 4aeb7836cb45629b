import { EFFECTS, type Run, type TurnSpec } from "#engine";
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
import { finishReview, markFixed, reportFinding, viewOldFile } from "../scan/tools.js";
import { judgeFinding, otherFindings } from "../scan/verifier-tools.js";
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
import { callTool, type GroupedTool, loadTools } from "./on-demand.js";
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

export { schemaOf } from "./schema.js";

function group(name: string, about: string | undefined, ...tools: Tool[]): GroupedTool[] {
  return tools.map((tool) => ({ ...tool, group: { name, about } }));
}

const isDecisionTool = ({ name }: Tool): boolean => name.includes("decision");

/** A tool in a group is loaded on demand, and any other is declared. */
export const TOOLS: readonly GroupedTool[] = [
  ...[viewFile, ls, grep, replaceText, createFile, runShell],
  ...group("graph", "code by topic, callers, impact", searchCode, ...GRAPH_TOOLS.filter((t) => !isDecisionTool(t))),
  ...group("decisions", "why the code is as it is", ...GRAPH_TOOLS.filter(isDecisionTool), ...DECISION_WRITES),
  ...group("lines", "edit by line", editFile),
  ...group("notebooks", undefined, ...NOTEBOOK_TOOLS),
  ...group("images", undefined, generateImage),
  ...group("access", "ask for a folder or network host", addRoot, allowHost),
  ...group("background", "servers, long commands", ...BACKGROUND_TOOLS),
  ...group("python", undefined, runPython, inspectPython),
  ...group("git", undefined, ...GIT_READS, gitCommit, gitCheckout, gitStash, gitRemote),
  ...group("web", undefined, ...WEB_TOOLS),
  searchRun,
  ...group("vault", "notes and pages that outlast this run", ...VAULT_TOOLS),
  ...group("apis", "call an OpenAPI service", ...API_TOOLS),
  ...group("watches", "act on later changes", watch, listWatches, cancelWatch),
  ...group(
    "skills",
    "guides: theory for a hard bug, coding-patterns, write-docs, write-prose",
    readSkillTool,
    createSkill,
  ),
  ...group("plan", "a checklist for long work", ...PLAN_TOOLS),
  ...group("delegation", "parallel sub-agents", delegateSearch, delegateAsync, delegateResult, delegateCancel),
  askUser,
  giveUp,
  ...[readBoard, postClaim, endorseClaim, challengeClaim, corroborate, sendMessage, readMessages],
  ...[viewOldFile, reportFinding, markFixed, finishReview, otherFindings, judgeFinding],
  ...[finalAnswer, proposeAnswer, castVote, assignTasks],
];

/** If the run has a Python kernel, `run_python` runs there. */
export function builtInTools(spec: TurnSpec): readonly GroupedTool[] {
  if (!hasKernel(spec)) return TOOLS;
  const inKernel = (tool: GroupedTool): GroupedTool => (tool.name === inspectPython.name ? inspectPython : tool);
  // The user asked for the kernel, so its tools are in no group.
  return TOOLS.map((tool) => (tool.name === runPython.name ? runInKernel : inKernel(tool)));
}

export function mayUse({ read_only, no_edits }: TurnSpec, { effect, name }: Tool): boolean {
  return EFFECTS[effect].approval === "none" || (!read_only && (!no_edits || name === runShell.name));
}

/** All that the run may call, whether declared or not. */
export async function toolsFor(attempt: Attempt): Promise<GroupedTool[]> {
  return offeredTools(attempt.run, await discoveredTools(attempt, [...TOOLS, loadTools([]), callTool]));
}

export function offeredTools(run: Run, discovered: readonly GroupedTool[] = []): GroupedTool[] {
  const tools = [...builtInTools(run.spec), ...discovered].filter(
    (tool) =>
      (tool.prepare || mayUse(run.spec, tool)) && (run.spec.tools?.includes(tool.name) ?? tool.offered?.(run) ?? true),
  );
  return run.spec.tools ? tools : [...tools, loadTools(tools), callTool];
}
