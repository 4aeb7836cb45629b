import { formatDuration, type RunView } from "#engine";
import type { Outlast } from "../../lib/client/outlast.js";
import type { PlannedFault } from "../../lib/kinds/fleet/faults.js";
import type { AgentView } from "../../lib/kinds/fleet/model.js";
import { costOr, count, label } from "../render/text.js";
import { html } from "../report/html.js";
import { runPage } from "../report/run-page.js";
import { type HtmlColumn, table } from "../report/table.js";

const AGENT_COLUMNS: HtmlColumn<AgentView>[] = [
  { name: "Agent", of: ({ id }) => id },
  { name: "Member", of: (agent) => label(agent.label) },
  { name: "State", of: ({ alive, over_budget }) => (alive ? (over_budget ? "over budget" : "alive") : "went dark") },
  { name: "Turns", of: ({ turns }) => turns, numeric: true },
  { name: "Tool calls", of: ({ tool_calls }) => tool_calls, numeric: true },
  { name: "Tokens", of: ({ tokens }) => count(tokens), numeric: true },
  { name: "Cost", of: ({ cost_usd }) => costOr("unknown", cost_usd), numeric: true },
];

export async function fleetReport(outlast: Outlast, run: RunView): Promise<Record<string, string>> {
  const tree = await outlast.records.tree(run.id);
  const { agents = [], faults = [] } = tree;
  const lanes = agents.map(({ id, label: member }): [string, string] => {
    const standing = faults.filter(({ victims }) => victims.includes(id)).flatMap(standingFault);
    return [id, `${id} ${label(member, 28)}${standing.length > 0 ? ` (${standing.join(", ")})` : ""}`];
  });
  return runPage(outlast, tree, {
    noun: "Fleet",
    setup: `${tree.strategy} · seed ${tree.seed}`,
    models: agents.map((agent) => agent.label),
    lanes: new Map(lanes),
    section: html`<h2>Agents</h2>${table(AGENT_COLUMNS, agents)}`,
  });
}

/** Faults that hold for a whole run, and so have no point on the timeline. */
function standingFault(fault: PlannedFault): string[] {
  if (fault.kind === "liar") return ["liar"];
  if (fault.kind === "slow") return [`slow ${formatDuration(fault.delay)}`];
  return fault.kind === "lost-message" ? ["loses messages"] : [];
}
