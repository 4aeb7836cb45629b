import { z } from "zod";
import { joinWithinBudget } from "../../../lib/graph/search/answer.js";
import { impact, remarksOf } from "../../../lib/graph/search/walk.js";
import { graphTool } from "./graph-tool.js";

/** Not offered to models: a scan calls it for each part of a change, and puts the result in the task. */
export const changeImpact = graphTool({
  name: "change_impact",
  description: "What uses the innermost symbols that hold these lines.",
  input: z.object({ files: z.array(z.object({ path: z.string(), lines: z.array(z.int()) })) }),
  async read({ files }, visible) {
    const view = await visible.view();
    const found: string[] = [];
    for (const { path, lines } of files) {
      const nodes = view
        .nodesIn(await visible.pathOf(`./${path}`))
        .toReversed()
        .toSorted((a, b) => a.end - a.line - (b.end - b.line));
      const touched = lines.flatMap((at) => nodes.find(({ line, end }) => line <= at && at <= end) ?? []);
      for (const target of new Set(touched)) {
        const { steps } = impact(view, target, 1);
        const sites = steps
          .slice(0, 8)
          .map((step) => `${step.node.path}:${step.edge.line} ${step.node.qualified}`.trimEnd() + remarksOf(step));
        if (steps.length > sites.length) sites.push(`${steps.length - sites.length} more`);
        if (sites.length > 0) found.push(`${target.id} is used by ${sites.join(", ")}`);
      }
    }
    return joinWithinBudget(visible.budget, found);
  },
});
