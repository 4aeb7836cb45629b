import { builtInTools } from "../../activities/tools/index.js";
import type { Offer, ServedTool } from "../../activities/tools/mcp/server/definition.js";
import { flaggedTools, hostTools } from "../../activities/tools/mcp/server/direct-tools.js";
import type { Tool } from "../../activities/tools/tool.js";
import { fleetTools, sweepTools } from "./fleet-tools.js";
import { GROUPS, type Group } from "./groups.js";
import { skillShelf, transcriptShelf } from "./resources.js";
import { runTools } from "./run-tools.js";
import { scanTools } from "./scan-tools.js";
import { scheduleTools } from "./schedule-tools.js";
import type { Scope } from "./scope.js";

const host =
  (...names: string[]) =>
  (scope: Scope): ServedTool[] =>
    hostTools(
      scope,
      builtInTools(scope.spec).filter(({ name, flagged }) => names.includes(name) && !flagged),
    );

const TOOLS_OF: Record<Exclude<Group, "extensions">, (scope: Scope) => ServedTool[]> = {
  runs: runTools,
  fleets: fleetTools,
  sweeps: sweepTools,
  scans: scanTools,
  schedules: scheduleTools,
  files: host("view_file", "ls", "grep", "search_code", "outline", "replace_text", "edit_file", "create_file"),
  shell: host("run_shell"),
  graph: host(
    ...["query_graph", "get_node", "get_neighbors", "shortest_path"],
    ...["get_community", "diff_branches", "branch_status", "session_summary"],
  ),
  decisions: host("list_decisions", "search_decisions", "get_decision", "record_decision", "supersede_decision"),
  code: host("find_callers", "get_impact", "public_api", "similar_code", "run_python"),
  obsidian: host("generate_obsidian_vault", "obsidian_status"),
  git: host(
    ...["git_status", "git_diff", "git_log", "git_divergence"],
    ...["git_commit", "git_checkout", "git_stash", "git_remote"],
  ),
  notebooks: host("notebook_cells", "view_cell", "edit_cell", "add_cell"),
  images: host("generate_image"),
  web: host("web_search", "read_url"),
};

/** These start runs, which are no use without the tools to follow them. */
const NEED_RUNS: readonly Group[] = ["fleets", "sweeps", "scans", "schedules"];

/** `added` are the extensions' tools. */
export function offerOf(scope: Scope, wanted: readonly Group[], added: readonly Tool[] = []): Offer {
  const hasRuns = wanted.includes("runs") || wanted.some((group) => NEED_RUNS.includes(group));
  const groups = GROUPS.filter((group) => (group === "runs" ? hasRuns : wanted.includes(group)));
  const instructions = [
    `Outlast serves ${scope.spec.roots.join(", ")}${scope.write ? "" : ", read-only"}.`,
    hasRuns &&
      "Its runs outlast this connection, a crash or a reboot: start one, keep its id, and call get_run with wait_seconds until it is no longer running.",
  ];
  const own = [
    ...groups.flatMap((group) => (group === "extensions" ? [] : TOOLS_OF[group](scope))),
    ...flaggedTools(scope),
  ];
  const extra = groups.includes("extensions") ? hostTools(scope, added) : [];
  return {
    // An extension's tool cannot take the name of one of the server's own.
    tools: [...own, ...extra.filter(({ name }) => !own.some((tool) => tool.name === name))],
    shelves: [...(hasRuns ? [transcriptShelf(scope)] : []), skillShelf(scope)],
    instructions: instructions.filter(Boolean).join(" "),
  };
}
