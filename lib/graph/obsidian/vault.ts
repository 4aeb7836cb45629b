import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { plural, UsageError } from "#engine";
import { line } from "../../system/git.js";
import { trunkOf } from "../decisions/branches.js";
import { DecisionLog } from "../decisions/log.js";
import type { Graph } from "../graph.js";
import { communitiesOf } from "../search/communities.js";
import { writeColours, writeNotes } from "./files.js";
import { type Contents, notesOf } from "./notes.js";

interface VaultOptions {
  path?: string;
  /** The branches to give a layer. By default, the one checked out. */
  branches?: readonly string[] | "all";
  decisions?: boolean;
}

export interface ObsidianVault {
  path: string;
  base: string;
  notes: number;
  branches: string[];
  decisions: number;
  /** The user's own files that stand where ours would go. */
  kept: string[];
}

export function vaultOf({ db }: Graph): string {
  return join(dirname(db.path), "vault");
}

export async function writeVault(
  graph: Graph,
  { path = vaultOf(graph), ...options }: VaultOptions = {},
): Promise<ObsidianVault> {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new UsageError(`${path} is not a folder.`);
  const contents = await contentsOf(graph, options);
  const notes = notesOf(contents);
  const kept = writeNotes(path, notes);
  const coloured = contents.communities.filter(({ files }) => files.length > 1).map(({ id }) => id);
  if (!writeColours(path, coloured)) kept.push(".obsidian/graph.json");
  const branches = contents.layers.map(({ branch }) => branch);
  return { path, base: contents.base, notes: notes.length, branches, decisions: contents.decisions.length, kept };
}

export function vaultLine({ path, base, notes, branches, decisions }: ObsidianVault): string {
  const parts = `the graph of ${base}, ${plural(branches.length, "branch layer")} and ${plural(decisions, "decision")}`;
  return `${plural(notes, "note")}, for ${parts}, are in ${path}`;
}

/** The base is the trunk. Whichever branch is checked out is shown with its uncommitted edits. */
async function contentsOf(graph: Graph, { branches, decisions = true }: VaultOptions): Promise<Contents> {
  const { repository } = graph;
  const [here, tips, trunk = ""] = await Promise.all([graph.view(), repository.branches(), trunkOf(repository)]);
  const base = trunk !== here.branch && tips.has(trunk) ? await graph.view(trunk) : here;
  const [nodes, edges] = [base.nodes(), base.edges()];
  const communities = communitiesOf(base, edges);

  const layers: Contents["layers"] = [];
  for (const branch of new Set(branches === "all" ? [here.branch, ...tips.keys()] : (branches ?? [here.branch]))) {
    if (branch === base.branch) continue;
    const tip = branch === here.branch ? here.commit : (tips.get(branch) ?? (await repository.commitOf(branch)));
    // Unrelated histories have no fork, and are compared whole.
    const fork = await repository.git(["merge-base", `${base.commit}`, `${tip}`]).then(line, () => base.commit);
    if (fork) layers.push({ branch, diff: await graph.diff(fork, branch === here.branch ? undefined : branch) });
  }
  const filter = { allBranches: branches !== undefined, status: "all" } as const;
  const decided = decisions ? await new DecisionLog(graph).list(filter) : [];
  return { base: base.branch, nodes, edges, communities, layers, decisions: decided };
}
