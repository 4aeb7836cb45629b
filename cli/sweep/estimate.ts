import { plural, printable } from "#engine";
import type { SweepEstimate } from "../../lib/client/index.js";
import { scorerNotice } from "../../lib/kinds/sweep/scoring.js";
import { columns, costOr, indent } from "../render/text.js";
import { faultsText, isCoding } from "./wording.js";

export function estimateSheet(estimate: SweepEstimate): string {
  const { runs, questions, repeats, cells, assumed, estimated_cost_usd, scoring, example } = estimate;
  const coding = isCoding(estimate);
  const asked = coding ? "task" : "question";
  const header = [...(coding ? ["HARNESS", "MODEL"] : ["STRATEGY", "FLEET", "DROP"]), "FAULTS", "RUNS", "COST"];
  const rows = cells.map((cell) => [
    cell.cell.startsWith("b") ? "single (baseline)" : cell.strategy,
    cell.fleet,
    ...(coding ? [] : [String(cell.drop)]),
    cell.faults.length > 0 ? faultsText(cell) : "-",
    String(cell.runs),
    costOr("unknown", cell.estimated_cost_usd),
  ]);
  const size =
    runs === cells.length * questions * repeats
      ? `${plural(runs, "run")}: ${plural(cells.length, "cell")} × ${plural(questions, asked)} × ${plural(repeats, "repeat")}`
      : plural(runs, "new run");
  const guess = [
    `That assumes ${assumed.calls_per_turn} model calls a turn, each of ${assumed.input_tokens_per_call} tokens in and ${assumed.output_tokens_per_call} out${coding ? "" : `, and ${assumed.rounds} rounds where there are several`}.`,
    "A pilot with --limit 5 measures the real cost, and --max-cost caps it.",
  ];
  return [
    `The first ${asked}, as an agent gets it:`,
    "",
    indent(printable(example.question), "    "),
    "",
    coding
      ? "No test has been run. Before it calls a model, the sweep checks that each task's tests fail."
      : printable(`Expected: ${example.expected.join("\n      or: ")}`),
    printable(scorerNotice(scoring)),
    "",
    printable(columns([header, ...rows])),
    "",
    `${size}. Estimated cost: ${costOr("unknown", estimated_cost_usd)}.`,
    ...(cells.some(({ measured }) => measured) ? ["The cells that have runs are priced by what those cost."] : []),
    ...(cells.every(({ measured }) => measured) ? [] : guess),
  ].join("\n");
}
