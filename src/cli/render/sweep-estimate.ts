import type { SweepEstimate } from "../../client/index.js";
import { plural, printable } from "../../core/text.js";
import { columns, costOr } from "./text.js";

export function estimateSheet({ runs, questions, repeats, cells, assumed, estimated_cost_usd }: SweepEstimate): string {
  const rows = cells.map((cell) => [
    cell.cell.startsWith("b") ? "single (baseline)" : cell.strategy,
    cell.fleet,
    String(cell.drop),
    cell.faults.join(" ") || "-",
    String(cell.runs),
    costOr("unknown", cell.estimated_cost_usd),
  ]);
  return [
    printable(columns([["STRATEGY", "FLEET", "DROP", "FAULTS", "RUNS", "COST"], ...rows])),
    "",
    `${plural(runs, "run")}: ${plural(cells.length, "cell")} × ${plural(questions, "question")} × ${plural(repeats, "repeat")}. Estimated cost: ${costOr("unknown", estimated_cost_usd)}.`,
    `That assumes ${assumed.calls_per_turn} model calls a turn, each of ${assumed.input_tokens_per_call} tokens in and ${assumed.output_tokens_per_call} out, and ${assumed.rounds} rounds where there are several.`,
    "A pilot with --limit 5 measures the real cost, and --max-cost caps it.",
  ].join("\n");
}
