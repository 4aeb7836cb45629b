import type { ServerDefinition } from "../../activities/tools/mcp/server/index.js";
import type { Extension } from "../../lib/extensions/index.js";
import { GROUPS, type Group } from "../operations/groups.js";
import type { Scope } from "../operations/scope.js";
import { briefParameters, describeTool } from "./listing.js";
import { skillResources, transcriptResources } from "./resources.js";
import { operationTools } from "./tools.js";

/** The agent's own tools, by name. The other groups' come from the table of operations. */
const BUILT_IN: Partial<Record<Group, string[]>> = {
  files: ["view_file", "ls", "grep", "search_code", "outline", "replace_text", "edit_file", "create_file"],
  shell: ["run_shell"],
  graph: [
    ...["query_graph", "get_node", "get_neighbors", "shortest_path"],
    ...["get_community", "diff_branches", "branch_status", "session_summary"],
  ],
  decisions: ["list_decisions", "search_decisions", "get_decision", "record_decision", "supersede_decision"],
  code: ["find_callers", "get_impact", "public_api", "similar_code", "run_python"],
  obsidian: ["generate_obsidian_vault", "obsidian_status"],
  git: [
    ...["git_status", "git_diff", "git_log", "git_divergence"],
    ...["git_commit", "git_checkout", "git_stash", "git_remote"],
  ],
  notebooks: ["notebook_cells", "view_cell", "edit_cell", "add_cell"],
  images: ["generate_image"],
  web: ["web_search", "read_url"],
};

/** These start runs, which are no use without the tools to follow them. */
const NEED_RUNS: readonly Group[] = ["fleets", "sweeps", "scans", "schedules"];

export function serverDefinition(
  scope: Scope,
  wanted: readonly Group[],
  extensions: readonly Extension[] = [],
): ServerDefinition {
  const hasRuns = wanted.includes("runs") || wanted.some((group) => NEED_RUNS.includes(group));
  const implied = { runs: hasRuns, findings: wanted.includes("scans") } as Partial<Record<Group, boolean>>;
  const groups = GROUPS.filter((group) => implied[group] || wanted.includes(group));
  const instructions = [
    `Outlast serves ${scope.spec.roots.join(", ")}${scope.write ? "" : ", read-only"}.`,
    hasRuns &&
      "Its runs outlast this connection, a crash or a reboot: start one, keep its id, and call get_run with wait_seconds until it is no longer running.",
  ];
  const operations = groups.flatMap((group) => operationTools(scope, group));
  const direct = groups.flatMap((group) => scope.tools.named(BUILT_IN[group] ?? []));
  // Only where `describe_tool` is there to give the rest.
  const listed = hasRuns ? direct.map((tool) => ({ ...tool, parameters: briefParameters(tool.input) })) : direct;
  const described = [...operations, ...listed, ...scope.tools.enabledByFlags()];
  const own = hasRuns ? [...described, describeTool(described)] : described;
  const extra = groups.includes("extensions") ? scope.tools.ofExtensions(extensions) : [];
  return {
    // An extension's tool cannot take the name of one of the server's own.
    tools: [...own, ...extra.filter(({ name }) => !own.some((tool) => tool.name === name))],
    resources: [...(hasRuns ? [transcriptResources(scope)] : []), skillResources(scope)],
    instructions: instructions.filter(Boolean).join(" "),
  };
}
