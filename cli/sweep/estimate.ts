import { plural, printable } from "#engine";
import type { SweepEstimate } from "../../lib/client/index.js";
import { scorerNotice } from "../../lib/kinds/sweep/scoring.js";
import { columns, costOr, indent } from "../render/text.js";

export function estimateSheet(estimate: SweepEstimate): string {
  const { runs, questions, repeats, cells, assumed, estimated_cost_usd, scoring, example } = estimate;
  const rows = cells.map((cell) => [
    cell.cell.startsWith("b") ? "single (baseline)" : cell.strategy,
    cell.fleet,
    String(cell.drop),
    cell.faults.join(" ") || "-",
    String(cell.runs),
    costOr("unknown", cell.estimated_cost_usd),
  ]);
  return [
    "The first question, as an agent gets it:",
    "",
    indent(printable(example.question), "    "),
    "",
    printable(`Expected: ${example.expected.join("\n      or: ")}`),
    printable(scorerNotice(scoring)),
    "",
    printable(columns([["STRATEGY", "FLEET", "DROP", "FAULTS", "RUNS", "COST"], ...rows])),
    "",
    `${plural(runs, "run")}: ${plural(cells.length, "cell")} × ${plural(questions, "question")} × ${plural(repeats, "repeat")}. Estimated cost: ${costOr("unknown", estimated_cost_usd)}.`,
    `That assumes ${assumed.calls_per_turn} model calls a turn, each of ${assumed.input_tokens_per_call} tokens in and ${assumed.output_tokens_per_call} out, and ${assumed.rounds} rounds where there are several.`,
    "A pilot with --limit 5 measures the real cost, and --max-cost caps it.",
  ].join("\n");
}
